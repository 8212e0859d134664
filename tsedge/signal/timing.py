"""Measures a clock from timestamps, and finds what is missing between them."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array

HOLE = 4  # missing samples in a row that are filled; more is a gap
SAME_RATE = 0.05  # the share by which two rates may differ

_EARLY = 0.6  # of the usual step, under which a stamp is early
_LATE = 1.55  # times the usual step, beyond which a sample may be lost. Rounded stamps reach 1.5: steps of 2 and 3.
_MOST_EARLY = 0.02  # share of a steady clock's steps that may be early
_LEAST_REGULAR = 0.75  # share of a steady clock's steps that are not late
_MOST_REPEATED = 0.25  # share of rows that can be messages delivered twice
_FARTHEST_SWAP = 8  # steps. Rows that are further out of order are too seldom to change a measurement.
_LEAST_ROUNDED = 4  # long steps that it takes to tell rounding from loss
_MEASURED = 1_000_000  # timestamps, at most
_PARTS = 5  # in which a recording is measured, if its rate may change
_SHORTEST_PART = 128  # timestamps


@dataclass(frozen=True)
class Clock:
    """How a source stamps its samples, in the unit of its timestamps.

    A steady clock stamps each sample when it is taken, so a long step means lost samples. An unsteady one
    (packets that share a stamp, stamps added on arrival, coarse stamps) only reveals long pauses.
    """

    period: float  # the mean step from one sample to the next
    steady: bool
    pause: float  # the usual step from one packet to the next; for a steady clock, the period
    longest: float  # the longest step that is no gap
    shares_stamps: bool  # whether different samples can have the same stamp

    @property
    def late(self) -> float:
        """The step beyond which something may be missing."""
        return _LATE * self.pause

    def ordinary(self, steps: Array) -> Array:
        """Which of these steps show neither a loss nor a change of rate."""
        shortest, longest = (_EARLY * self.period, self.late) if self.steady else (0, self.longest)
        return (steps >= shortest) & (steps <= longest)

    def tolerance(self, count: int) -> float:
        """The share by which the mean of this many ordinary steps may differ from the period."""
        uncertain = self.period if self.steady else self.longest
        return SAME_RATE + uncertain / (count * self.period)

    def lost(self, ticks: Array) -> Array | None:
        """The samples lost before each of `ticks[2:]`: more than HOLE for a gap. None if nothing is lost."""
        steps = ticks[1:] - ticks[:-1]
        odd = np.flatnonzero((steps[1:] > self.late) | (steps[1:] < -self.longest))
        if not len(odd):
            return None
        step, before = steps[odd + 1], steps[odd]
        # After a stamp that came early, the next step is longer by as much, and nothing is lost.
        was_early = (before < _EARLY * self.period) & (before >= -self.longest) & (step > 0)
        step = np.where(was_early & self.steady, np.maximum(step + before - self.period, 0), step)
        holes = np.clip(np.rint(step / self.period) - 1, 0, HOLE) if self.steady else 0
        lost = np.zeros(len(steps) - 1, np.int8)
        lost[odd] = np.where(np.abs(step) > self.longest, HOLE + 1, holes)
        return lost if lost.any() else None


def measure(ticks: Array) -> Clock | None:
    """The clock behind these timestamps, or None if they are too few to tell."""
    steps = np.diff(ticks[:_MEASURED])
    moving = np.flatnonzero(steps > 0)
    if len(moving) < 2:
        return None
    # Between two changes of the stamp, a coarse clock has counted whole ticks.
    steps = steps[moving[0] + 1 : moving[-1] + 1]
    steps = steps[steps >= 0]
    usual = float(np.median(steps[steps > 0]))
    is_late = steps > _LATE * usual
    regular, pauses = steps[~is_late], steps[is_late]
    # Stamps given on arrival crowd together, and most of the time passes between the packets.
    packets = len(pauses) > max(2, 0.02 * len(steps)) and len(pauses) * np.median(pauses) > regular.sum()
    punctual = np.mean(steps < _EARLY * usual) <= _MOST_EARLY and len(regular) >= _LEAST_REGULAR * len(steps)
    if punctual and not packets and not _is_rounded(steps, is_late, usual):
        period = float(regular.mean())
        return Clock(period, steady=True, pause=period, longest=(HOLE + 1.5) * period, shares_stamps=False)
    return _measure_unsteady(steps, packets)


def _is_rounded(steps: Array, is_late: Array, usual: float) -> bool:
    """Whether the long steps come from stamps with too few digits: 900 Hz in milliseconds has a 2 after eight 1s."""
    late = np.flatnonzero(is_late)
    if len(late) < _LEAST_ROUNDED or steps[late].max() > 2.1 * usual:
        return False
    last_digit = min(1, 10.0 ** np.round(np.log10(usual)))
    return bool(abs(usual / last_digit - 1) < 0.01 and np.ptp(np.diff(late)) <= 1)


def _measure_unsteady(steps: Array, packets: bool) -> Clock:
    ordinary = np.sort(steps[steps <= 3 * np.percentile(steps[steps > 0], 98, method="lower")])
    # The pause between packets is the step within which the typical sample's time passes.
    pause = float(ordinary[np.searchsorted(np.cumsum(ordinary), ordinary.sum() / 2)])
    longest = 2 * pause + HOLE * float(ordinary.mean())
    packet_ends = np.flatnonzero(steps > pause / 2) + 1
    whole_packets = steps[packet_ends[0] : packet_ends[-1]] if packets and len(packet_ends) > 2 else steps
    period = float(whole_packets[whole_packets <= longest].mean())
    return Clock(period, steady=False, pause=pause, longest=longest, shares_stamps=bool((steps == 0).any()))


def usual_clock(ticks: Array) -> Clock | None:
    """The clock of most of a recording. A backlog or a change of rate in a part of it would move the mean."""
    whole = measure(ticks)
    if whole is None or whole.steady or len(ticks) < _PARTS * _SHORTEST_PART:
        return whole
    parts = [clock for part in np.array_split(ticks[:_MEASURED], _PARTS) if (clock := measure(part))]
    if len(parts) < _PARTS:
        return whole
    middle = sorted(parts, key=lambda clock: clock.period)[_PARTS // 2]
    return whole if same_rate(whole.period, middle.period) else middle


def tidied(ticks: Array, values: Array) -> Array:
    """The timestamps to measure a clock on: with swapped neighbours sorted, and less the rows that came twice."""
    ticks, rows = ticks[:_MEASURED], None
    steps = np.diff(ticks)
    if (steps < 0).any() and (steps > 0).any() and -steps.min() <= _FARTHEST_SWAP * np.median(steps[steps > 0]):
        rows = np.argsort(ticks, kind="stable")
        ticks = ticks[rows]
    shared = np.flatnonzero(ticks[1:] == ticks[:-1]) + 1
    if not 0 < len(shared) <= _MOST_REPEATED * len(ticks):  # or else samples share their stamps anyway
        return ticks
    later, earlier = (shared, shared - 1) if rows is None else (rows[shared], rows[shared - 1])
    return np.delete(ticks, shared) if np.array_equal(values[later], values[earlier], equal_nan=True) else ticks


def newest_first(ticks: Array) -> bool:
    steps = np.diff(ticks[:1000])
    return bool(np.count_nonzero(steps < 0) > 2 + 4 * np.count_nonzero(steps > 0))


def same_rate(first: float, second: float) -> bool:
    return abs(first / second - 1) <= SAME_RATE
