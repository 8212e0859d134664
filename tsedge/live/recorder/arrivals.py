"""What the times at which samples arrive say of a sensor without timestamps: its rate, and its gaps."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array

# Measuring a rate.
_SETTLING_SECONDS = 0.1  # at the start, in which a backlog comes at once
_ENOUGH_SECONDS = 3.0
_ENOUGH_PACKETS = 8  # a measurement also lasts this many of its longest pause
_MIN_SECONDS = 0.5  # for a recording that ends earlier
_MIN_ARRIVALS = 3
_MIN_WAITING_SHARE = 0.5  # of the time; a recorder that waits less is being sent a file

# Finding gaps.
_MIN_GAP_SECONDS = 0.5  # shorter silences are ordinary for a network or a busy machine
_GAP_FACTOR = 3  # times the longest earlier pause, where the rate is not known yet
_CREDIT_SHARE = 0.9  # of the time that samples cover; it is under 1 so that a fast sensor saves up no long silence


@dataclass(frozen=True)
class Arrival:
    time: float  # seconds, on a monotonic clock
    waited: float  # seconds that the recorder has spent waiting for its source so far


class RateMeter:
    """Keeps a file's first samples while it measures their ticks against the clock."""

    def __init__(self) -> None:
        self.values: list[Array] = []
        self.ticks: list[Array] = []
        self._arrivals: list[Arrival] = []
        self._longest_pause = 0.0

    def add(self, values: Array, ticks: Array, arrival: Arrival) -> None:
        if self._arrivals:
            self._longest_pause = max(self._longest_pause, arrival.time - self._arrivals[-1].time)
        self.values.append(values)
        self.ticks.append(ticks)
        self._arrivals.append(arrival)

    @property
    def has_enough(self) -> bool:
        return self._seconds() >= max(_ENOUGH_SECONDS, _ENOUGH_PACKETS * self._longest_pause)

    def scale(self) -> float | None:
        """The seconds in a tick. None if there are too few arrivals, or if they did not come at a sensor's pace."""
        first = self._arrivals[0]
        seconds = self._seconds()
        if seconds < _MIN_SECONDS or self._arrivals[-1].waited - first.waited < _MIN_WAITING_SHARE * seconds:
            return None
        times = np.array([arrival.time - first.time for arrival in self._arrivals])
        last_ticks = np.array([ticks[-1] - self.ticks[0][0] for ticks in self.ticks])
        settled = times > _SETTLING_SECONDS
        if len(set(times[settled])) < _MIN_ARRIVALS:
            return None
        ticks_per_second = np.polyfit(times[settled], last_ticks[settled], deg=1)[0]
        return float(1 / ticks_per_second) if ticks_per_second > 0 else None

    def _seconds(self) -> float:
        return self._arrivals[-1].time - self._arrivals[0].time


class GapWatch:
    """Tells a silence in which samples were lost from one between two packets."""

    def __init__(self) -> None:
        self._last_time: float | None = None
        self._longest_pause = 0.0
        self._covered_until = 0.0  # the time up to which the samples so far explain a silence

    def is_gap_before(self, count: int, now: float, period: float | None) -> bool:
        """Call this as each `count` samples arrive. `period` is the seconds from one to the next, if known."""
        if self._last_time is None:  # the first samples have been held back, so their number explains nothing
            self._last_time = now
            return False
        pause = now - self._last_time
        if period:
            # A packet explains the silence before it. One that arrives in pieces explains the silence after it.
            duration = count * period
            is_gap = min(pause - duration, now - self._covered_until) > _MIN_GAP_SECONDS
            self._covered_until = max(self._covered_until, now) + _CREDIT_SHARE * duration
        else:
            is_gap = self._longest_pause > 0 and pause > max(_MIN_GAP_SECONDS, _GAP_FACTOR * self._longest_pause)
        self._longest_pause = max(self._longest_pause, pause)
        self._last_time = now
        return is_gap
