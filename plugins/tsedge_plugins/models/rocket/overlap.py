"""Means over windows that overlap, with each step computed once."""

from collections.abc import Callable

import torch
from torch import Tensor


def join(windows: Tensor) -> tuple[Tensor, Tensor]:
    """Windows (batch, time, channels) as one series (steps, channels), and where each starts in it.

    A window shares its beginning with the one before it wherever the values there are the same.
    """
    count, length, _ = windows.shape
    before, after, steps = windows[:-1], windows[1:], torch.arange(length, device=windows.device)
    ends_fit = (before == after[:, :1]).all(dim=2) & (after.flip(1) == before[:, -1:]).all(dim=2)
    shift = torch.where(ends_fit, steps, length).amin(dim=1)
    source = shift[:, None] + steps
    moved = before[torch.arange(count - 1, device=windows.device)[:, None], source.clamp(max=length - 1)]
    shift = torch.where(((moved == after).all(dim=2) | (source >= length)).all(dim=1), shift, length)
    new = torch.cat([shift.new_full((1,), length), shift])
    return windows[steps >= length - new[:, None]], new.cumsum(dim=0) - length


def means(values_at: Callable[[Tensor], Tensor], starts: Tensor, length: int, width: int, size: int) -> Tensor:
    """For each start, the mean of the rows (width,) at `length` steps from there. `size` rows are made at a time."""
    steps = (starts[:, None] + torch.arange(length, device=starts.device)).unique()
    edges, place = torch.stack([starts, starts + length]).unique(return_inverse=True)
    sums = torch.zeros(len(edges), width, device=starts.device)  # of the steps up to each edge, from the one before
    for part, edge in zip(steps.split(size), torch.searchsorted(edges, steps, right=True).split(size), strict=True):
        sums.index_add_(0, edge, values_at(part))
    totals = sums.cumsum(dim=0, dtype=torch.float64)
    return ((totals[place[1]] - totals[place[0]]) / length).float()
