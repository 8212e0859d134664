"""Means over windows that overlap, with each step computed once."""

from collections.abc import Callable

import torch
from torch import Tensor


def join(windows: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
    """Windows (batch, time, channels) as one series (steps, channels), and where each starts in it.

    `starts` are their places in the series that they were cut from. Each shares what it can with the one before it.
    """
    length = windows.shape[1]
    shifts = starts.diff(prepend=starts[:1] - length)
    new_steps = torch.where((shifts >= 0) & (shifts < length), shifts, length)
    is_new = torch.arange(length, device=windows.device) >= length - new_steps[:, None]
    return windows[is_new], new_steps.cumsum(dim=0) - length


def means(values_at: Callable[[Tensor], Tensor], starts: Tensor, length: int, width: int, size: int) -> Tensor:
    """For each start, the mean of the rows (width,) at `length` steps from there. `size` rows are made at a time."""
    steps = (starts[:, None] + torch.arange(length, device=starts.device)).unique()
    edges, place = torch.stack([starts, starts + length]).unique(return_inverse=True)
    sums = torch.zeros(len(edges), width, device=starts.device)  # of the steps up to each edge, from the one before
    for part, edge in zip(steps.split(size), torch.searchsorted(edges, steps, right=True).split(size), strict=True):
        sums.index_add_(0, edge, values_at(part))
    totals = sums.cumsum(dim=0, dtype=torch.float64)
    return ((totals[place[1]] - totals[place[0]]) / length).float()
