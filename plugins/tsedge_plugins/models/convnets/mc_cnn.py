"""The multi-channel CNN (Zheng et al. 2014), with the shared weights of the Disjoint-CNN comparison."""

from torch import nn

from tsedge.plugin.model import Network, need_length
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import DENSE_UNITS, dense

_KERNEL = 5
_POOL_SIZE = 2
_MIN_LENGTH = 16  # of which the two stages leave one step
_SIGMOID_GAIN = 4  # for the initial weights, since a sigmoid's slope is 1/4


class McCnn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, length = shape
        need_length(length, _MIN_LENGTH, "mc-cnn")
        steps_left = _after_stage(_after_stage(length))
        self.body = nn.Sequential(
            nn.Unflatten(1, (1, channels)),  # (batch, 1, channels, time)
            nn.Conv2d(1, 8, kernel_size=(1, _KERNEL)),
            nn.Sigmoid(),
            nn.AvgPool2d((1, _POOL_SIZE)),  # (batch, 8, channels, about time / 2)
            nn.Conv2d(8, 5, kernel_size=(1, _KERNEL)),
            nn.Sigmoid(),
            nn.AvgPool2d((1, _POOL_SIZE)),  # (batch, 5, channels, steps left)
            nn.Flatten(),
            dense(5 * channels * steps_left),
        )
        self.head = nn.Linear(DENSE_UNITS, classes)
        for layer in self.body:
            if isinstance(layer, nn.Conv2d):
                nn.init.xavier_uniform_(layer.weight, gain=_SIGMOID_GAIN)


def _after_stage(length: int) -> int:
    """The steps that an unpadded convolution and a pooling leave."""
    return (length - _KERNEL + 1) // _POOL_SIZE
