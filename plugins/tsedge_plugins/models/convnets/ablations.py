"""The halves of the 1+1D block that the Disjoint-CNN paper compares it with."""

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Convolution, Pool, Temporal, TimeFirst, dense


class _Ablation(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = nn.Sequential(TimeFirst(), *self.layers(shape[0]), dense(64))
        self.head = nn.Linear(128, classes)

    def layers(self, channels: int) -> list[nn.Module]:
        """From (batch, time, channels) to (batch, 64)."""
        raise NotImplementedError


class _ChannelMean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, 1, (-1, 64)).mean(dim=1)


class TemporalCnn(_Ablation):
    def layers(self, channels: int) -> list[nn.Module]:
        return [Temporal(8, 64), Pool(5), _ChannelMean()]


class SpatialCnn(_Ablation):
    def layers(self, channels: int) -> list[nn.Module]:
        return [Convolution(channels, 1, 64, he=True), nn.ELU(), Pool(5)]


class SpatioTemporalCnn(_Ablation):
    def layers(self, channels: int) -> list[nn.Module]:
        return [Convolution(channels, 1, 64, he=True), nn.ELU(), Convolution(64, 8, 64, he=True), nn.ELU(), Pool(5)]
