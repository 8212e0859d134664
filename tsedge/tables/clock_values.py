"""Tells the columns that count time or rows from the channels. A name raises the suspicion, and the values decide."""

import re
from collections.abc import Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge.read_options import is_numbered
from tsedge.signal.time_units import EPOCH_DATES
from tsedge.tables import cells, clock_names
from tsedge.tables.evidence import Column
from tsedge.tables.mixed_sources import names_a_source

_EPOCH_TICKS_PER_SECOND = (1.0, 1e3, 1e6, 1e9)
_TIME_OF_DAY = re.compile(r"\d:\d")
_PROBED_CELLS = 20  # of a column of text

# Counts of steps. The more steps a column has, the less regular they need be to show a clock.
_FEW_STEPS = 4  # with fewer, nothing can be told from their sizes
_SOME_STEPS = 30
_MANY_STEPS = 200
_SHORTEST_CYCLE = 8  # of a counter that starts again
_SHORTEST_STRETCH = 8  # over which jitter evens out
_STRETCHES = 8  # a longer column has stretches of this part of it

# Shares of a column's steps.
_MAX_FALLS = 0.1  # of any clock whose name does not mention time
_MAX_WRONG_WAY = 0.2  # of a clock whose name mentions time, among the steps that move
_MIN_FORWARD = 0.98  # steps that do not fall, where the name is a symbol or tells nothing
_MIN_FORWARD_OF_MS = 0.9  # lower, since a column named ms may wrap at each second
_MIN_RISES_OF_COUNTER = 0.9

# How much steps may differ, as a share of the usual one.
_EXACT_SPREAD = 1e-3  # no more than rounding gives
_EVEN_SPREAD = 0.1
_STEADY_SPREAD = 0.5  # of the rises over stretches
_SMALL_WHOLE_STEP = 3  # larger whole steps may differ by one through rounding


def is_epoch(number: float) -> bool:
    """Whether a number could be a time of our days, counted from 1970."""
    earliest, latest = EPOCH_DATES
    return any(earliest < number / ticks < latest for ticks in _EPOCH_TICKS_PER_SECOND)


def is_clock(column: Column, *, may_be_channel: bool, in_front: bool) -> bool:
    """Whether a column counts time or rows.

    Less evidence is enough for one that a model has no use for, or that stands `in_front` of the channels.
    """
    hints = clock_names.name_hints(column.name)
    steps = column.steps
    if column.values is None:
        return _holds_times(column)
    if hints.is_calendar or (hints.is_plain_time and not hints.is_symbol):
        return True
    if names_a_source(column.name, is_text=False) and column.distinct <= len(column.filled) / 2:
        return False  # devices that take turns count 1, 2, 3, 1, 2, 3
    if not len(column.values):
        return hints.mentions_stamp

    moves = bool(np.any(steps))
    if hints.mentions_time and moves:
        return _runs_one_way(steps)
    if hints.mentions_time:
        return hints.mentions_stamp or _holds_epochs(column.values)
    if _holds_epochs(column.values) and moves and _runs_one_way(steps):
        return True
    if _counts_rows(steps) and column.is_whole and (len(steps) > _SOME_STEPS or clock_names.is_named(column.name)):
        return True

    if np.count_nonzero(steps < 0) > _MAX_FALLS * len(steps) or not np.any(steps > 0):
        return False
    if hints.is_plain_time:
        min_forward = _MIN_FORWARD_OF_MS if hints.words == "ms" else _MIN_FORWARD
        return bool(np.mean(steps >= 0) > min_forward)
    if clock_names.is_named(column.name):
        return bool(np.mean(steps > 0) > _MIN_RISES_OF_COUNTER) or _rises_steadily(steps)
    return _rises_like_time(column, may_be_channel=may_be_channel, in_front=in_front)


def is_certain(clock: Column) -> bool:
    """Whether a clock cannot be anything else, so that nobody needs telling that it is no channel."""
    hints = clock_names.name_hints(clock.name)
    if clock.values is None or hints.is_calendar:
        return True
    if hints.is_plain_time:
        return clock.name != "T"  # which may be a temperature
    if _counts_rows(clock.steps) and (clock_names.is_named(clock.name) or is_numbered(clock.name)):
        return True
    return hints.mentions_stamp or _holds_epochs(clock.values)


def ticks_evenly(column: Column) -> bool:
    """Whether many steps in a row go up by the same amount, as no measurement's do."""
    steps = column.steps
    if len(steps) <= _SOME_STEPS or steps[0] <= 0:
        return False
    return np.allclose(steps, steps[0], rtol=_EXACT_SPREAD, atol=0)


