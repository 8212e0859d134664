"""Nearest neighbour among grids, by GMED or GMDTW (Ye et al. 2018)."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.plugin.model import Model
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models.images.distances import FAR, gmdtw, gmed
from tsedge_plugins.models.images.grid_size import BATCH_WINDOWS, search_grid_size
from tsedge_plugins.models.images.settings import NeighbourSettings
from tsedge_plugins.representations import GridSettings

_LOGITS_PER_MEAN_DISTANCE = 10  # before calibration
_MEAN_DISTANCE_GRIDS = 8  # the mean distance is that from about this many neighbours to all
_MIN_MEAN_DISTANCE = 1e-6
_TIE_BREAK_LOGITS = 1e-2


class GridNeighbour(Model):
    """A class's logit is minus the distance to its nearest neighbour, scaled."""

    neighbours: Tensor  # (neighbours, planes, m, n)
    membership: Tensor  # (neighbours, classes), one-hot
    scale: Tensor  # from distances to logits

    def __init__(self, settings: NeighbourSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        for name in ("neighbours", "membership", "scale"):
            self.register_buffer(name, torch.empty(0))

    @classmethod
    def tune_representation(cls, settings: Any, trainer: Trainer) -> Any:
        if isinstance(settings, GridSettings):
            return search_grid_size(settings, trainer.data)
        return settings

    def forward(self, x: Tensor) -> Tensor:
        distances = self._distances(x) * self.scale  # (batch, neighbours)
        to_members = distances[:, :, None] + (1 - self.membership) * FAR  # (batch, neighbours, classes)
        to_nearest_member = to_members.amin(dim=1)  # (batch, classes)
        # Of neighbours that are equally near, argmin takes the earliest, whose class so wins the tie.
        winning_class = self.membership[distances.argmin(dim=1)]
        return _TIE_BREAK_LOGITS * winning_class - to_nearest_member

    def _distances(self, x: Tensor) -> Tensor:
        if self.settings.metric == "gmed":
            return gmed(x, self.neighbours)
        if self.settings.warp == "columns":
            return gmdtw(x.transpose(2, 3), self.neighbours.transpose(2, 3))
        return gmdtw(x, self.neighbours)

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        positions = data.sample(max(self.settings.neighbours, self.classes))
        self.neighbours = torch.cat([data[batch] for batch in positions.split(BATCH_WINDOWS)])
        self.membership = functional.one_hot(data.targets[positions], self.classes).float()

        stride = max(1, len(positions) // _MEAN_DISTANCE_GRIDS)
        mean_distance = self._distances(self.neighbours[::stride]).mean()
        self.scale = _LOGITS_PER_MEAN_DISTANCE / mean_distance.clamp(min=_MIN_MEAN_DISTANCE)
