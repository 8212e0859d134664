"""The halves of the 1+1D block that the Disjoint-CNN paper compares it with."""

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import DENSE_UNITS, Convolution, Pool, Temporal, TimeFirst, dense
from tsedge_plugins.models.convnets.normed_linear import HE

_FILTERS = 64


class TemporalCnn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = nn.Sequential(
            TimeFirst(),
            Temporal(kernel=8, filters=_FILTERS),  # (batch, time, channels × filters)
            Pool(size=5),  # (batch, channels × filters)
            _ChannelMean(),  # (batch, filters)
            dense(_FILTERS),
        )
        self.head = nn.Linear(DENSE_UNITS, classes)


class SpatialCnn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        self.body = nn.Sequential(
            TimeFirst(),
            Convolution(channels, kernel=1, filters=_FILTERS, initialiser=HE),  # (batch, time, filters)
            nn.ELU(),
            Pool(size=5),  # (batch, filters)
            dense(_FILTERS),
        )
        self.head = nn.Linear(DENSE_UNITS, classes)


class SpatioTemporalCnn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        self.body = nn.Sequential(
            TimeFirst(),
            Convolution(channels, kernel=1, filters=_FILTERS, initialiser=HE),  # (batch, time, filters)
            nn.ELU(),
            Convolution(_FILTERS, kernel=8, filters=_FILTERS, initialiser=HE),
            nn.ELU(),
            Pool(size=5),  # (batch, filters)
            dense(_FILTERS),
        )
        self.head = nn.Linear(DENSE_UNITS, classes)


class _ChannelMean(nn.Module):
    """(batch, channels × filters) to (batch, filters)."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, 1, (-1, _FILTERS)).mean(dim=1)
