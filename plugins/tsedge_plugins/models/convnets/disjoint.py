"""Disjoint-CNN (Foumani, Tan and Salehi 2021), and the FCN made of its blocks."""

from torch import nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models import DisjointSettings
from tsedge_plugins.models.convnets.blocks import Disjoint, NormedLinear, Pool, TimeFirst, dense

_KERNELS = {2: (8, 5), 3: (8, 5, 3), 4: (8, 5, 5, 3)}


def _blocks(channels: int, depth: int, filters: int, shipped: bool = False) -> list[nn.Module]:
    layers: list[nn.Module] = [TimeFirst()]
    for position, kernel in enumerate(_KERNELS[depth]):
        whole = not (shipped and position == 2)
        layers += [
            Disjoint(channels, kernel, filters, filters) if whole else NormedLinear(filters, filters, he=True),
            nn.ELU(),
        ]
        channels = filters
    return layers


class DisjointCnn(Network):
    def __init__(self, settings: DisjointSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        blocks = _blocks(shape[0], settings.depth, settings.filters, settings.wiring == "shipped")
        self.body = nn.Sequential(*blocks, Pool(3 if settings.depth == 2 else 5))  # (batch, filters)
        if settings.head == "dense":
            self.body.append(dense(settings.filters))
        self.head = nn.Linear(128 if settings.head == "dense" else settings.filters, classes)


class DisjointFcn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body = nn.Sequential(*_blocks(shape[0], 3, 64), Pool())
        self.head = nn.Linear(64, classes)
