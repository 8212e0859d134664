"""ResNet (Wang, Yan and Oates 2017), and its variant of 1+1D blocks (Foumani, Tan and Salehi 2021)."""

from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Convolution, Disjoint, Pool, TimeFirst

_TEMPORAL_FILTERS = 32  # of each 1+1D block


class ResNet(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        self.body = nn.Sequential(
            TimeFirst(),
            _convolution_unit(channels, filters=64),  # (batch, time, 64)
            _convolution_unit(64, filters=128),
            _convolution_unit(128, filters=128),
            Pool(),  # (batch, 128)
        )
        self.head = nn.Linear(128, classes)


class DisjointResNet(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        self.body = nn.Sequential(
            TimeFirst(),
            _disjoint_unit(channels, filters=32),  # (batch, time, 32)
            _disjoint_unit(32, filters=64),
            _disjoint_unit(64, filters=64),
            Pool(),  # (batch, 64)
        )
        self.head = nn.Linear(64, classes)


def _convolution_unit(channels: int, filters: int) -> nn.Module:
    main = nn.Sequential(
        Convolution(channels, kernel=8, filters=filters),
        nn.ReLU(),
        Convolution(filters, kernel=5, filters=filters),
        nn.ReLU(),
        Convolution(filters, kernel=3, filters=filters),
    )
    if channels == filters:
        return _Residual(main, shortcut=_LastAxisNorm(filters))
    return _Residual(main, shortcut=Convolution(channels, kernel=1, filters=filters))


def _disjoint_unit(channels: int, filters: int) -> nn.Module:
    def block(inputs: int, kernel: int) -> Disjoint:
        return Disjoint(inputs, kernel, temporal_filters=_TEMPORAL_FILTERS, spatial_filters=filters)

    main = nn.Sequential(
        block(channels, kernel=8),
        nn.ELU(),
        block(filters, kernel=5),
        nn.ELU(),
        block(filters, kernel=3),
    )
    if channels == filters:
        # The published network holds the filters as one plane of an image, and so normalises them as one.
        return _Residual(main, shortcut=_LastAxisNorm(num_features=1))
    return _Residual(main, shortcut=block(channels, kernel=1))


class _Residual(nn.Module):
    def __init__(self, main: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.main = main
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.main(x) + self.shortcut(x)
        return total.relu()


class _LastAxisNorm(nn.BatchNorm1d):
    """Batch normalisation of the last axis. With one feature, it normalises all values as one."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            rows = input.reshape(-1, self.num_features)
            return super().forward(rows).view_as(input)
        # Written as a gain and a bias, it exports with no reshaping.
        assert self.running_mean is not None and self.running_var is not None
        gain = self.weight * (self.running_var + self.eps).rsqrt()
        return input * gain + (self.bias - self.running_mean * gain)
