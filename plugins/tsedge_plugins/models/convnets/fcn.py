"""The fully convolutional network (Wang, Yan and Oates 2017)."""

from torch import nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Convolution, Pool, TimeFirst


def fcn_layers(channels: int, he: bool = False) -> list[nn.Module]:
    table = [(channels, 8, 128), (128, 5, 256), (256, 3, 128)]
    return [nn.Sequential(Convolution(*row, he), nn.ReLU()) for row in table]


class Fcn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = nn.Sequential(TimeFirst(), *fcn_layers(shape[0]), Pool())
        self.head = nn.Linear(128, classes)
