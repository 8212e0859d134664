"""From timestamps to the order of the samples, those that are lost, and their rate.

Files and live sources both come through here. Every choice depends on the rows up to a fixed count and on no later
ones, so the result is the same for a whole file and for any chunks:

1. Rows wait until they show their clock (`ClockSearch`).
2. Each block of rows after that is checked against the clock (`BlockCheck`). If one does not fit, the next rows wait.
3. The clock is measured again on the next 128, 512 and 2,048 rows, which tell it better (`Remeasurement`).
"""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.clock import GAP, Clock
from tsedge.signal.clock_checks import BlockCheck, Remeasurement
from tsedge.signal.clock_search import ClockSearch, Finding
from tsedge.signal.dates import Unwrapper
from tsedge.signal.ordering import Sorter
from tsedge.signal.rates import rate_ratio
from tsedge.signal.stamped import Stamped
from tsedge.signal.time_units import TimeColumn, guess

_SAME_RATIO = 0.01  # the share by which a better measurement must differ to change the resampling


@dataclass(frozen=True)
class Stretch:
    """Rows in the order of time."""

    rows: Stamped
    lost: Array | None  # the samples lost before each row, up to GAP; None if there are none
    ratio: float | None  # the samples that come for each one at the expected rate; None if that is as before


@dataclass(frozen=True)
class _Checks:
    blocks: BlockCheck
    remeasurement: Remeasurement


class Timeline:
    """The timestamps of one sensor. `expected` has the rate that its samples are to be brought to."""

    def __init__(self, column: TimeColumn, reading: ReadOptions, expected: Inputs) -> None:
        self.column = column
        self.rate: float | None = None  # Hz, as measured
        self.changes = 0  # how often the rate has changed
        self.sorter = Sorter(len(expected.channels))
        self._given_rate = reading.rate
        self._expected_rate = expected.rate
        self._unwrapper = Unwrapper(column.form)
        self._arrived = 0  # rows

        self._search = ClockSearch(column, reading, expected)
        self._checks: _Checks | None = None  # None while rows go to the search
        self._clock: Clock | None = None
        self._ratio: float | None = None

        # What the next stretch takes over from the past.
        self._last_two_ticks: Array | None = None  # None at the start, and after `finish`
        self._ratio_is_new = False
        self._rate_has_changed = False

    @property
    def waiting(self) -> bool:
        """Whether any further row may bring out earlier ones."""
        return self._checks is None or self.sorter.waiting

    @property
    def reordered(self) -> bool:
        """Whether any row has been moved or dropped."""
        return bool(self.sorter.moved or self.sorter.repeats)

    def guessed_rate(self) -> float | None:
        """Where nothing tells the unit of the stamps, the rate in the likeliest one."""
        if self._clock is None:
            return None
        guessed = guess(self.column, self._clock.period, self._arrived)
        return guessed.rate if guessed else None

    def push(self, values: Array, ticks: Array) -> list[Stretch]:
        """Raises where the stamps are in an unknown unit or too far from the expected rate, and then starts over."""
        count = len(ticks)
        numbers = np.arange(self._arrived, self._arrived + count)
        self._arrived += count
        rows = Stamped(values, self._unwrapper.unwrap(ticks), numbers)

        stretches: list[Stretch] = []
        taken = 0
        while taken < count:
            rest = rows[taken:] if taken else rows
            if self._checks is None:
                length, released = self._search_clock(rest)
            elif self._clock is None:  # the stamps stand still, and tell nothing
                return stretches + self._stretches_of(rest)
            else:
                length, released = self._follow_clock(rest, self._clock, self._checks)
            taken += length
            stretches += released
        return stretches

    def finish(self) -> list[Stretch]:
        """All rows that still wait. What follows counts as after a gap."""
        stretches = self._adopt(self._search.finish()) if self._search.held else []
        stretches += self._stretches_of(self.sorter.finish())
        self._last_two_ticks = None
        return stretches

    def _search_clock(self, rows: Stamped) -> tuple[int, list[Stretch]]:
        """Take rows up to the search's next look. Returns how many those are, and what they release."""
        rows = rows[: self._search.wanted]
        finding = self._search.add(rows)
        released = self._adopt(finding) if finding else []
        return len(rows), released

    def _follow_clock(self, rows: Stamped, clock: Clock, checks: _Checks) -> tuple[int, list[Stretch]]:
        """Take rows up to where the clock may change. Returns how many those are, and what they release."""
        remeasuring = not checks.remeasurement.done
        if remeasuring:
            rows = rows[: checks.remeasurement.wanted]
        misfit_end = checks.blocks.first_misfit_end(rows.ticks, clock)
        if misfit_end is not None:
            rows = rows[:misfit_end]
        released = self._stretches_of(self.sorter.push(rows, clock))

        if misfit_end is not None:
            self._checks = None
        elif remeasuring:
            better_clock = checks.remeasurement.add(rows)
            if better_clock:
                self._set_clock(better_clock)
        return len(rows), released

    def _adopt(self, finding: Finding) -> list[Stretch]:
        """Go by the clock that the search found, and release the rows that waited for it."""
        stretches = []
        if self._clock is None:
            self._set_clock(finding.clock)
        elif finding.clock and finding.conclusive:  # a few rows at the end stay with the clock before them
            difference = abs(finding.clock.period / self._clock.period - 1)
            if difference > finding.clock.tolerance(len(finding.rows)):
                stretches += self._stretches_of(self.sorter.finish())
                self.changes += 1
                self._rate_has_changed = True
            self._set_clock(finding.clock)

        # If the input broke off early, the search goes on: what follows may show more.
        if finding.conclusive:
            self._checks = _Checks(BlockCheck(finding), Remeasurement(finding))
        rows = self.sorter.push(finding.rows, self._clock) if self._clock else finding.rows
        return stretches + self._stretches_of(rows)

    def _set_clock(self, clock: Clock | None) -> None:
        """Go by this clock from the next row on."""
        scale = self._search.scale
        rate = 1 / (clock.period * scale) if clock and scale else self._given_rate
        ratio = rate_ratio(rate, self._expected_rate)
        if self._ratio is None or abs(ratio / self._ratio - 1) > _SAME_RATIO:
            self._ratio = ratio
            self._ratio_is_new = True
        self.rate = rate
        self._clock = clock

    def _stretches_of(self, rows: Stamped) -> list[Stretch]:
        """One stretch for rows that are in order, or none if there are no rows."""
        if not len(rows):
            return []
        lost = self._lost_before(rows.ticks, self._clock) if self._clock else None
        # The rows before a change of rate went by the wrong one, so a gap keeps them out of all further windows.
        if self._rate_has_changed:
            if lost is None:
                lost = np.zeros(len(rows), np.int8)
            lost[0] = GAP
        new_ratio = self._ratio if self._ratio_is_new else None
        self._ratio_is_new = False
        self._rate_has_changed = False
        return [Stretch(rows, lost, new_ratio)]

    def _lost_before(self, ticks: Array, clock: Clock) -> Array | None:
        previous = self._last_two_ticks
        if previous is None:  # as if two samples had come on time
            previous = np.array([ticks[0] - 2 * clock.period, ticks[0] - clock.period])
        ticks = np.concatenate([previous, ticks])
        self._last_two_ticks = ticks[-2:]
        return clock.lost(ticks)
