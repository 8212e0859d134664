"""Measures a clock from timestamps, and finds what is missing between them."""

import operator
from dataclasses import dataclass

import numpy as np

from tsedge.samples import Array

HOLE = 4  # missing samples in a row that are filled; more is a gap
SAME_RATE = 0.05
_LATE = 1.5  # periods, beyond which a step may have lost a sample


@dataclass(frozen=True)
class Clock:
    """How a source stamps its samples, in the unit of its timestamps.

    A steady clock stamps each sample when it is taken, so a long step means lost samples. An unsteady one
    (packets that share a stamp, stamps added on arrival, coarse stamps) only reveals long pauses.
    """

    period: float
    steady: bool
    longest: float  # the longest step that is no gap

    def missing(self, steps: Array) -> Array:
        """The samples lost in each step between timestamps; more than HOLE for a gap or a jump back."""
        lost = np.zeros(len(steps), np.int8)
        late = np.flatnonzero((steps > _LATE * self.period) | (steps < 0))
        gaps = (steps[late] > self.longest) | (steps[late] < 0)
        holes = np.clip(np.rint(steps[late] / self.period) - 1, 0, HOLE) if self.steady else 0
        lost[late] = np.where(gaps, HOLE + 1, holes)
        return lost

    def unbroken(self, ticks: list[float]) -> bool:
        """Whether nothing is `missing`. For a hop's few timestamps, this is far cheaper."""
        steps = list(map(operator.sub, ticks[1:], ticks))
        return min(steps, default=0) >= 0 and max(steps, default=0) <= (
            _LATE * self.period if self.steady else self.longest
        )


def measure(ticks: Array) -> Clock | None:
    """The clock behind these timestamps, or None if they are too few to tell."""
    steps = np.diff(ticks[:1_000_000])
    moving = np.flatnonzero(steps > 0)
    if len(moving) < 2:
        return None
    # Between two changes of the stamp, a coarse clock has counted whole ticks.
    steps = steps[moving[0] + 1 : moving[-1] + 1]
    steps = steps[steps >= 0]
    usual = float(np.median(steps[steps > 0]))
    regular = steps[steps < 1.5 * usual]
    pauses = steps[steps >= 1.5 * usual]
    # Stamps given on arrival crowd together, and most of the time passes between the packets.
    packets = len(pauses) > max(2, 0.02 * len(steps)) and len(pauses) * np.median(pauses) > regular.sum()
    if np.mean(steps < 0.6 * usual) <= 0.02 and len(regular) >= 0.75 * len(steps) and not packets:
        period = float(regular.mean())
        return Clock(period, True, (HOLE + 1.5) * period)
    # The pause between packets is the step within which the typical sample's time passes.
    ordinary = np.sort(steps[steps <= 3 * np.percentile(steps[steps > 0], 98, method="lower")])
    pause = float(ordinary[np.searchsorted(np.cumsum(ordinary), ordinary.sum() / 2)])
    longest = 2 * pause + HOLE * float(ordinary.mean())
    ends = np.flatnonzero(steps > pause / 2) + 1
    steps = steps[ends[0] : ends[-1]] if packets and len(ends) > 2 else steps  # whole packets
    return Clock(float(steps[steps <= longest].mean()), False, longest)


def newest_first(ticks: Array) -> bool:
    steps = np.diff(ticks[:1000])
    return bool(np.count_nonzero(steps < 0) > 2 + 4 * np.count_nonzero(steps > 0))


def same_rate(first: float, second: float) -> bool:
    return abs(first / second - 1) <= SAME_RATE
