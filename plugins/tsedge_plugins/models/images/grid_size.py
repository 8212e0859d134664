"""The search for the grid's m rows and n columns (Ye et al. 2018), by the errors of the nearest neighbour."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from tsedge.plugin.trainer import Examples
from tsedge_plugins.models.images.distances import FAR, squared_distances
from tsedge_plugins.representations import GridSettings
from tsedge_plugins.representations.grid import column_bins, value_bands

BATCH_WINDOWS = 64  # that are turned into grids at a time
_MAX_WINDOWS = 1000  # on which sizes are compared
_COARSE_STEP = 5
_MAX_COARSE_M = 35
_MAX_COARSE_N = 30


def search_grid_size(settings: GridSettings, data: Examples) -> GridSettings:
    """Fill in whichever of m and n is not set: first in coarse steps, then in steps of 1 around the best."""
    if settings.m and settings.n:
        return settings
    search = _Search(settings, data)
    m, n = search.best(_coarse_sizes(_MAX_COARSE_M), _coarse_sizes(_MAX_COARSE_N))
    m, n = search.best(_sizes_around(m), _sizes_around(n))
    return replace(settings, m=m, n=n)


def _coarse_sizes(largest: int) -> range:
    return range(_COARSE_STEP, largest + 1, _COARSE_STEP)


def _sizes_around(size: int) -> range:
    """All between the coarse size before this one and the one after it."""
    return range(size - _COARSE_STEP + 1, size + _COARSE_STEP)


class _Search:
    """Leave-one-out by GMED. Windows may overlap, so each is left out together with its whole block."""

    def __init__(self, settings: GridSettings, data: Examples) -> None:
        positions = data.sample(_MAX_WINDOWS)
        blocks = torch.from_numpy(data.blocks).to(data.device)[positions]
        self._settings = settings
        self._windows = data[positions]  # (windows, channels, time)
        self._targets = data.targets[positions]
        self._same_block = blocks[:, None] == blocks

    def best(self, m_candidates: Sequence[int], n_candidates: Sequence[int]) -> tuple[int, int]:
        """The first m and n with the fewest errors. A size that the user has set is the only candidate."""
        if self._settings.m:
            m_candidates = [self._settings.m]
        if self._settings.n:
            n_candidates = [self._settings.n]
        errors = {}
        for m in m_candidates:
            # The bands serve every n. As truth values they take a quarter of the memory.
            bands = [value_bands(batch, m).bool() for batch in self._windows.split(BATCH_WINDOWS)]
            for n in n_candidates:
                errors[m, n] = self._count_errors(bands, n)
        return min(errors, key=lambda size: errors[size])

    def _count_errors(self, bands: list[Tensor], n: int) -> int:
        length = self._windows.shape[2]
        bins = column_bins(length, n).to(self._windows.device)
        grids = torch.cat([batch.float() @ bins for batch in bands]).flatten(1)
        nearest = squared_distances(grids, grids).masked_fill(self._same_block, FAR).argmin(dim=1)
        return int((self._targets[nearest] != self._targets).sum())
