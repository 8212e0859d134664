"""MLSTM-FCN (Karim et al. 2019): an FCN with squeeze-and-excite, beside an LSTM that steps through the channels."""

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Pool, TimeFirst
from tsedge_plugins.models.convnets.fcn import fcn_blocks
from tsedge_plugins.models.convnets.normed_linear import HE

_LSTM_UNITS = 8
_LSTM_DROPOUT = 0.8
_REDUCTION_RATIO = 16  # of squeeze-and-excite


class MlstmFcn(Network):
    mixed_precision = False

    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, length = shape
        self.body = _LstmBesideFcn(channels, length)
        self.head = nn.Linear(_LSTM_UNITS + 128, classes)


class _LstmBesideFcn(nn.Module):
    """(batch, channels, time) to (batch, LSTM units + 128)."""

    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        first, second, third = fcn_blocks(channels, HE)
        self.convolutions = nn.Sequential(
            TimeFirst(),
            first,  # (batch, time, 128)
            _SqueezeAndExcite(128),
            second,  # (batch, time, 256)
            _SqueezeAndExcite(256),
            third,  # (batch, time, 128)
            Pool(),  # (batch, 128)
        )
        # The paper's dimension shuffle: each step of the LSTM reads one whole channel.
        self.lstm = nn.LSTM(input_size=length, hidden_size=_LSTM_UNITS, batch_first=True)
        self.dropout = nn.Dropout(_LSTM_DROPOUT)

    def forward(self, x: Tensor) -> Tensor:
        states, _ = self.lstm(x)  # (batch, channels, LSTM units)
        last_state = self.dropout(states[:, -1])
        return torch.cat([last_state, self.convolutions(x)], dim=1)


class _SqueezeAndExcite(nn.Module):
    """Scales each filter of (batch, time, filters) by a gate that reads the means of all of them over time."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        hidden = filters // _REDUCTION_RATIO
        self.gate = nn.Sequential(
            nn.Linear(filters, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, filters, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        gates: Tensor = self.gate(x.mean(dim=1))  # (batch, filters)
        return x * gates[:, None]
