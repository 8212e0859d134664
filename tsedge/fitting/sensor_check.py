"""Tells a failed sensor from any class, by what each channel did in training.

A window gives four means for each channel. Each fault is a weighted sum of a few of them, which is positive where the
fault shows. Being sums over time, they stream like the model itself.

| Fault | Shows as |
| --- | --- |
| stuck, dead or saturated | far more samples that repeat an earlier one exactly |
| too large, too small | the size of a sensor's values, which other units multiply |
| far off | the distance of a lone channel from its usual values |
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.fitting.examples import TrainingExamples
from tsedge.signal.axes import AXES, sensors
from tsedge.signal.faults import STUCK, Fault
from tsedge.signal.timing import HOLE

# Filling a hole repeats a sample, so each is compared with one from before the longest hole.
_LAG = HOLE + 1
SHORTEST_WINDOW = 2 * _LAG  # in which repeats mean anything
_SMALL_CHANGE = 4  # times a channel's resolution
_REPEATS_AT_REST = 0.3  # share of a window, from which its smallest change is one step of the sensor
_LIFE = 8  # repeats that one small change makes up for: a coarse sensor at rest has both, a failed one only repeats
_STUCK_MARGIN = 0.3  # share of a window by which the repeats must exceed the most in training
_STUCK_GROWTH = 1.5  # a channel that had repeats in training may have this many times more
_NEVER_STUCK = 0.7  # a channel with this share of repeats in a training window may well be constant
_ALWAYS_STUCK = 0.97  # the share of repeats that is a fault in any other
_SIZE_MARGIN = 3.0  # the factor by which three axes must be larger or smaller than in any training window
_LONE_SIZE_MARGIN = 5.0  # the same for a lone channel, which may be an axis that is turned
_STEADY = 0.6  # share of a sensor's size that is a steady level, as gravity is, from which it cannot rest near zero
_REST = 20.0  # the factor between the largest and the smallest window from which training has seen the sensor at rest
_REST_MARGIN = 25.0  # the factor by which it must be quieter than that, since rest on a table is quieter than in a hand
_OFF_MARGIN = 5.0  # times half the range of a lone channel
_LONE_PEAK_MARGIN = 1.5  # times the peak of a lone channel, up to which it is never too large
_BATCH_VALUES = 1 << 17
_TINY = 1e-20  # stands in for a resolution of 0

_LARGER = "far larger than in training; are the units the same?"
_SMALLER = "far smaller than in training; are the units the same?"
_OFF = "far outside the range of the training data"


class Mean(IntEnum):
    """What is averaged over a window, for each channel."""

    CHANGED = 0  # the change from an earlier sample, capped so low that it counts the changes
    CHANGED_MUCH = 1  # the same, capped at a few times the resolution
    SIZE = 2  # the distance from zero
    DISTANCE = 3  # the distance from the middle of the training range


@dataclass(frozen=True)
class _Check:
    """The fault shows where `bias` and the weighted means add up to more than 0."""

    fault: Fault
    weights: dict[tuple[Mean, int], float]  # by kind and channel
    bias: float


@dataclass(frozen=True)
class _Ranges:
    """Of each channel, over all training windows."""

    low: Tensor
    high: Tensor
    finest: Tensor  # the smallest change
    resolution: Tensor  # the step between two values of the sensor


class SensorCheck(nn.Module):
    """Maps raw windows (batch, channels, time) to a score for each fault, which is above 0 where it shows."""

    origins: Tensor  # (means × channels,)
    caps: Tensor  # (means × channels,)
    weights: Tensor  # (faults, means × channels)
    bias: Tensor  # (faults,)

    def __init__(self, window: int) -> None:
        super().__init__()
        self._lag = _LAG if window >= SHORTEST_WINDOW else 0
        for name in ("origins", "caps", "weights", "bias"):
            self.register_buffer(name, torch.empty(0))

    def means(self, window: Tensor) -> Tensor:
        now = window[:, :, self._lag :]
        change = now - window[:, :, : now.shape[2]]
        distances = (torch.cat([change, change, now, now], dim=1) - self.origins[:, None]).abs()
        return torch.minimum(distances, self.caps[:, None]).mean(dim=2)

    def forward(self, window: Tensor) -> Tensor:
        return functional.linear(self.means(window), self.weights, self.bias)

    @torch.no_grad()
    def fit(self, data: TrainingExamples, channels: Sequence[str]) -> tuple[Fault, ...]:
        """Set each limit well beyond the most extreme training window. Returns what the scores stand for."""
        ranges = self._ranges(data)
        peak = torch.maximum(ranges.low.abs(), ranges.high.abs())
        # One wild value is enough for a fault, and no larger than it takes, so that it cannot swamp a running sum.
        wild = 2 * data.windows.length * _OFF_MARGIN * AXES * peak.max()
        zeros = torch.zeros_like(peak)
        self.origins = torch.cat([zeros, zeros, zeros, (ranges.low + ranges.high) / 2])
        self.caps = torch.cat([ranges.finest / 2, _SMALL_CHANGE * ranges.resolution, zeros + wild, zeros + wild])
        means, levels = [], []
        for window in _windows(data):
            means.append(self.means(window).unflatten(1, (len(Mean), -1)))
            levels.append(window[:, :, self._lag :].mean(dim=2).abs())
        on_cpu = _Ranges(ranges.low.cpu(), ranges.high.cpu(), ranges.finest.cpu(), ranges.resolution.cpu())
        seen = _Seen(on_cpu, self.caps.view(len(Mean), -1).cpu(), torch.cat(means).cpu(), torch.cat(levels).cpu())
        checks = seen.checks(channels, judge_repeats=self._lag > 0)
        self._set(checks, len(channels))
        return tuple(check.fault for check in checks)

    def _ranges(self, data: TrainingExamples) -> _Ranges:
        lows, highs, smallest, repeats = [], [], [], []
        for window in _windows(data):
            changes = (window[:, :, self._lag :] - window[:, :, : window.shape[2] - self._lag]).abs()
            lows.append(window.amin(dim=(0, 2)))
            highs.append(window.amax(dim=(0, 2)))
            smallest.append(changes.masked_fill(changes == 0, torch.inf).amin(dim=2))
            repeats.append((changes == 0).float().mean(dim=2))
        steps = torch.cat(smallest)  # (windows, channels); infinite where a window is constant
        finest = steps.amin(dim=0).nan_to_num(posinf=0).clamp(min=_TINY)
        # Resampling makes changes that are finer than the sensor's own, which show where it rests and often repeats.
        at_rest = (torch.cat(repeats) > _REPEATS_AT_REST) & steps.isfinite()
        step_at_rest = steps.masked_fill(~at_rest, torch.nan).nanmedian(dim=0).values
        return _Ranges(
            low=torch.stack(lows).amin(dim=0),
            high=torch.stack(highs).amax(dim=0),
            finest=finest,
            resolution=torch.fmax(step_at_rest, finest),  # which passes over NaN
        )

    def _set(self, checks: list[_Check], channels: int) -> None:
        weights = torch.zeros(len(checks), len(Mean), channels)
        for row, check in enumerate(checks):
            for (mean, channel), weight in check.weights.items():
                weights[row, mean, channel] = weight
        self.weights = weights.flatten(1)
        self.bias = torch.tensor([check.bias for check in checks], dtype=torch.float32)


def _windows(data: TrainingExamples) -> Iterator[Tensor]:
    size = max(1, _BATCH_VALUES // (data.windows.length * data.windows.corpus.samples.shape[1]))
    return map(data.raw, data.batches(size))


@dataclass(frozen=True)
class _Seen:
    """What the training windows show."""

    ranges: _Ranges
    caps: Tensor  # (means, channels)
    means: Tensor  # (windows, means, channels)
    levels: Tensor  # (windows, channels): the size of the window's mean

    def checks(self, names: Sequence[str], judge_repeats: bool) -> list[_Check]:
        """A channel that was constant in training has none: the model has learnt nothing from it."""
        stuck: list[_Check] = []
        others: list[_Check] = []
        for sensor in sensors(names):
            channels = [channel for channel in sensor if self.ranges.high[channel] > self.ranges.low[channel]]
            for channel in channels if judge_repeats else []:
                stuck += self._stuck(channel, [axis for axis in channels if axis != channel])
            if channels:
                others += self._other_size(channels, lone=len(sensor) == 1)
            if channels and len(sensor) == 1:
                others.append(self._far_off(channels[0]))
        return stuck + others  # a dead sensor is also too small, and the first fault that shows is the one named

    def _stuck(self, channel: int, other_axes: list[int]) -> Iterator[_Check]:
        """The share of repeats, less the small changes that show a coarse sensor to be alive and at rest."""
        weights = self._small_changes(channel, -_LIFE)
        weights[Mean.CHANGED, channel] -= 1 / self._cap(Mean.CHANGED, channel)  # repeats are 1 less the changes
        for axis in other_axes:
            weights |= self._small_changes(axis, -1)
        repeats = 1 + sum(weight * self.means[:, mean, at] for (mean, at), weight in weights.items())
        most = max(0.0, float(torch.as_tensor(repeats).max()))
        if most < _NEVER_STUCK:
            # Few windows show less of what a channel can do.
            limit = min(_STUCK_GROWTH * most + _STUCK_MARGIN + len(self.means) ** -0.5, _ALWAYS_STUCK)
            yield _Check(Fault((channel,), STUCK), weights, 1 - limit)

    def _small_changes(self, channel: int, factor: float) -> dict[tuple[Mean, int], float]:
        """The weights that give `factor` times the share of changes that are small."""
        return {
            (Mean.CHANGED, channel): factor / self._cap(Mean.CHANGED, channel),
            (Mean.CHANGED_MUCH, channel): -factor / self._cap(Mean.CHANGED_MUCH, channel),
        }

    def _cap(self, mean: Mean, channel: int) -> float:
        return float(self.caps[mean, channel])

    def _other_size(self, channels: list[int], lone: bool) -> Iterator[_Check]:
        sizes = self.means[:, Mean.SIZE, channels].sum(dim=1)
        margin = _LONE_SIZE_MARGIN if lone else _SIZE_MARGIN
        # A lone channel may be a switch that was seldom on, so no values within its range are too large.
        peak = float(torch.maximum(self.ranges.low.abs(), self.ranges.high.abs())[channels].max())
        upper = max(margin * float(sizes.max()), _LONE_PEAK_MARGIN * peak if lone else 0, _TINY)
        weights = {(Mean.SIZE, channel): 1 / upper for channel in channels}
        yield _Check(Fault(tuple(channels), _LARGER), weights, -1)

        lower = self._least_size(channels, sizes, lone)
        if lower > _TINY:
            weights = {(Mean.SIZE, channel): -1 / lower for channel in channels}
            yield _Check(Fault(tuple(channels), _SMALLER), weights, 1)

    def _least_size(self, channels: list[int], sizes: Tensor, lone: bool) -> float:
        """The size below which a sensor is too small, or 0 if it may be any size."""
        smallest, largest = float(sizes.min()), float(sizes.max())
        at_rest = smallest / _REST_MARGIN if largest > _REST * smallest else 0
        steady = float((self.levels[:, channels].sum(dim=1) / sizes.clamp(min=_TINY)).median()) > _STEADY
        if not steady:
            return at_rest
        if not lone:
            return smallest / _SIZE_MARGIN
        low, high = float(self.ranges.low[channels[0]]), float(self.ranges.high[channels[0]])
        if low * high <= 0:
            return 0  # a level that passes through zero, as an angle does, can stay there
        may_reach_zero = min(abs(low), abs(high)) <= high - low
        return at_rest if may_reach_zero else smallest / _LONE_SIZE_MARGIN

    def _far_off(self, channel: int) -> _Check:
        low, high = float(self.ranges.low[channel]), float(self.ranges.high[channel])
        limit = max(_OFF_MARGIN * (high - low) / 2, _TINY)
        return _Check(Fault((channel,), _OFF), {(Mean.DISTANCE, channel): 1 / limit}, -1)
