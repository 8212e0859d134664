"""The grid repository's CNN (after Hatami et al. 2018), for any image."""

from torch import Tensor, nn

from tsedge.errors import TsedgeError
from tsedge.plugin.model import Network
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models import CnnSettings


class Cnn(Network):
    def __init__(self, settings: CnnSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        planes, *sides = shape
        if min(sides) < 10:
            raise TsedgeError(f"cnn needs an image of at least 10×10, but gets {sides[0]}×{sides[1]}")
        height, width = (((side - 2) // 2 - 2) // 2 for side in sides)

        def stage(inputs: int) -> list[nn.Module]:
            activation = [nn.BatchNorm2d(32), nn.LeakyReLU(0.1)] if settings.normalise else [nn.ReLU()]
            return [
                nn.Conv2d(inputs, 32, 3, bias=not settings.normalise),
                *activation,
                nn.MaxPool2d(2),
                nn.Dropout(0.25),
            ]

        self.body = nn.Sequential(
            _ChannelsLast(),
            *stage(planes),  # 13×13×32 from 28×28
            *stage(32),  # 5×5×32
            nn.Flatten(),
            nn.Linear(32 * height * width, 128),
            nn.ReLU(),
            nn.Dropout(0.5),
        )
        self.head = nn.Linear(128, classes)

    def fit(self, trainer: Trainer) -> None:
        trainer.minimise(self, effort=2)


class _ChannelsLast(nn.Module):
    """The memory order in which torch pools several times faster."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2) if self.training else x
