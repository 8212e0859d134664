"""Measures a clock from timestamps, and finds what is missing between them.

A step is the difference between one timestamp and the next, in the timestamps' own unit.
"""

from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.signal.rates import SAME_RATE, same_rate

MAX_HOLE = 4  # missing samples in a row that are filled; more is a gap
GAP = MAX_HOLE + 1  # as a count of lost samples, this stands for a gap of any length


_MAX_MEASURED = 1_000_000  # timestamps; later ones are not looked at

# A steady clock.
_EARLY_STEP = 0.6  # times the usual step, under which a stamp is early
_LATE_STEP = 1.55  # times the usual step, beyond which a sample may be lost; rounding alone reaches 1.5
_LONGEST_HOLE_STEP = MAX_HOLE + 1.5  # periods; a longer step rounds to more lost samples than a hole has
_MAX_EARLY_SHARE = 0.02  # of a steady clock's steps
_MIN_NOT_LATE_SHARE = 0.75  # of a steady clock's steps

# Stamps with too few digits.
_MIN_ROUNDED_STEPS = 4  # long steps that it takes to tell rounding from loss
_LONGEST_ROUNDED_STEP = 2.1  # times the usual step; rounding at most doubles a step of one digit
_DIGIT_TOLERANCE = 0.01  # the share by which the usual step may differ from the last digit's value

# An unsteady clock.
_MIN_PACKET_PAUSES = 3  # long steps that it takes to show packets
_MIN_PACKET_PAUSE_SHARE = 0.02  # of all steps; packets hold up to 50 samples
_LONG_STEP_PERCENTILE = 98  # of the forward steps; it gives a step that is long but no gap
_OUTLIER_FACTOR = 3  # times a step that is long but no gap, beyond which steps are left out of a measurement
_MAX_PACKET_DELAY = 2  # packet periods that may lie between two packets without a loss

# A recording whose rate may change.
_PARTS = 5  # in which a recording is measured
_MIN_PART_LENGTH = 128  # timestamps

# Rows out of order.
_MAX_REPEATED_SHARE = 0.25  # of the rows, that can be messages delivered twice
_FARTHEST_SWAP = 8  # usual steps; rows that are further out of order are too seldom to change a measurement
_DIRECTION_STAMPS = 1000  # at the start of a recording, that show in which direction it runs
_BACKWARD_MAJORITY = 4  # backward steps for each forward one, beyond which a recording runs backwards
_STRAY_BACKWARD_STEPS = 2  # that any recording may have


@dataclass(frozen=True)
class Clock:
    """How a source stamps its samples, in the unit of its timestamps.

    A steady clock stamps each sample when it is taken, so a long step means lost samples. An unsteady one
    (packets that share a stamp, stamps added on arrival, coarse stamps) only reveals long pauses.
    """

    period: float  # the mean step from one sample to the next
    steady: bool
    packet_period: float  # the usual step from one packet to the next; for a steady clock, the period
    longest_step: float  # that is no gap
    shares_stamps: bool  # whether different samples can have the same stamp

    @property
    def late_step(self) -> float:
        """The step beyond which something may be missing."""
        return _LATE_STEP * self.packet_period

    def is_ordinary(self, steps: Array) -> Array:
        """For each step, whether it shows neither a loss nor a change of rate."""
        if self.steady:
            return (steps >= _EARLY_STEP * self.period) & (steps <= self.late_step)
        return (steps >= 0) & (steps <= self.longest_step)

    def tolerance(self, count: int) -> float:
        """The share by which the mean of this many ordinary steps may differ from the period."""
        stamp_error = self.period if self.steady else self.longest_step
        return SAME_RATE + stamp_error / (count * self.period)

    def lost(self, ticks: Array) -> Array | None:
        """The samples lost before each of `ticks[2:]`, up to GAP. None if nothing is lost."""
        all_steps = ticks[1:] - ticks[:-1]
        steps = all_steps[1:]
        suspects = np.flatnonzero((steps > self.late_step) | (steps < -self.longest_step))
        if not len(suspects):
            return None

        suspect_steps = steps[suspects]
        lost = np.zeros(len(steps), np.int8)
        if self.steady:
            suspect_steps = self._without_early_start(suspect_steps, previous_steps=all_steps[suspects])
            skipped = np.rint(suspect_steps / self.period) - 1
            lost[suspects] = np.clip(skipped, 0, MAX_HOLE)
        is_gap = np.abs(suspect_steps) > self.longest_step
        lost[suspects[is_gap]] = GAP
        return lost if lost.any() else None

    def _without_early_start(self, steps: Array, previous_steps: Array) -> Array:
        """After a stamp that came early, the next step is longer by as much, and nothing is lost."""
        started_early = (previous_steps < _EARLY_STEP * self.period) & (previous_steps >= -self.longest_step)
        shortened = np.maximum(steps + previous_steps - self.period, 0)
        return np.where(started_early & (steps > 0), shortened, steps)


def measure(ticks: Array) -> Clock | None:
    """The clock behind these timestamps, or None if they are too few to tell."""
    steps = np.diff(ticks[:_MAX_MEASURED])
    forward = np.flatnonzero(steps > 0)
    if len(forward) < 2:
        return None
    # From the first change of the stamp to the last, a coarse clock has counted whole ticks.
    steps = steps[forward[0] + 1 : forward[-1] + 1]
    steps = steps[steps >= 0]

    usual_step = float(np.median(steps[steps > 0]))
    is_late = steps > _LATE_STEP * usual_step
    regular_steps = steps[~is_late]
    if _come_in_packets(regular_steps, pauses=steps[is_late]):
        return _packet_clock(steps)

    seldom_early = np.mean(steps < _EARLY_STEP * usual_step) <= _MAX_EARLY_SHARE
    seldom_late = len(regular_steps) >= _MIN_NOT_LATE_SHARE * len(steps)
    if seldom_early and seldom_late and not _are_rounded(steps, is_late, usual_step):
        return _steady_clock(period=float(regular_steps.mean()))
    return _unsteady_clock(steps)


