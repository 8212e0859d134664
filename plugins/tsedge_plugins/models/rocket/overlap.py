"""Means over windows that overlap, with each step computed once."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Joined:
    """Windows as one series, in which the steps that neighbours share lie once."""

    series: Tensor  # (steps, channels)
    starts: Tensor  # (windows,): the step of `series` at which each window begins


def join(windows: Tensor, starts: Tensor) -> Joined:
    """Join windows (batch, time, channels), each sharing what it can with the one before it.

    `starts` are their places in the series that they were cut from.
    """
    length = windows.shape[1]
    shifts = starts.diff(prepend=starts[:1] - length)
    overlaps_previous = (shifts >= 0) & (shifts < length)
    new_steps = torch.where(overlaps_previous, shifts, length)  # at the end of each window
    is_new = torch.arange(length, device=windows.device) >= length - new_steps[:, None]  # (batch, time)
    return Joined(series=windows[is_new], starts=new_steps.cumsum(dim=0) - length)


def window_means(
    rows_at: Callable[[Tensor], Tensor], starts: Tensor, *, length: int, width: int, chunk_steps: int
) -> Tensor:
    """(windows, width): the mean of the rows at the `length` steps from each start.

    `rows_at` computes the rows (steps, width) at the given steps, and is asked for `chunk_steps` of them at a time.
    """
    device = starts.device
    steps = (starts[:, None] + torch.arange(length, device=device)).unique()

    # The windows' starts and ends cut time into segments. Segment i is the one that ends at boundary i.
    boundaries, boundary_numbers = torch.stack([starts, starts + length]).unique(return_inverse=True)
    start_boundaries, end_boundaries = boundary_numbers
    segment_of_step = torch.searchsorted(boundaries, steps, right=True)
    segment_sums = torch.zeros(len(boundaries), width, device=device)
    for chunk, segments in zip(steps.split(chunk_steps), segment_of_step.split(chunk_steps), strict=True):
        segment_sums.index_add_(0, segments, rows_at(chunk))

    sums_before = segment_sums.cumsum(dim=0, dtype=torch.float64)  # of all rows before each boundary
    window_sums = sums_before[end_boundaries] - sums_before[start_boundaries]
    return (window_sums / length).float()
