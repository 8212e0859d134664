"""The settings of grid-1nn and cnn."""

from dataclasses import dataclass
from typing import Literal

from tsedge.plugin.settings import Recipe, setting


@dataclass(frozen=True)
class NeighbourSettings:
    metric: Literal["gmed", "gmdtw"] = setting("gmed", "distance between grids", search=("gmed", "gmdtw"))
    warp: Literal["rows", "columns"] = setting("rows", "the axis that gmdtw warps; the published figures are for rows")
    neighbours: int = setting(2000, "the most training windows that are kept", low=2, high=1_000_000)


@dataclass(frozen=True)
class CnnSettings(Recipe):
    normalise: bool = setting(False, "batch normalisation and leaky ReLU after each convolution")