def finest(all_clocks: Sequence[Column]) -> Column | None:
    """The clock to go by: a time of day beside a date, milliseconds beside seconds."""
    times = [clock for clock in all_clocks if clock.filled and _tells_time(clock, all_clocks)]
    named_times = [clock for clock in times if clock_names.name_hints(clock.name).suggests_time]
    return max(named_times or times, key=lambda clock: clock.distinct, default=None)


def _tells_time(clock: Column, all_clocks: Sequence[Column]) -> bool:
    """Whether a clock gives the time of a row by itself, as a row number and a part of a date do not."""
    hints = clock_names.name_hints(clock.name)
    is_alone = len(all_clocks) == 1
    if hints.is_calendar:
        return False
    if hints.is_bare_unit:  # beside a larger unit, it starts again and again
        wraps = not is_alone and np.count_nonzero(clock.steps < 0) > 1
        beside_minutes = any(clock_names.name_hints(other.name).words == "minute" for other in all_clocks)
        return not wraps and not beside_minutes
    if hints.suggests_time:
        is_one_day = "date" in hints.words and clock.distinct == 1
        return is_alone or not is_one_day
    if not clock.is_whole:
        return True
    return not hints.is_counter and not _counts_rows(clock.steps)


def _rises_like_time(column: Column, *, may_be_channel: bool, in_front: bool) -> bool:
    """For a rising column whose name tells nothing."""
    count = len(column.steps)
    is_unnamed = is_numbered(column.name)
    if count < _FEW_STEPS:
        return in_front and not may_be_channel
    even = _rises_evenly(column)
    roughly_even = _rises_roughly_evenly(column)
    if not may_be_channel and (in_front or is_unnamed):
        return even or roughly_even
    if in_front:
        return even or (roughly_even and count > _MANY_STEPS)
    if is_unnamed and count > _MANY_STEPS:
        return even or (roughly_even and column.is_whole)
    return even and column.is_whole and (count > _SOME_STEPS or not may_be_channel)


def _rises_evenly(column: Column) -> bool:
    usual, spread = _usual_and_spread(column.steps)
    if column.is_whole and usual > _SMALL_WHOLE_STEP:
        return spread <= 1
    allowed = _EVEN_SPREAD if len(column.steps) > _SOME_STEPS else _EXACT_SPREAD
    return usual > 0 and spread <= allowed * usual


def _rises_roughly_evenly(column: Column) -> bool:
    if np.mean(column.steps >= 0) <= _MIN_FORWARD:
        return False
    usual, spread = _usual_and_spread(column.steps)
    return spread < usual or (column.is_whole and _rises_steadily(column.steps))


def _rises_steadily(steps: Array) -> bool:
    """Whether every stretch of rows rises by about as much, as stamps do that jitter or are shared by packets."""
    stretch = min(len(steps) // 2, max(_SHORTEST_STRETCH, len(steps) // _STRETCHES))
    if stretch == 0:
        return False
    risen = np.cumsum(np.maximum(steps, 0))
    usual, spread = _usual_and_spread(risen[stretch:] - risen[:-stretch], outer_percent=20)
    return usual > 0 and spread <= _STEADY_SPREAD * usual


def _usual_and_spread(sizes: Array, outer_percent: int = 10) -> tuple[float, float]:
    """The median, and the range that is left without the outer percent at each end."""
    low, usual, high = np.percentile(sizes, [outer_percent, 50, 100 - outer_percent])
    return float(usual), float(high - low)


def _holds_times(column: Column) -> bool:
    """For a column of text. Times of an unknown form count, so that the user is asked for their form."""
    hints = clock_names.name_hints(column.name)
    first = column.filled[:_PROBED_CELLS]
    if hints.is_plain_time or sum(map(cells.is_date, first)) > len(first) / 2:
        return True
    return hints.mentions_time and all(map(_TIME_OF_DAY.search, first))


def _holds_epochs(values: Array) -> bool:
    """The first values do not count, since a device may start before its clock is set."""
    if not len(values):
        return False
    return is_epoch(float(values[len(values) // 2])) and is_epoch(float(values[-1]))


def _counts_rows(steps: Array) -> bool:
    """Whether the numbers go up by one, apart from lost rows and from starting again."""
    return len(steps) > 0 and bool(np.count_nonzero(steps != 1) <= len(steps) / _SHORTEST_CYCLE)


def _runs_one_way(steps: Array) -> bool:
    """A clock runs forwards, or backwards in a file with its newest row first. A measurement goes up and down."""
    ups = np.count_nonzero(steps > 0)
    downs = np.count_nonzero(steps < 0)
    return bool(min(ups, downs) <= _MAX_WRONG_WAY * (ups + downs))
