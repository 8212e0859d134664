"""The settings of Disjoint-CNN. The other networks here have only those of the training recipe."""

from dataclasses import dataclass
from typing import Literal

from tsedge.plugin.settings import Recipe, setting


@dataclass(frozen=True)
class DisjointSettings(Recipe):
    depth: Literal[2, 3, 4] = setting(2, "1+1D blocks", search=(2, 3))
    head: Literal["linear", "dense"] = setting("linear", "dense adds the paper's layer of 128 units")
    filters: int = setting(
        64, "temporal and spatial filters of a block", low=1, high=512, search=(16, 32, 64), search_small=(8,)
    )
    wiring: Literal["intended", "shipped"] = setting(
        "intended", "shipped lacks the third temporal step, as the original does"
    )
