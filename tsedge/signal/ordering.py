"""Sorts rows that arrive slightly out of order, and drops those that arrive twice."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.signal.timing import HOLE, Clock

REACH = 64  # rows by which one may come late, or after which it may come again
_NEVER = -1  # the deadline of a row that waits for nothing


@dataclass(frozen=True)
class Stamped:
    """Samples with their timestamps."""

    values: Array
    ticks: Array
    numbers: Array  # each one's place in the order of arrival, from 0

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, chosen: slice | Array) -> "Stamped":
        return Stamped(self.values[chosen], self.ticks[chosen], self.numbers[chosen])

    @staticmethod
    def joined(*parts: "Stamped") -> "Stamped":
        """A copy."""
        return Stamped(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.ticks for part in parts]),
            np.concatenate([part.numbers for part in parts]),
        )


class Sorter:
    """Rows that are on time pass at once. One that follows a skipped stamp waits a few rows for what is missing.

    An unsteady clock seems to skip all the time, so its rows wait only once one has come out of order.
    The result does not depend on the chunks in which rows arrive.
    """

    def __init__(self, empty: Stamped) -> None:
        self.moved = 0
        self.repeats = 0
        # The last rows that were given out, then those that wait. A repeat keeps its place, as a copy of its neighbour.
        self._rows = empty
        self._deadlines = np.empty(0, np.int64)  # the last arrival that may still be put before each row
        self._is_repeat = np.empty(0, bool)
        self._given = 0  # how many of those rows were given out
        self._last_tick: float | None = None  # in the order of arrival
        self._seen_disorder = False

    @property
    def waiting(self) -> bool:
        return self._given < len(self._rows)

    def push(self, new: Stamped, clock: Clock) -> Stamped:
        """The rows whose place is settled."""
        first = len(self._rows)
        before = new.ticks[0] if self._last_tick is None else self._last_tick
        steps = new.ticks - np.concatenate([[before], new.ticks[:-1]])
        self._last_tick = float(new.ticks[-1])
        self._rows = Stamped.joined(self._rows, new)
        self._deadlines = np.concatenate([self._deadlines, self._new_deadlines(new.numbers, steps, clock)])
        self._is_repeat = np.concatenate([self._is_repeat, np.zeros(len(new), bool)])

        ticks = self._rows.ticks
        start = max(first, 1)
        behind = np.less if clock.shares_stamps else np.less_equal
        placed = start
        for at in (start + np.flatnonzero(behind(ticks[start:], ticks[start - 1 : -1]))).tolist():
            # Placing a row can leave the next one behind its new neighbour.
            at = max(at, placed)
            while at < len(ticks) and behind(ticks[at], ticks[at - 1]):
                self._place(at, clock)
                placed = at = at + 1
        return self._give(self._first_waiting(int(new.numbers[-1]) + 1, clock))

    def finish(self) -> Stamped:
        """The rows that still wait."""
        return self._give(len(self._rows))

    def _new_deadlines(self, numbers: Array, steps: Array, clock: Clock) -> Array:
        deadlines = np.full(len(steps), _NEVER)
        skips = np.flatnonzero(steps > clock.late)
        if not clock.steady and not self._seen_disorder:
            backwards = np.flatnonzero((steps < 0) & (steps > -REACH * clock.period))
            self._seen_disorder = len(backwards) > 0
            skips = skips[skips > backwards[0]] if self._seen_disorder else skips[:0]
        if len(skips):  # a message that overtakes another is about as long as what it skips, and both must come
            skipped = np.minimum(steps[skips] / clock.period, REACH)
            deadlines[skips] = numbers[skips] + HOLE + (2 * skipped).astype(int)
        return deadlines

    def _place(self, at: int, clock: Clock) -> None:
        """Drop a row that is behind its neighbour, or move it to the stamps that were skipped, or else leave it."""
        rows, oldest = self._rows, max(0, at - REACH)
        tick, earlier = rows.ticks[at], rows.ticks[oldest:at]
        twins = oldest + np.flatnonzero(earlier == tick)
        if any(np.array_equal(rows.values[twin], rows.values[at], equal_nan=True) for twin in twins):
            rows.values[at], rows.ticks[at] = rows.values[at - 1], rows.ticks[at - 1]
            self._is_repeat[at], self._deadlines[at] = True, _NEVER
            self.repeats += 1
            return
        not_later = np.flatnonzero(earlier <= tick)
        place = oldest + int(not_later[-1]) + 1 if len(not_later) else at
        if place == at or self._deadlines[place] < rows.numbers[at]:
            return
        if rows.ticks[place] - rows.ticks[place - 1] > clock.late or clock.shares_stamps:
            self._deadlines[at] = self._deadlines[place]
            for column in (rows.values, rows.ticks, rows.numbers, self._deadlines, self._is_repeat):
                column[place : at + 1] = np.roll(column[place : at + 1], 1, axis=0)
            self.moved += 1

    def _first_waiting(self, next_arrival: int, clock: Clock) -> int:
        """The first row before which the next arrival may still be put."""
        ticks = self._rows.ticks
        for at in np.flatnonzero(self._deadlines >= next_arrival).tolist():
            if at and (ticks[at] - ticks[at - 1] > clock.late or clock.shares_stamps):
                return int(at)
        return len(ticks)

    def _give(self, stop: int) -> Stamped:
        given = self._rows[self._given : stop]
        is_repeat = self._is_repeat[self._given : stop]
        self._deadlines[:stop] = _NEVER
        forgotten = max(0, stop - REACH)
        self._rows, self._given = self._rows[forgotten:], stop - forgotten
        self._deadlines, self._is_repeat = self._deadlines[forgotten:], self._is_repeat[forgotten:]
        return given[~is_repeat] if is_repeat.any() else given
