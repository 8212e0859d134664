"""The grid repository's CNN (after Hatami et al. 2018), for any image."""

from torch import Tensor, nn

from tsedge.errors import TsedgeError
from tsedge.plugin.model import Network
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models.images.settings import CnnSettings

_FILTERS = 32
_KERNEL = 3
_POOL_SIZE = 2
_MIN_SIDE = 10  # of which the two stages leave one cell
_EFFORT = 2  # times the default number of epochs


class Cnn(Network):
    def __init__(self, settings: CnnSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        planes, height, width = shape
        if min(height, width) < _MIN_SIDE:
            raise TsedgeError(f"cnn needs an image of at least {_MIN_SIDE}×{_MIN_SIDE}, but gets {height}×{width}")
        cells_left = _after_stage(_after_stage(height)) * _after_stage(_after_stage(width))
        self.body = nn.Sequential(
            _ChannelsLast(),  # (batch, planes, 28, 28) from the default grid
            *_stage(planes, settings),  # (batch, 32, 13, 13)
            *_stage(_FILTERS, settings),  # (batch, 32, 5, 5)
            nn.Flatten(),
            nn.Linear(_FILTERS * cells_left, 128),  # (batch, 128)
            nn.ReLU(),
            nn.Dropout(p=0.5),
        )
        self.head = nn.Linear(128, classes)

    def fit(self, trainer: Trainer) -> None:
        trainer.minimise(self, effort=_EFFORT)


def _stage(planes: int, settings: CnnSettings) -> list[nn.Module]:
    convolution: list[nn.Module]
    if settings.normalise:
        convolution = [
            nn.Conv2d(planes, _FILTERS, _KERNEL, bias=False),
            nn.BatchNorm2d(_FILTERS),
            nn.LeakyReLU(negative_slope=0.1),
        ]
    else:
        convolution = [nn.Conv2d(planes, _FILTERS, _KERNEL), nn.ReLU()]
    return [*convolution, nn.MaxPool2d(_POOL_SIZE), nn.Dropout(p=0.25)]


def _after_stage(side: int) -> int:
    """The cells along a side that an unpadded convolution and a pooling leave."""
    return (side - _KERNEL + 1) // _POOL_SIZE


class _ChannelsLast(nn.Module):
    """For training, the memory order in which torch pools several times faster. The shape stays."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        planes_last = x.permute(0, 2, 3, 1).contiguous()
        return planes_last.permute(0, 3, 1, 2)