def _come_in_packets(regular_steps: Array, pauses: Array) -> bool:
    """Stamps given on arrival crowd together, and most of the time passes between the packets."""
    count = len(regular_steps) + len(pauses)
    if len(pauses) < _MIN_PACKET_PAUSES or len(pauses) <= _MIN_PACKET_PAUSE_SHARE * count:
        return False
    time_between_packets = len(pauses) * np.median(pauses)  # the median leaves gaps out
    return bool(time_between_packets > regular_steps.sum())


def _are_rounded(steps: Array, is_late: Array, usual_step: float) -> bool:
    """Whether the long steps come from stamps with too few digits: 900 Hz in milliseconds has a 2 after eight 1s."""
    late = np.flatnonzero(is_late)
    if len(late) < _MIN_ROUNDED_STEPS or steps[late].max() > _LONGEST_ROUNDED_STEP * usual_step:
        return False
    last_digit = min(1, 10.0 ** np.round(np.log10(usual_step)))
    steps_by_last_digit = abs(usual_step / last_digit - 1) < _DIGIT_TOLERANCE
    evenly_spread = np.ptp(np.diff(late)) <= 1
    return bool(steps_by_last_digit and evenly_spread)


def _steady_clock(period: float) -> Clock:
    longest_step = _LONGEST_HOLE_STEP * period
    return Clock(period=period, steady=True, packet_period=period, longest_step=longest_step, shares_stamps=False)


def _unsteady_clock(steps: Array) -> Clock:
    long_step = np.percentile(steps[steps > 0], _LONG_STEP_PERCENTILE, method="lower")
    kept = np.sort(steps[steps <= _OUTLIER_FACTOR * long_step])
    # The median by time, not by count: half of the time passes in steps that are at least this long.
    packet_period = float(kept[np.searchsorted(np.cumsum(kept), kept.sum() / 2)])
    longest_step = _MAX_PACKET_DELAY * packet_period + MAX_HOLE * float(kept.mean())
    return Clock(
        period=_mean_without_gaps(steps, longest_step),
        steady=False,
        packet_period=packet_period,
        longest_step=longest_step,
        shares_stamps=bool((steps == 0).any()),
    )


def _packet_clock(steps: Array) -> Clock:
    """An unsteady clock whose period is measured over whole packets, since a part of one takes next to no time."""
    clock = _unsteady_clock(steps)
    packet_starts = np.flatnonzero(steps > clock.packet_period / 2) + 1
    if len(packet_starts) < _MIN_PACKET_PAUSES:
        return clock
    whole_packets = steps[packet_starts[0] : packet_starts[-1]]
    return replace(clock, period=_mean_without_gaps(whole_packets, clock.longest_step))


def _mean_without_gaps(steps: Array, longest_step: float) -> float:
    return float(steps[steps <= longest_step].mean())


def usual_clock(ticks: Array) -> Clock | None:
    """The clock of most of a recording. A backlog or a change of rate in a part of it would move the mean."""
    whole = measure(ticks)
    if whole is None or whole.steady or len(ticks) < _PARTS * _MIN_PART_LENGTH:
        return whole
    clocks = []
    for part in np.array_split(ticks[:_MAX_MEASURED], _PARTS):
        clock = measure(part)
        if clock is None:
            return whole
        clocks.append(clock)
    clocks.sort(key=lambda clock: clock.period)
    median = clocks[_PARTS // 2]
    return whole if same_rate(whole.period, median.period) else median


def ticks_to_measure(ticks: Array, values: Array) -> Array:
    """The timestamps to measure a clock on: with swapped neighbours sorted, and less the rows that came twice."""
    ticks = ticks[:_MAX_MEASURED]
    order = None
    if _has_swapped_neighbours(ticks):
        order = np.argsort(ticks, kind="stable")
        ticks = ticks[order]

    same_as_previous = np.flatnonzero(ticks[1:] == ticks[:-1]) + 1
    samples_share_stamps = len(same_as_previous) > _MAX_REPEATED_SHARE * len(ticks)
    if not len(same_as_previous) or samples_share_stamps:
        return ticks

    later_rows = same_as_previous
    earlier_rows = same_as_previous - 1
    if order is not None:
        later_rows = order[later_rows]
        earlier_rows = order[earlier_rows]
    if np.array_equal(values[later_rows], values[earlier_rows], equal_nan=True):
        return np.delete(ticks, same_as_previous)
    return ticks


def _has_swapped_neighbours(ticks: Array) -> bool:
    """Whether the stamps step back, and never by far."""
    steps = np.diff(ticks)
    if not (steps < 0).any() or not (steps > 0).any():
        return False
    farthest_back = -steps.min()
    return bool(farthest_back <= _FARTHEST_SWAP * np.median(steps[steps > 0]))


def newest_first(ticks: Array) -> bool:
    """Whether the rows run backwards in time."""
    steps = np.diff(ticks[:_DIRECTION_STAMPS])
    backward = np.count_nonzero(steps < 0)
    forward = np.count_nonzero(steps > 0)
    return bool(backward > _STRAY_BACKWARD_STEPS + _BACKWARD_MAJORITY * forward)
