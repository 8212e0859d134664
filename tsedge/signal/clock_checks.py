"""Keeps watch on a clock after it was found: whether the stamps still fit it, and what more rows say of it."""

import numpy as np

from tsedge.arrays import Array
from tsedge.signal.clock import Clock, ticks_to_measure, usual_clock
from tsedge.signal.clock_search import STEADY_ROWS, UNSTEADY_ROWS, Finding
from tsedge.signal.stamped import Stamped

_MIN_ORDINARY_SHARE = 0.5  # of the steps in a block that fits
_REMEASURED_ROWS = (128, 512, 2048)  # that each further measurement takes, one after the other


class BlockCheck:
    """Checks the rows that follow a finding against the clock, in blocks as long as it takes to show such a clock."""

    def __init__(self, finding: Finding) -> None:
        if finding.clock and finding.clock.steady:
            self._block = STEADY_ROWS
        else:
            self._block = max(len(finding.rows), UNSTEADY_ROWS)
        self._ticks = finding.rows.ticks[-1:]  # the last stamp that was checked, then those of the unfinished block

    def first_misfit_end(self, new_ticks: Array, clock: Clock) -> int | None:
        """How many of these stamps there are up to the end of the first block that does not fit. None if all fit."""
        carried_over = len(self._ticks) - 1
        ticks = np.concatenate([self._ticks, new_ticks])
        blocks = (len(ticks) - 1) // self._block
        end = blocks * self._block
        self._ticks = ticks[end:]
        if not blocks:
            return None

        steps = ticks[1 : end + 1] - ticks[:end]
        misfits = np.flatnonzero(self._is_misfit(steps.reshape(blocks, self._block), clock))
        if not len(misfits):
            return None
        return (int(misfits[0]) + 1) * self._block - carried_over

    def _is_misfit(self, steps: Array, clock: Clock) -> Array:
        """For each block of steps, whether few of them are ordinary, or those show another rate."""
        is_ordinary = clock.is_ordinary(steps)
        counts = is_ordinary.sum(axis=1)
        spans = np.where(is_ordinary, steps, 0).sum(axis=1)
        is_irregular = counts < _MIN_ORDINARY_SHARE * self._block
        allowed = clock.tolerance(self._block) * counts * clock.period
        is_off_rate = np.abs(spans - counts * clock.period) > allowed
        is_misfit: Array = is_irregular | is_off_rate
        return is_misfit


class Remeasurement:
    """Measures the clock again on longer and longer runs of the rows that follow a finding."""

    def __init__(self, finding: Finding) -> None:
        self._lengths = [length for length in _REMEASURED_ROWS if length > len(finding.rows)]
        self._parts: list[Stamped] = []
        self._count = 0

    @property
    def done(self) -> bool:
        return not self._lengths

    @property
    def wanted(self) -> int:
        """Rows until the next measurement, while this is not `done`."""
        return self._lengths[0] - self._count

    def add(self, rows: Stamped) -> Clock | None:
        """Take up to `wanted` rows. Returns the clock, if they complete a measurement that shows one."""
        self._parts.append(rows.copy())  # the caller may use its arrays again
        self._count += len(rows)
        if self.wanted:
            return None
        measured = Stamped.joined(*self._parts)
        del self._lengths[0]
        self._parts = []
        self._count = 0
        return usual_clock(ticks_to_measure(measured.ticks, measured.values))
