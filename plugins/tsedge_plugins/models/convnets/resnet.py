"""ResNet (Wang, Yan and Oates 2017), and its variant of 1+1D blocks (Foumani, Tan and Salehi 2021)."""

from collections.abc import Callable

from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import Convolution, Disjoint, Pool, TimeFirst

Block = Callable[[int, int, int], nn.Module]  # from channels, kernel and width


class Residual(nn.Module):
    def __init__(self, block: Block, activation: type[nn.Module], channels: int, width: int, normed: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            block(channels, 8, width), activation(), block(width, 5, width), activation(), block(width, 3, width)
        )
        self.shortcut = block(channels, 1, width) if channels != width else Norm(normed)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = (self.main(x) + self.shortcut(x)).relu()
        return result


class Norm(nn.BatchNorm1d):
    """Batch normalisation of the last axis; with one feature, of everything as one."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training:
            return super().forward(input.reshape(-1, self.num_features)).view_as(input)
        assert self.running_mean is not None and self.running_var is not None
        gain = self.weight * (self.running_var + self.eps).rsqrt()
        return input * gain + (self.bias - self.running_mean * gain)


def _body(block: Block, activation: type[nn.Module], channels: int, width: int, normed: int) -> nn.Sequential:
    table = [(channels, width // 2), (width // 2, width), (width, width)]
    return nn.Sequential(
        TimeFirst(), *(Residual(block, activation, *row, min(normed, row[1])) for row in table), Pool()
    )


class ResNet(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = _body(Convolution, nn.ReLU, shape[0], 128, normed=128)
        self.head = nn.Linear(128, classes)


class DisjointResNet(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = _body(
            lambda channels, kernel, width: Disjoint(channels, kernel, 32, width), nn.ELU, shape[0], 64, normed=1
        )
        self.head = nn.Linear(64, classes)
