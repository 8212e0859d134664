"""The grid representation (Ye et al. 2018): how many of a window's samples fall in each cell."""

import torch
from torch import Tensor

from tsedge.plugin.representation import Representation
from tsedge_plugins.representations import GridSettings

DEFAULT_SIZE = 28


def value_bands(x: Tensor, m: int) -> Tensor:
    """(batch, channels, time) to one-hot value bands (batch, channels, m, time). Row 0 holds the highest values.

    Float64 and a division by the band height, as in the published tables: border values depend on both.
    """
    x = x.double()
    low = x.amin(dim=2, keepdim=True)
    span = x.amax(dim=2, keepdim=True) - low
    flat = (span == 0).double()  # a constant window lies at 0.5
    scaled = (x - low + 0.5 * flat) / (span + flat)
    height = torch.ones_like(flat) / m
    rows = ((1 - scaled) / height).floor().float()
    return (rows.clamp(max=m - 1)[:, :, None] == torch.arange(m, device=x.device).float()[:, None]).float()


def column_bins(length: int, n: int) -> Tensor:
    """(time, n) one-hot time bins. A sample on a border belongs to the earlier one."""
    columns = (torch.arange(1, length + 1) * n - 1) // length
    return (columns[:, None] == torch.arange(n)).float()


class Grid(Representation):
    time_axis = 2
    bins: Tensor

    def __init__(self, settings: GridSettings, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        self.shape = (channels, settings.m or DEFAULT_SIZE, settings.n or DEFAULT_SIZE)
        self.register_buffer("bins", column_bins(window, self.shape[2]), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return value_bands(x, self.shape[1]) @ self.bins
