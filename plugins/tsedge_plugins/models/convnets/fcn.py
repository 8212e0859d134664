"""The fully convolutional network (Wang, Yan and Oates 2017)."""

from torch import nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Convolution, Pool, TimeFirst
from tsedge_plugins.models.convnets.normed_linear import GLOROT, Initialiser


def fcn_blocks(channels: int, initialiser: Initialiser) -> list[nn.Module]:
    """From (batch, time, channels) to (batch, time, 128)."""
    return [
        nn.Sequential(Convolution(channels, kernel=8, filters=128, initialiser=initialiser), nn.ReLU()),
        nn.Sequential(Convolution(128, kernel=5, filters=256, initialiser=initialiser), nn.ReLU()),
        nn.Sequential(Convolution(256, kernel=3, filters=128, initialiser=initialiser), nn.ReLU()),
    ]


class Fcn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        self.body = nn.Sequential(
            TimeFirst(),
            *fcn_blocks(channels, GLOROT),  # (batch, time, 128)
            Pool(),  # (batch, 128)
        )
        self.head = nn.Linear(128, classes)
