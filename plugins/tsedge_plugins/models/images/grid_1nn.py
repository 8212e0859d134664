"""Nearest neighbour among grids, by GMED or GMDTW (Ye et al. 2018)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.plugin.model import Model
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models import NeighbourSettings
from tsedge_plugins.representations import GridSettings
from tsedge_plugins.representations.grid import column_bins, value_bands

_FAR = 1e12
_SEARCHED = 1000  # windows


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Between all rows of `a` and of `b`. For counts this is exact, so ties are true ties."""
    return (a.square().sum(dim=1, keepdim=True) + b.square().sum(dim=1) - 2 * a @ b.T).clamp(min=0)


def gmed(a: Tensor, b: Tensor) -> Tensor:
    """(A, planes, m, n) and (B, planes, m, n) to (A, B)."""
    return squared_distances(a.flatten(1), b.flatten(1)).sqrt()


def gmdtw(a: Tensor, b: Tensor) -> Tensor:
    """DTW over the m rows, with the Euclidean distance between rows as the cost, one anti-diagonal at a time."""
    m, others = a.shape[2], b.shape[0]
    rows_a, rows_b = a.transpose(1, 2).flatten(2), b.permute(2, 0, 1, 3).flatten(2)
    cost = squared_distances(rows_a.flatten(0, 1), rows_b.flatten(0, 1)).sqrt().view(-1, m * m, others)
    # Entry i + 1 of a diagonal is the cell of row i; the rest lies outside the matrix.
    before = last = None
    for diagonal in range(2 * m - 1):
        low, high = max(0, diagonal - m + 1), min(diagonal, m - 1) + 1
        first = low * m + diagonal - low
        cells = cost[:, first : first + (high - low - 1) * (m - 1) + 1 : max(1, m - 1)]
        if last is not None:
            best = torch.minimum(last[:, low:high], last[:, low + 1 : high + 1])
            cells = cells + (best if before is None else torch.minimum(best, before[:, low:high]))
        before, last = last, functional.pad(cells, (0, 0, low + 1, m - high), value=_FAR)
    return cells[:, 0]


class GridNeighbour(Model):
    neighbours: Tensor  # (count, planes, m, n)
    membership: Tensor  # (count, classes), one-hot
    scale: Tensor

    def __init__(self, settings: NeighbourSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        for name in ("neighbours", "membership", "scale"):
            self.register_buffer(name, torch.empty(0))

    @classmethod
    def tune_representation(cls, settings: Any, trainer: Trainer) -> Any:
        """The leave-one-out search for m and n, by GMED: steps of 5, then of 1. The first best wins."""
        if not isinstance(settings, GridSettings) or (settings.m and settings.n):
            return settings
        data = trainer.data
        chosen = data.sample(_SEARCHED)
        x, targets = data[chosen], data.targets[chosen]
        blocks = torch.from_numpy(data.blocks).to(data.device)[chosen]  # overlapping windows leave together

        def search(ms: Sequence[int], ns: Sequence[int]) -> tuple[int, int]:
            errors = {}
            for m in [settings.m] if settings.m else ms:
                bands = torch.cat([value_bands(part, m).bool() for part in x.split(64)])
                for n in [settings.n] if settings.n else ns:
                    bins = column_bins(x.shape[2], n).to(x.device)
                    grids = torch.cat([part.float() @ bins for part in bands.split(64)]).flatten(1)
                    distances = squared_distances(grids, grids).masked_fill(blocks[:, None] == blocks, _FAR)
                    errors[m, n] = int((targets[distances.argmin(dim=1)] != targets).sum())
            return min(errors, key=errors.__getitem__)

        m, n = search(range(5, 36, 5), range(5, 31, 5))
        m, n = search(range(m - 4, m + 5), range(n - 4, n + 5))
        return replace(settings, m=m, n=n)

    def distances(self, x: Tensor) -> Tensor:
        if self.settings.metric == "gmed":
            return gmed(x, self.neighbours)
        if self.settings.warp == "columns":
            return gmdtw(x.transpose(2, 3), self.neighbours.transpose(2, 3))
        return gmdtw(x, self.neighbours)

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        chosen = data.sample(max(self.settings.neighbours, self.classes))
        self.neighbours = torch.cat([data[part] for part in chosen.split(64)])
        self.membership = functional.one_hot(data.targets[chosen], self.classes).float()
        self.scale = 10 / self.distances(self.neighbours[:: max(1, len(chosen) // 8)]).mean().clamp(min=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        distances = self.distances(x) * self.scale
        nearest = (distances[:, :, None] + (1 - self.membership) * _FAR).amin(dim=1)  # of each class
        # The nudge settles a tie between classes for the earliest neighbour.
        return 1e-2 * self.membership[distances.argmin(dim=1)] - nearest
