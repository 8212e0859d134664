"""Sorts rows that arrive slightly out of order, and drops those that arrive twice."""

import numpy as np

from tsedge.arrays import Array
from tsedge.signal.clock import MAX_HOLE, Clock
from tsedge.signal.stamped import Stamped

_HISTORY_ROWS = 64  # by which a row may come late, or after which it may come again
_MIN_WAIT_ROWS = MAX_HOLE  # for which a row that follows a skipped stamp waits
_WAIT_ROWS_PER_SKIPPED = 2  # a message that overtakes another is about as long as what it skips, and both must come
_NO_DEADLINE = -1  # of a row that waits for nothing


class Sorter:
    """Rows that are on time pass at once. One that follows a skipped stamp waits a few rows for what is missing.

    Such a row has a deadline: the number of the last arrival that may still be put before it.
    An unsteady clock seems to skip all the time, so its rows wait only once one has come out of order.
    The result does not depend on the chunks in which rows arrive.
    """

    def __init__(self, channels: int) -> None:
        self.moved = 0  # rows that were put before an earlier arrival
        self.repeats = 0  # rows that were dropped

        # The last rows that were released, then those that wait. The two arrays have an entry for each of the rows.
        self._rows = Stamped.empty(channels)
        self._deadlines = np.empty(0, np.int64)
        self._is_repeat = np.empty(0, bool)
        self._released = 0  # how many of the kept rows were released

        self._last_arrived_tick: float | None = None
        self._seen_disorder = False

    @property
    def waiting(self) -> bool:
        return self._released < len(self._rows)

    def push(self, new: Stamped, clock: Clock) -> Stamped:
        """Take at least one row, and return the rows whose place is settled."""
        first_new = len(self._rows)
        self._append(new, clock)
        self._sort_from(max(first_new, 1), clock)
        next_arrival = int(new.numbers[-1]) + 1
        return self._release(self._first_waiting(next_arrival, clock))

    def finish(self) -> Stamped:
        """The rows that still wait."""
        return self._release(len(self._rows))

    def _append(self, new: Stamped, clock: Clock) -> None:
        previous_tick = new.ticks[0] if self._last_arrived_tick is None else self._last_arrived_tick
        steps = new.ticks - np.concatenate([[previous_tick], new.ticks[:-1]])
        self._last_arrived_tick = float(new.ticks[-1])

        deadlines = np.full(len(steps), _NO_DEADLINE)
        after_skip = self._rows_after_a_skip(steps, clock)
        if len(after_skip):
            skipped = np.minimum(steps[after_skip] / clock.period, _HISTORY_ROWS)
            wait = _MIN_WAIT_ROWS + (_WAIT_ROWS_PER_SKIPPED * skipped).astype(int)
            deadlines[after_skip] = new.numbers[after_skip] + wait

        self._rows = Stamped.joined(self._rows, new)
        self._deadlines = np.concatenate([self._deadlines, deadlines])
        self._is_repeat = np.concatenate([self._is_repeat, np.zeros(len(steps), bool)])

    def _rows_after_a_skip(self, steps: Array, clock: Clock) -> Array:
        """Which of the new rows, with these steps before them, have to wait."""
        late = np.flatnonzero(steps > clock.late_step)
        if clock.steady or self._seen_disorder:
            return late
        out_of_order = np.flatnonzero((steps < 0) & (steps > -_HISTORY_ROWS * clock.period))
        if not len(out_of_order):
            return np.empty(0, np.intp)
        self._seen_disorder = True
        after_disorder: Array = late[late > out_of_order[0]]
        return after_disorder

    def _sort_from(self, start: int, clock: Clock) -> None:
        """Place each row from `start` on whose stamp is behind that of the row before it."""
        ticks = self._rows.ticks
        is_behind = np.less if clock.shares_stamps else np.less_equal
        suspects = start + np.flatnonzero(is_behind(ticks[start:], ticks[start - 1 : -1]))
        row = start
        for suspect in suspects.tolist():
            row = max(row, suspect)
            # Placing a row can leave the next one behind its new neighbour.
            while row < len(ticks) and is_behind(ticks[row], ticks[row - 1]):
                self._place(row, clock)
                row += 1

    def _place(self, row: int, clock: Clock) -> None:
        """Drop a row that came before, or move it to the stamps that were skipped, or else leave it."""
        ticks = self._rows.ticks
        oldest = max(0, row - _HISTORY_ROWS)
        if self._came_before(row, oldest):
            self._mark_as_repeat(row)
            return
        not_later = np.flatnonzero(ticks[oldest:row] <= ticks[row])
        if not len(not_later):  # the clock has jumped back
            return
        place = oldest + int(not_later[-1]) + 1
        came_in_time = self._rows.numbers[row] <= self._deadlines[place]
        if place < row and came_in_time and self._has_room_before(place, clock):
            self._move(row, place)

    def _came_before(self, row: int, oldest: int) -> bool:
        """Whether a row from `oldest` on has the same stamp and the same values."""
        ticks = self._rows.ticks
        values = self._rows.values
        same_stamp = oldest + np.flatnonzero(ticks[oldest:row] == ticks[row])
        return any(np.array_equal(values[other], values[row], equal_nan=True) for other in same_stamp)

    def _mark_as_repeat(self, row: int) -> None:
        """Until it is left out on release, a repeat keeps its place as a copy of the row before it."""
        self._rows.values[row] = self._rows.values[row - 1]
        self._rows.ticks[row] = self._rows.ticks[row - 1]
        self._deadlines[row] = _NO_DEADLINE
        self._is_repeat[row] = True
        self.repeats += 1

    def _has_room_before(self, row: int, clock: Clock) -> bool:
        """Whether a sample can still be missing between this row and the one before it."""
        ticks = self._rows.ticks
        return clock.shares_stamps or bool(ticks[row] - ticks[row - 1] > clock.late_step)

    def _move(self, row: int, place: int) -> None:
        """Put a row back at an earlier place. It then waits as long as the row that it displaces."""
        self._deadlines[row] = self._deadlines[place]
        for column in (self._rows.values, self._rows.ticks, self._rows.numbers, self._deadlines, self._is_repeat):
            column[place : row + 1] = np.roll(column[place : row + 1], 1, axis=0)
        self.moved += 1

    def _first_waiting(self, next_arrival: int, clock: Clock) -> int:
        """The first row before which the next arrival may still be put."""
        for row in np.flatnonzero(self._deadlines >= next_arrival).tolist():
            if row > 0 and self._has_room_before(row, clock):
                return int(row)
        return len(self._rows)

    def _release(self, stop: int) -> Stamped:
        """The rows before `stop` that were not released yet, less the repeats."""
        rows = self._rows[self._released : stop]
        is_repeat = self._is_repeat[self._released : stop]
        self._deadlines[:stop] = _NO_DEADLINE

        forgotten = max(0, stop - _HISTORY_ROWS)
        self._rows = self._rows[forgotten:]
        self._deadlines = self._deadlines[forgotten:]
        self._is_repeat = self._is_repeat[forgotten:]
        self._released = stop - forgotten
        return rows[~is_repeat] if is_repeat.any() else rows
