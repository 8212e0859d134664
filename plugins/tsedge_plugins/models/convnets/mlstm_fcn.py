"""MLSTM-FCN (Karim et al. 2019): an FCN with squeeze-and-excite, beside an LSTM that steps through the channels."""

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Pool, TimeFirst
from tsedge_plugins.models.convnets.fcn import fcn_layers


class Excite(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = width // 16
        self.gate = nn.Sequential(
            nn.Linear(width, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, width, bias=False), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = x * self.gate(x.mean(dim=1))[:, None]
        return result


class Branches(nn.Module):
    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        first, second, third = fcn_layers(channels, he=True)
        self.convolutions = nn.Sequential(TimeFirst(), first, Excite(128), second, Excite(256), third, Pool())
        self.lstm, self.dropout = nn.LSTM(length, 8, batch_first=True), nn.Dropout(0.8)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.dropout(self.lstm(x)[0][:, -1]), self.convolutions(x)], dim=1)


class MlstmFcn(Network):
    mixed_precision = False

    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = Branches(*shape)
        self.head = nn.Linear(8 + 128, classes)
