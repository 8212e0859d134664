"""From timestamps to the order of the samples, those that are lost, and their rate.

Files and live sources both come through here. Every choice depends on the rows up to a fixed count and on no later
ones, so the result is the same for a whole file and for any chunks:

1. Rows wait until they show their clock.
2. Each block of rows after that is checked against the clock. If one does not fit, the next rows wait again.
3. The clock is measured again on the next 128, 512 and 2,048 rows, which tell it better.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal import dates
from tsedge.signal.ordering import Sorter, Stamped
from tsedge.signal.resample import rate_ratio
from tsedge.signal.time_units import TimeColumn, UnknownUnit, guess, known_scale
from tsedge.signal.timing import HOLE, Clock, measure, newest_first, same_rate, tidied, usual_clock

log = logging.getLogger(__name__)

_BLOCK = 32  # rows that show a clock if all are on time, and that a steady clock is checked on
_IRREGULAR_BLOCK = 64  # rows that show any other clock, at least
_PACKETS = 8  # that show an unsteady clock, at least
_SHORTEST_SPAN = 0.25  # seconds that the rows must cover where no rate is expected
_UNIT_PATIENCE = 512  # rows after which stamps in an unknown unit are refused
_PATIENCE = 8192  # rows after which any clock is taken as it seems,
_PATIENCE_SECONDS = 16  # unless they last less than this at the expected rate
_SAME_RATIO = 0.01  # the share by which a better measurement must differ to change the resampling
_REMEASURED = (128, 512, 2048)  # rows


@dataclass(frozen=True)
class Stretch:
    """Rows in the order of time."""

    rows: Stamped
    lost: Array | None  # samples before each row; more than HOLE for a gap
    ratio: float | None  # where it changes: the samples that come for each one at the expected rate


class Timeline:
    """The timestamps of one sensor. `expected` has the rate that its samples are to be brought to."""

    def __init__(self, column: TimeColumn, reading: ReadOptions, expected: Inputs) -> None:
        self.column = column
        self.rate: float | None = None  # Hz, as measured
        self.changes = 0  # of the rate
        self._reading, self._expected = reading, expected
        self._scale = column.scale
        self._cycle = dates.cycle(column.form)
        self._last_tick: float | None = None
        self._arrived = 0

        self._clock: Clock | None = None
        self._ratio: float | None = None
        self._new_ratio: float | None = None  # for the next stretch
        self._changed = False  # whether the next stretch is the first after a change of rate
        self._held: list[Stamped] | None = []  # rows that wait for a clock; None while there is one
        self._held_count = 0
        self._needed = _BLOCK  # held rows at which the clock is next looked for
        self._block = _BLOCK
        self._unchecked = np.empty(0)  # the stamps since the last block, after the one before them
        self._remeasures: list[int] = []  # the rows that each of the measurements still to come takes
        self._unmeasured: list[Stamped] = []  # the rows so far for the next one

        self._empty = Stamped(np.empty((0, len(expected.channels)), np.float32), np.empty(0), np.empty(0, np.int64))
        self.sorter = Sorter(self._empty)
        self._two_before = np.empty(0)  # the stamps of the last two rows that were given out

    @property
    def waiting(self) -> bool:
        """Whether any further row may bring out earlier ones."""
        return self._held is not None or self.sorter.waiting

    @property
    def reordered(self) -> bool:
        """Whether any row has been moved or dropped."""
        return bool(self.sorter.moved or self.sorter.repeats)

    def guessed_rate(self) -> float | None:
        """Where nothing tells the unit of the stamps, the rate in the likeliest one."""
        guessed = guess(self.column, self._clock.period, self._arrived) if self._clock else None
        return guessed.rate if guessed else None

    def push(self, values: Array, ticks: Array) -> list[Stretch]:
        """Raises where the stamps are in an unknown unit or too far from the expected rate, and then starts over."""
        numbers = np.arange(self._arrived, self._arrived + len(ticks))
        self._arrived += len(ticks)
        return list(self._take(Stamped(values, self._unwrapped(ticks), numbers), final=False))

    def finish(self) -> list[Stretch]:
        """All rows that still wait. What follows counts as after a gap."""
        stretches = [*self._take(self._empty, final=True), *self._give(self.sorter.finish())]
        self._two_before = np.empty(0)
        return stretches

    def _unwrapped(self, ticks: Array) -> Array:
        """Times without a date go on past midnight, and those without an hour past the hour."""
        if not self._cycle or not len(ticks):
            return ticks
        steps = np.diff(ticks, prepend=ticks[0] if self._last_tick is None else self._last_tick)
        unwrapped: Array = ticks - self._cycle * np.cumsum(np.rint(steps / self._cycle))
        self._last_tick = float(unwrapped[-1])
        return unwrapped

    def _take(self, rows: Stamped, final: bool) -> Iterator[Stretch]:
        while len(rows) or (final and self._held):
            if self._held is not None:
                missing = self._needed - self._held_count
                self._held.append(Stamped.joined(rows[:missing]))
                self._held_count += len(self._held[-1])
                rows = rows[missing:]
                if self._held_count == self._needed or final:
                    yield from self._look_for_clock(Stamped.joined(*self._held), final)
            elif self._clock is None:  # the stamps stand still
                yield from self._give(rows)
                return
            else:
                taken, stretches = self._follow(rows, self._clock)
                yield from stretches
                rows = rows[taken:]

    def _look_for_clock(self, held: Stamped, final: bool) -> Iterator[Stretch]:
        ticks = tidied(held.ticks, held.values)
        clock = measure(ticks)
        out_of_patience = len(held) >= max(_PATIENCE, _PATIENCE_SECONDS * (self._expected.rate or 0))
        self._held, self._held_count, self._needed = [], 0, _BLOCK  # so that an error starts over
        if newest_first(held.ticks):
            raise TsedgeError("has its newest samples first; `tsedge predict` reads such a file")
        scale, clear = self._scale, False
        if clock:
            try:
                scale = scale or known_scale(self.column, ticks, clock.period, self._reading, self._expected)
                clear = self._is_clear(clock, ticks, scale)
            except UnknownUnit:
                if final or len(held) >= _UNIT_PATIENCE:
                    raise
        if not (clear or final or out_of_patience):
            self._held, self._held_count, self._needed = [held], len(held), 2 * len(held)
            return
        self._scale = scale
        if self._clock is None or (clock and (clear or out_of_patience)):  # a short rest stays with the old clock
            yield from self._set_clock(clock, len(held))
        self._held = None
        self._block = _BLOCK if clock and clock.steady else max(len(held), _IRREGULAR_BLOCK)
        self._unchecked = held.ticks[-1:]
        self._remeasures, self._unmeasured = [count for count in _REMEASURED if count > len(held)], []
        yield from self._give(self.sorter.push(held, self._clock) if self._clock else held)
        if not (clear or out_of_patience):  # the input broke off early, and what follows may show more
            self._held = []

    def _is_clear(self, clock: Clock, ticks: Array, scale: float | None) -> bool:
        """Whether these stamps are enough to rely on their clock."""
        span = len(ticks) * clock.period
        rate = self._expected.rate
        # A backlog that is stamped as it arrives looks like a fast clock, but takes next to no time.
        if scale and span * scale < (0.9 * _BLOCK / rate if rate else _SHORTEST_SPAN):
            return False
        if clock.steady and clock.ordinary(np.diff(ticks)).all():
            return True
        return len(ticks) > 0.75 * _IRREGULAR_BLOCK and span >= _PACKETS * clock.pause

    def _set_clock(self, clock: Clock | None, count: int) -> Iterator[Stretch]:
        """Go by a clock that was found on `count` rows. If the rate has changed, a gap comes first."""
        if clock and self._clock and abs(clock.period / self._clock.period - 1) > clock.tolerance(count):
            yield from self._give(self.sorter.finish())
            self.changes += 1
            self._changed = True
        self._refine(clock)

    def _refine(self, clock: Clock | None) -> None:
        """Go by this clock from the next row on."""
        rate = 1 / (clock.period * self._scale) if clock and self._scale else self._reading.rate
        ratio = rate_ratio(rate, self._expected.rate)
        if self._ratio is None or abs(ratio / self._ratio - 1) > _SAME_RATIO:
            self._ratio = self._new_ratio = ratio
        self.rate, self._clock = rate, clock

    def _follow(self, rows: Stamped, clock: Clock) -> tuple[int, list[Stretch]]:
        """Take rows up to the next point at which the clock may change. Returns how many those are."""
        missing = self._remeasures[0] - sum(map(len, self._unmeasured)) if self._remeasures else None
        rows = rows[:missing]
        misfit_end = self._check_blocks(rows.ticks, clock)
        rows = rows[:misfit_end]
        stretches = list(self._give(self.sorter.push(rows, clock)))
        if misfit_end is not None:
            self._held = []
        elif self._remeasures:
            self._unmeasured = [Stamped.joined(*self._unmeasured, rows)]
            if len(rows) == missing:
                measured, self._remeasures = self._unmeasured.pop(), self._remeasures[1:]
                self._refine(usual_clock(tidied(measured.ticks, measured.values)) or clock)
        return len(rows), stretches

    def _check_blocks(self, ticks: Array, clock: Clock) -> int | None:
        """How many of these stamps there are up to the end of the first block that does not fit the clock."""
        earlier = len(self._unchecked) - 1
        ticks = np.concatenate([self._unchecked, ticks])
        end = (len(ticks) - 1) // self._block * self._block
        self._unchecked = ticks[end:]
        if not end:
            return None
        steps = (ticks[1 : end + 1] - ticks[:end]).reshape(-1, self._block)
        ordinary = clock.ordinary(steps)
        counts, spans = ordinary.sum(axis=1), (steps * ordinary).sum(axis=1)
        off_rate = np.abs(spans - counts * clock.period) > clock.tolerance(self._block) * counts * clock.period
        misfits = np.flatnonzero((2 * counts < self._block) | off_rate)
        return (int(misfits[0]) + 1) * self._block - earlier if len(misfits) else None

    def _give(self, rows: Stamped) -> Iterator[Stretch]:
        if not len(rows):
            return
        lost = None
        if self._clock:
            before = self._two_before if len(self._two_before) else rows.ticks[0] - self._clock.period * np.r_[2, 1]
            ticks = np.concatenate([before, rows.ticks])
            lost, self._two_before = self._clock.lost(ticks), ticks[-2:]
        if self._changed:  # the rows of the last block went by the wrong rate, and no further window shall hold them
            lost = np.zeros(len(rows), np.int8) if lost is None else lost
            lost[0] = HOLE + 1
        stretch = Stretch(rows, lost, self._new_ratio)
        self._new_ratio, self._changed = None, False
        yield stretch


def report_rate(name: str, timeline: Timeline | None, given: float | None, model: float | None) -> None:
    """Say how samples are brought to the model's rate, or what is assumed where one side has none."""
    rate = (timeline.rate if timeline else None) or given
    if model is None:
        if rate := rate or (timeline.guessed_rate() if timeline else None):
            log.warning(
                "%s comes at %.4g Hz, and the model does not know its rate, so the training data is assumed to have "
                "had the same. If it had another, the labels are wrong: train again with --rate",
                name,
                rate,
            )
    elif rate is None:
        log.info("%s shows no rate, so it is assumed to be at the model's %g Hz; if not, give --rate", name, model)
    elif not same_rate(rate, model):
        log.info("%s: resampling from %.4g Hz to the model's %g Hz", name, rate, model)
