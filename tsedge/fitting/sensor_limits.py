"""Chooses the limits of the sensor check, from what the training windows show.

| Fault | Shows as |
| --- | --- |
| stuck, dead or saturated | far more samples that repeat an earlier one exactly |
| too large, too small | the size of a sensor's values, which other units multiply |
| far off | the distance of a lone channel from its usual values |

A sensor is three axes, or a lone channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import torch
from torch import Tensor

from tsedge.signal.axes import AXES, sensors
from tsedge.signal.faults import STUCK, Fault

TINY = 1e-20  # stands in for 0 in a divisor

# Stuck. A coarse sensor at rest has repeats and small changes, and a failed one has only repeats.
_REPEATS_PER_SMALL_CHANGE = 8  # that one small change of the same channel makes up for
_REPEATS_PER_SMALL_CHANGE_OF_OTHER_AXIS = 1
_STUCK_GROWTH = 1.5  # the limit is this many times the largest share of repeats in training, plus the margin
_STUCK_MARGIN = 0.3  # as a share of a window
_MAX_STUCK_LIMIT = 0.97  # as a share of a window
_MAY_BE_CONSTANT_SHARE = 0.7  # a channel that had this share of repeats in a training window is not checked

# Too large or too small. A margin is a factor beyond the size of any training window.
_SIZE_MARGIN = 3.0  # for three axes
_LONE_SIZE_MARGIN = 5.0  # for a lone channel, which may be an axis that is turned
_LONE_PEAK_MARGIN = 1.5  # up to this many times its peak in training, a lone channel is never too large
_STEADY_SHARE = 0.6  # with more of its size in a steady level, as gravity is, a sensor cannot rest near zero
_REST_RATIO = 20.0  # training has seen a sensor at rest if its largest window is over this many times its smallest
_REST_MARGIN = 25.0  # for a sensor that was seen at rest, since rest on a table is quieter than in a hand

# Far off.
_OFF_MARGIN = 5.0  # times half the range of a lone channel, from the middle of that range

_LARGER = "far larger than in training; are the units the same?"
_SMALLER = "far smaller than in training; are the units the same?"
_OFF = "far outside the range of the training data"


class Mean(IntEnum):
    """What is averaged over a window, for each channel."""

    CHANGED = 0  # the change from an earlier sample, capped so low that it counts the changes
    CHANGED_MUCH = 1  # that change, capped at a few times the resolution
    SIZE = 2  # the distance from zero
    DISTANCE = 3  # the distance from the middle of the training range


Weights = dict[tuple[Mean, int], float]  # by the kind of mean, and the channel


@dataclass(frozen=True)
class Limit:
    """The fault shows where `bias` and the weighted means add up to more than 0."""

    fault: Fault
    weights: Weights
    bias: float


@dataclass(frozen=True)
class ChannelRanges:
    """Over all training windows. Each tensor is (channels,)."""

    low: Tensor
    high: Tensor
    finest_change: Tensor
    resolution: Tensor  # the step between two values of the sensor


@dataclass(frozen=True)
class TrainingStatistics:
    low: Tensor  # (channels,)
    high: Tensor  # (channels,)
    caps: Tensor  # (means, channels): the most that one sample adds to each mean
    means: Tensor  # (windows, means, channels)
    levels: Tensor  # (windows, channels): the absolute value of each window's plain mean

    def range_of(self, channel: int) -> tuple[float, float]:
        return float(self.low[channel]), float(self.high[channel])

    def cap(self, mean: Mean, channel: int) -> float:
        return float(self.caps[mean, channel])

    def sizes(self, channels: Sequence[int]) -> Tensor:
        """(windows,): the size of these channels together."""
        return self.means[:, Mean.SIZE, channels].sum(dim=1)


def faulty_spike(ranges: ChannelRanges, window: int) -> Tensor:
    """A value so large that one sample of it takes a whole window beyond the limits of size and distance."""
    peak = torch.maximum(ranges.low.abs(), ranges.high.abs()).max()
    return 2 * window * _OFF_MARGIN * AXES * peak


def choose_limits(training: TrainingStatistics, names: Sequence[str], *, check_stuck: bool) -> list[Limit]:
    """A channel that was constant in training gets none: the model has learnt nothing from it."""
    stuck_limits: list[Limit | None] = []
    other_limits: list[Limit | None] = []
    for sensor in sensors(names):
        channels = [channel for channel in sensor if training.high[channel] > training.low[channel]]
        if not channels:
            continue
        if check_stuck:
            stuck_limits += [_stuck(training, channel, channels) for channel in channels]
        if len(sensor) == 1:
            other_limits += _lone_channel_limits(training, channels[0])
        else:
            other_limits += _axes_limits(training, channels)
    # The first fault that shows is the one that is named, and a dead sensor is also too small.
    return [limit for limit in stuck_limits + other_limits if limit is not None]


def _stuck(training: TrainingStatistics, channel: int, axes: Sequence[int]) -> Limit | None:
    """A limit on the share of repeats, less the small changes that show the sensor to be alive and at rest."""
    weights = _small_change_weights(training, channel, factor=-_REPEATS_PER_SMALL_CHANGE)
    # The share of repeats is 1 less the share of changes. That 1 goes into the bias.
    weights[Mean.CHANGED, channel] -= 1 / training.cap(Mean.CHANGED, channel)
    for axis in axes:
        if axis != channel:
            weights |= _small_change_weights(training, axis, factor=-_REPEATS_PER_SMALL_CHANGE_OF_OTHER_AXIS)

    window_count = len(training.means)
    weighted_means = torch.zeros(window_count)
    for (mean, axis), weight in weights.items():
        weighted_means += weight * training.means[:, mean, axis]
    repeat_shares = 1 + weighted_means
    largest_share = max(0.0, float(repeat_shares.max()))
    if largest_share >= _MAY_BE_CONSTANT_SHARE:
        return None

    uncertainty = window_count**-0.5  # few windows show less of what a channel can do
    allowed_share = min(_STUCK_GROWTH * largest_share + _STUCK_MARGIN + uncertainty, _MAX_STUCK_LIMIT)
    return Limit(Fault((channel,), STUCK), weights, bias=1 - allowed_share)


def _small_change_weights(training: TrainingStatistics, channel: int, factor: float) -> Weights:
    """The weights that give `factor` times the share of samples that change, but not by much."""
    return {
        (Mean.CHANGED, channel): factor / training.cap(Mean.CHANGED, channel),
        (Mean.CHANGED_MUCH, channel): -factor / training.cap(Mean.CHANGED_MUCH, channel),
    }


def _axes_limits(training: TrainingStatistics, axes: Sequence[int]) -> list[Limit | None]:
    sizes = training.sizes(axes)
    max_size = _SIZE_MARGIN * float(sizes.max())
    min_size = float(sizes.min()) / _SIZE_MARGIN if _is_steady(training, axes) else _min_size_at_rest(sizes)
    return [_too_large(axes, max_size), _too_small(axes, min_size)]


def _lone_channel_limits(training: TrainingStatistics, channel: int) -> list[Limit | None]:
    low, high = training.range_of(channel)
    # A lone channel may be a switch that was seldom on, so no values within its range are too large.
    peak = max(abs(low), abs(high))
    largest_size = float(training.sizes([channel]).max())
    max_size = max(_LONE_SIZE_MARGIN * largest_size, _LONE_PEAK_MARGIN * peak)
    return [
        _too_large([channel], max_size),
        _too_small([channel], _lone_min_size(training, channel)),
        _far_off(channel, max_distance=_OFF_MARGIN * (high - low) / 2),
    ]


def _lone_min_size(training: TrainingStatistics, channel: int) -> float:
    """0 if the channel may be as small as it likes."""
    sizes = training.sizes([channel])
    if not _is_steady(training, [channel]):
        return _min_size_at_rest(sizes)
    low, high = training.range_of(channel)
    if low <= 0 <= high:
        return 0  # a level that passes through zero, as an angle does, can stay there
    may_reach_zero = min(abs(low), abs(high)) <= high - low
    if may_reach_zero:
        return _min_size_at_rest(sizes)
    return float(sizes.min()) / _LONE_SIZE_MARGIN


def _is_steady(training: TrainingStatistics, channels: Sequence[int]) -> bool:
    """Whether a steady level is most of the sensor's size, in the median window."""
    level_shares = training.levels[:, channels].sum(dim=1) / training.sizes(channels).clamp(min=TINY)
    return float(level_shares.median()) > _STEADY_SHARE


def _min_size_at_rest(sizes: Tensor) -> float:
    """0 unless training has seen the sensor both moving and at rest."""
    smallest = float(sizes.min())
    was_seen_at_rest = float(sizes.max()) > _REST_RATIO * smallest
    return smallest / _REST_MARGIN if was_seen_at_rest else 0


def _too_large(channels: Sequence[int], max_size: float) -> Limit:
    weights = {(Mean.SIZE, channel): 1 / max(max_size, TINY) for channel in channels}
    return Limit(Fault(tuple(channels), _LARGER), weights, bias=-1)


def _too_small(channels: Sequence[int], min_size: float) -> Limit | None:
    if min_size <= TINY:
        return None
    weights = {(Mean.SIZE, channel): -1 / min_size for channel in channels}
    return Limit(Fault(tuple(channels), _SMALLER), weights, bias=1)


def _far_off(channel: int, max_distance: float) -> Limit:
    weights = {(Mean.DISTANCE, channel): 1 / max(max_distance, TINY)}
    return Limit(Fault((channel,), _OFF), weights, bias=-1)
