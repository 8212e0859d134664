"""Tells a failed sensor from any class, by what each channel did in training.

A window gives four means for each channel. Each fault is a weighted sum of a few of them, which is positive where the
fault shows. Being sums over time, they stream like the model itself. This module measures the means, and
`sensor_limits` chooses the weights.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.fitting.sensor_limits import (
    TINY,
    ChannelRanges,
    Limit,
    Mean,
    TrainingStatistics,
    choose_limits,
    faulty_spike,
)
from tsedge.plugin.trainer import Examples
from tsedge.signal.clock import MAX_HOLE
from tsedge.signal.faults import Fault

# Filling a hole repeats a sample, so each sample is compared with one from before the longest hole.
_LAG = MAX_HOLE + 1
SHORTEST_WINDOW = 2 * _LAG  # in which repeats mean anything

_SMALL_CHANGE_STEPS = 4  # a change is small below this many steps of a channel's resolution
_REST_REPEAT_SHARE = 0.3  # in a window with more repeats, the smallest change is one step of the sensor
_BATCH_VALUES = 1 << 17  # that are measured at a time


class SensorCheck(nn.Module):
    """Maps raw windows (batch, channels, time) to a score for each fault, which is above 0 where it shows."""

    origins: Tensor  # (means × channels,): from which each distance is measured
    caps: Tensor  # (means × channels,): the most that one sample adds to each mean
    weights: Tensor  # (faults, means × channels)
    bias: Tensor  # (faults,)

    def __init__(self, window: int) -> None:
        super().__init__()
        self._window = window
        self._sees_repeats = window >= SHORTEST_WINDOW
        self._lag = _LAG if self._sees_repeats else 0
        for name in ("origins", "caps", "weights", "bias"):
            self.register_buffer(name, torch.empty(0))

    def forward(self, windows: Tensor) -> Tensor:
        return functional.linear(self.means(windows), self.weights, self.bias)

    def means(self, windows: Tensor) -> Tensor:
        """(batch, means × channels), in the order of `Mean`. Each is the mean of a capped distance from an origin."""
        values, changes = self._values_and_changes(windows)
        distances = (torch.cat([changes, changes, values, values], dim=1) - self.origins[:, None]).abs()
        return torch.minimum(distances, self.caps[:, None]).mean(dim=2)

    def _values_and_changes(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The samples that have one a lag before them in the window, and how they differ from that one."""
        values = windows[:, :, self._lag :]
        earlier = windows[:, :, : self._window - self._lag]
        return values, values - earlier

    @torch.no_grad()
    def fit(self, data: Examples, channels: Sequence[str]) -> tuple[Fault, ...]:
        """Set each limit well beyond the most extreme training window. Returns what the scores stand for."""
        batch_size = max(1, _BATCH_VALUES // (self._window * len(channels)))

        def batches() -> Iterator[Tensor]:
            return (data.raw(positions) for positions in data.batches(batch_size))

        ranges = self._measure_ranges(batches())
        self._set_origins_and_caps(ranges)
        statistics = self._measure_statistics(batches(), ranges)
        limits = choose_limits(statistics, channels, check_stuck=self._sees_repeats)
        self._set_weights(limits, len(channels))
        return tuple(limit.fault for limit in limits)

    def _measure_ranges(self, batches: Iterator[Tensor]) -> ChannelRanges:
        lows = []
        highs = []
        smallest_changes = []
        repeat_shares = []
        for windows in batches:
            _, changes = self._values_and_changes(windows)
            is_repeat = changes == 0
            lows.append(windows.amin(dim=(0, 2)))
            highs.append(windows.amax(dim=(0, 2)))
            smallest_changes.append(changes.abs().masked_fill(is_repeat, torch.inf).amin(dim=2))
            repeat_shares.append(is_repeat.float().mean(dim=2))

        smallest = torch.cat(smallest_changes)  # (windows, channels); infinite where a window is constant
        finest_change = smallest.amin(dim=0).nan_to_num(posinf=0).clamp(min=TINY)
        # Resampling makes changes that are finer than the sensor's own, which show where it rests and often repeats.
        at_rest = (torch.cat(repeat_shares) > _REST_REPEAT_SHARE) & smallest.isfinite()
        step_at_rest = smallest.masked_fill(~at_rest, torch.nan).nanmedian(dim=0).values  # NaN if it never rests
        return ChannelRanges(
            low=torch.stack(lows).amin(dim=0),
            high=torch.stack(highs).amax(dim=0),
            finest_change=finest_change,
            resolution=torch.fmax(step_at_rest, finest_change),  # fmax passes over NaN
        )

    def _set_origins_and_caps(self, ranges: ChannelRanges) -> None:
        zeros = torch.zeros_like(ranges.low)
        origins = {
            Mean.CHANGED: zeros,
            Mean.CHANGED_MUCH: zeros,
            Mean.SIZE: zeros,
            Mean.DISTANCE: (ranges.low + ranges.high) / 2,
        }
        # One wild value is enough for a fault. It counts for no more than that takes, and so swamps no running sum.
        spike = faulty_spike(ranges, self._window).expand_as(zeros)
        caps = {
            Mean.CHANGED: ranges.finest_change / 2,
            Mean.CHANGED_MUCH: _SMALL_CHANGE_STEPS * ranges.resolution,
            Mean.SIZE: spike,
            Mean.DISTANCE: spike,
        }
        self.origins = torch.cat([origins[mean] for mean in Mean])
        self.caps = torch.cat([caps[mean] for mean in Mean])

    def _measure_statistics(self, batches: Iterator[Tensor], ranges: ChannelRanges) -> TrainingStatistics:
        means = []
        levels = []
        for windows in batches:
            means.append(self.means(windows).unflatten(1, (len(Mean), -1)))
            levels.append(windows[:, :, self._lag :].mean(dim=2).abs())
        return TrainingStatistics(
            low=ranges.low.cpu(),
            high=ranges.high.cpu(),
            caps=self.caps.view(len(Mean), -1).cpu(),
            means=torch.cat(means).cpu(),
            levels=torch.cat(levels).cpu(),
        )

    def _set_weights(self, limits: Sequence[Limit], channels: int) -> None:
        weights = torch.zeros(len(limits), len(Mean), channels)
        for row, limit in enumerate(limits):
            for (mean, channel), weight in limit.weights.items():
                weights[row, mean, channel] = weight
        self.weights = weights.flatten(1)
        self.bias = torch.tensor([limit.bias for limit in limits], dtype=torch.float32)
