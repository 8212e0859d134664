"""The grid representation (Ye et al. 2018): how many of a window's samples fall in each cell."""

import torch
from torch import Tensor

from tsedge.plugin.representation import Representation
from tsedge_plugins.representations import GridSettings

_DEFAULT_SIZE = 28  # rows, and columns


class Grid(Representation):
    """(batch, channels, time) to (batch, channels, m, n): m bands of values by n bins of time."""

    time_axis = 2
    bins: Tensor  # (time, n)

    def __init__(self, settings: GridSettings, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        self.m = settings.m or _DEFAULT_SIZE
        self.n = settings.n or _DEFAULT_SIZE
        self.shape = (channels, self.m, self.n)
        self.samples_per_step = window / self.n
        self.register_buffer("bins", column_bins(window, self.n), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return value_bands(x, self.m) @ self.bins


def value_bands(x: Tensor, m: int) -> Tensor:
    """(batch, channels, time) to one-hot value bands (batch, channels, m, time). Row 0 holds the highest values.

    It computes in float64 and divides by the band height, as the published tables do: border values depend on both.
    """
    x = x.double()
    low = x.amin(dim=2, keepdim=True)
    span = x.amax(dim=2, keepdim=True) - low
    # Each window is scaled to lie from 0 to 1. A constant one gets a span of 1, and lies in its middle.
    one_if_constant = (span == 0).double()
    scaled = (x - low + 0.5 * one_if_constant) / (span + one_if_constant)

    band_height = torch.ones_like(one_if_constant) / m
    rows = ((1 - scaled) / band_height).floor().float()
    rows = rows.clamp(max=m - 1)[:, :, None]  # the lowest value belongs to the last band
    all_rows = torch.arange(m, device=x.device).float()[:, None]
    return (rows == all_rows).float()


def column_bins(length: int, n: int) -> Tensor:
    """(time, n) one-hot time bins. A sample on a border belongs to the earlier one."""
    sample_numbers = torch.arange(1, length + 1)
    columns = (sample_numbers * n - 1) // length  # ceil(number × n / length) - 1, in whole numbers
    return (columns[:, None] == torch.arange(n)).float()
