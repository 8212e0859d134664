"""Holds a stream's rows back until their timestamps show a clock that can be relied on."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.clock import Clock, measure, newest_first, ticks_to_measure
from tsedge.signal.stamped import Stamped
from tsedge.signal.time_units import TimeColumn, UnknownUnit, known_scale

STEADY_ROWS = 32  # that show a clock if all are on time
UNSTEADY_ROWS = 64  # that show any other clock, at least

_MIN_DISTINCT_SHARE = 0.75  # of UNSTEADY_ROWS, that must be left without the rows that came twice
_MIN_PACKETS = 8  # that show an unsteady clock
_MIN_SPAN_SHARE = 0.9  # of the time that STEADY_ROWS take at the expected rate, which the rows must cover
_MIN_SPAN_SECONDS = 0.25  # that the rows must cover where no rate is expected
_UNKNOWN_UNIT_ROWS = 512  # after which stamps in an unknown unit are refused
_GIVE_UP_ROWS = 8192  # a clock is taken as it seems after this many rows, if they also last _GIVE_UP_SECONDS
_GIVE_UP_SECONDS = 16  # at the expected rate; fewer rows may still be a backlog


@dataclass(frozen=True)
class Finding:
    """The end of a search."""

    rows: Stamped  # all that were held back
    clock: Clock | None  # None if the stamps stand still
    conclusive: bool  # False if the input broke off before the rows showed enough


class ClockSearch:
    """Looks at the first 32 rows, then at 64, and so on. After a finding or an error, it starts over."""

    def __init__(self, column: TimeColumn, reading: ReadOptions, expected: Inputs) -> None:
        self.scale = column.scale  # seconds per tick; once a finding has settled that, it stays
        self.held = 0  # rows
        self._column = column
        self._reading = reading
        self._expected = expected
        self._parts: list[Stamped] = []
        self._next_look = STEADY_ROWS

    @property
    def wanted(self) -> int:
        """Rows until the next look at the stamps."""
        return self._next_look - self.held

    def add(self, rows: Stamped) -> Finding | None:
        """Take up to `wanted` rows."""
        self._parts.append(rows.copy())  # the caller may use its arrays again
        self.held += len(rows)
        if self.wanted:
            return None

        held = self._take_held()
        try:
            finding, scale = self._examine(held)
        except UnknownUnit:
            if len(held) >= _UNKNOWN_UNIT_ROWS:
                raise
        else:
            if finding.conclusive:
                self.scale = scale
                return finding
        self._parts = [held]
        self.held = len(held)
        self._next_look = 2 * len(held)
        return None

    def finish(self) -> Finding:
        """What the held rows show, however few they are. There must be some."""
        finding, self.scale = self._examine(self._take_held())
        return finding

    def _take_held(self) -> Stamped:
        held = Stamped.joined(*self._parts)
        self._parts = []
        self.held = 0
        self._next_look = STEADY_ROWS
        return held

    def _examine(self, rows: Stamped) -> tuple[Finding, float | None]:
        """What these rows show, and the scale that goes with it."""
        if newest_first(rows.ticks):
            raise TsedgeError("has its newest samples first; `tsedge predict` reads such a file")
        gives_up = len(rows) >= max(_GIVE_UP_ROWS, _GIVE_UP_SECONDS * (self._expected.rate or 0))
        ticks = ticks_to_measure(rows.ticks, rows.values)
        clock = measure(ticks)
        if clock is None:
            return Finding(rows, clock=None, conclusive=gives_up), self.scale
        scale = self.scale or known_scale(self._column, ticks, clock.period, self._reading, self._expected)
        conclusive = gives_up or self._is_reliable(clock, ticks, scale)
        return Finding(rows, clock=clock, conclusive=conclusive), scale

    def _is_reliable(self, clock: Clock, ticks: Array, scale: float | None) -> bool:
        """Whether these stamps are enough to rely on their clock."""
        span = len(ticks) * clock.period
        # A backlog that is stamped as it arrives looks like a fast clock, but takes next to no time.
        rate = self._expected.rate
        min_seconds = _MIN_SPAN_SHARE * STEADY_ROWS / rate if rate else _MIN_SPAN_SECONDS
        if scale and span * scale < min_seconds:
            return False
        if clock.steady and clock.is_ordinary(np.diff(ticks)).all():
            return True
        has_enough_rows = len(ticks) > _MIN_DISTINCT_SHARE * UNSTEADY_ROWS
        has_enough_packets = span >= _MIN_PACKETS * clock.packet_period
        return has_enough_rows and has_enough_packets
