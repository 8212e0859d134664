"""Disjoint-CNN (Foumani, Tan and Salehi 2021), and the FCN made of its blocks."""

from torch import nn

from tsedge.plugin.model import Network
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import DENSE_UNITS, Disjoint, Pool, TimeFirst, dense
from tsedge_plugins.models.convnets.normed_linear import HE, NormedLinear
from tsedge_plugins.models.convnets.settings import DisjointSettings

_KERNELS_BY_DEPTH = {2: (8, 5), 3: (8, 5, 3), 4: (8, 5, 5, 3)}
_POOL_SIZE_BY_DEPTH = {2: 3, 3: 5, 4: 5}
_UNWIRED_BLOCK = 3  # counted from 1: the block whose temporal step the original code leaves unconnected


class DisjointCnn(Network):
    def __init__(self, settings: DisjointSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        filters = settings.filters
        self.body = nn.Sequential(TimeFirst())
        for number, kernel in enumerate(_KERNELS_BY_DEPTH[settings.depth], start=1):
            if settings.wiring == "shipped" and number == _UNWIRED_BLOCK:
                self.body.append(NormedLinear(filters, filters, HE))
            else:
                self.body.append(Disjoint(channels, kernel, temporal_filters=filters, spatial_filters=filters))
            self.body.append(nn.ELU())  # (batch, time, filters)
            channels = filters
        self.body.append(Pool(size=_POOL_SIZE_BY_DEPTH[settings.depth]))  # (batch, filters)

        if settings.head == "dense":
            self.body.append(dense(filters))
            self.head = nn.Linear(DENSE_UNITS, classes)
        else:
            self.head = nn.Linear(filters, classes)


class DisjointFcn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        self.body = nn.Sequential(
            TimeFirst(),
            Disjoint(channels, kernel=8, temporal_filters=64, spatial_filters=64),  # (batch, time, 64)
            nn.ELU(),
            Disjoint(64, kernel=5, temporal_filters=64, spatial_filters=64),
            nn.ELU(),
            Disjoint(64, kernel=3, temporal_filters=64, spatial_filters=64),
            nn.ELU(),
            Pool(),  # (batch, 64)
        )
        self.head = nn.Linear(64, classes)
