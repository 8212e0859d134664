"""Tells the columns that count time or rows from the channels. A name raises the suspicion, and the values decide."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tsedge.arrays import Array
from tsedge.read_options import is_numbered
from tsedge.signal.time_units import EPOCH_DATES
from tsedge.tables import cells
from tsedge.tables.cells import Column
from tsedge.tables.mixed_sources import names_a_source

_UNITS = {  # the spellings of each unit, by its length in seconds
    1.0: r"s|se[ck]s?|seconds?|sekunden?|secondes|segundos",
    1e-3: r"ms|msecs?|mseconds|millis|millise[ck]s?|milliseconds?|millisekunden",
    1e-6: r"[uμ]s|[uμ]secs?|[uμ]seconds|micros|microsecs?|microseconds?|mikrosekunden",
    1e-9: r"ns|nsecs?|nanos|nanosecs?|nanoseconds?",
    60.0: r"mins?|minutes?|minuten",
    3600.0: r"h|hrs?|hours?|stunden",
}
_ANY_UNIT = "|".join(_UNITS.values())
_SHORT_UNIT = "|".join(spellings for seconds, spellings in _UNITS.items() if seconds <= 1)
_TIME_WORD = r"(?:date ?time|time ?stamps?|times?|date|epoch|elapsed|uptime|unix|zeit|zeitstempel|temps|tiempo)"

_SYMBOL = re.compile(r"[a-z]{1,2}_?\d{1,2}$")

# These match a name's words, with one space between them.
_BARE_UNIT = re.compile(_SHORT_UNIT)
_PLAIN_TIME = re.compile(rf"({_TIME_WORD} ?)+(in )?({_ANY_UNIT})?|t ?({_SHORT_UNIT})|t|{_SHORT_UNIT}")
_WITH_TIME = re.compile(
    rf"(\b{_TIME_WORD}|time|stamp)({_ANY_UNIT})?\b|^t ({_ANY_UNIT})$|\b(millis|micros|nanos)\b"
    rf"|\b({_SHORT_UNIT}) since\b"
)
_WITH_STAMP = re.compile(r"stamp|\b(date|datetime|epoch|unix)\b")
_CALENDAR = re.compile(r"year|month|day|hour|minute")
_COUNTER = re.compile(
    r"(\w+ )?(index|idx|id|n|no|nr|num|number|row|seq|sequence|samples?|counter|count|cnt|frame|packet|ticks?)"
    r"|unnamed|clock|"
)

_EPOCH_UNITS = (1.0, 1e3, 1e6, 1e9)  # to a second
_FEW_STEPS = 4  # with fewer, nothing can be told from their sizes
_SOME_STEPS = 30
_MANY_STEPS = 200
_SHORTEST_CYCLE = 8  # of a counter that starts again


def is_named(name: str) -> bool:
    """Whether a column's name says that it counts time or rows."""
    words = _words(name)
    return not is_numbered(name) and bool(_names_time(words) or _COUNTER.fullmatch(words) or _CALENDAR.fullmatch(words))


def names_time(name: str) -> bool:
    """Whether a column's name is enough to take it for a time. `t` and `echo_time` may be measurements."""
    words = _words(name)
    return len(words) > 2 and bool(_PLAIN_TIME.fullmatch(words) or _WITH_STAMP.search(words))


def is_epoch(number: float) -> bool:
    """Whether a number could be a time of our days, counted from 1970."""
    return any(EPOCH_DATES[0] < number / unit < EPOCH_DATES[1] for unit in _EPOCH_UNITS)


def is_certain(column: Column) -> bool:
    """Whether a clock cannot be anything else, so that nobody needs telling that it is no channel."""
    words = _words(column.name)
    if column.values is None or _CALENDAR.fullmatch(words):
        return True
    if _PLAIN_TIME.fullmatch(words):
        return column.name != "T"
    counts_rows = _counts_rows(column.steps) and (is_named(column.name) or is_numbered(column.name))
    return counts_rows or bool(_WITH_STAMP.search(words)) or _is_dated(column.values)


def is_clock(column: Column, may_be_channel: bool, in_front: bool) -> bool:
    """Whether a column counts time or rows.

    Less evidence is enough for one that a model has no use for, or that stands `in_front` of the channels.
    """
    words, steps = _words(column.name), column.steps
    if column.values is None:
        return _holds_times(column, words)
    if _CALENDAR.fullmatch(words) or (_PLAIN_TIME.fullmatch(words) and len(words) > 2):
        return True
    if names_a_source(column.name, is_text=False) and 2 * len(set(column.cells)) <= len(column.cells):
        return False  # devices that take turns count 1, 2, 3, 1, 2, 3
    if not len(column.values):
        return bool(_WITH_STAMP.search(words))
    if _WITH_TIME.search(words):  # such as sensor_time, or echo_time
        if np.any(steps):
            return _runs_one_way(steps)
        return bool(_WITH_STAMP.search(words)) or _is_dated(column.values)
    if _is_dated(column.values) and np.any(steps) and _runs_one_way(steps):
        return True
    if _counts_rows(steps) and column.whole and (len(steps) > _SOME_STEPS or is_named(column.name)):
        return True
    if np.count_nonzero(steps < 0) > 0.1 * len(steps) or not np.any(steps > 0):
        return False
    if _PLAIN_TIME.fullmatch(words):
        return bool(np.mean(steps >= 0) > (0.9 if words == "ms" else 0.98))  # ms may wrap at each second
    if is_named(column.name):
        return bool(np.mean(steps > 0) > 0.9) or _rises_steadily(steps)
    return _looks_like_time(column, may_be_channel, in_front)


def ticks_evenly(column: Column) -> bool:
    """Whether many steps in a row go up by the same amount, as no measurement's do."""
    steps = column.steps
    return len(steps) > _SOME_STEPS and bool(steps[0] > 0) and np.allclose(steps, steps[0], rtol=1e-3, atol=0)


def _looks_like_time(column: Column, may_be_channel: bool, in_front: bool) -> bool:
    """For a rising column whose name tells nothing."""
    steps, unnamed = column.steps, is_numbered(column.name)
    if len(steps) < _FEW_STEPS:
        return not may_be_channel and in_front
    low, usual, high = np.percentile(steps, [10, 50, 90])
    whole = column.whole
    tolerance = 0.1 if len(steps) > _SOME_STEPS else 1e-3
    slack = 1.0 if whole and usual > 3 else tolerance * usual  # whole numbers are rounded
    even = usual > 0 and high - low <= slack
    roughly_even = (high - low < usual or (whole and _rises_steadily(steps))) and np.mean(steps >= 0) > 0.98
    if not may_be_channel and (in_front or unnamed):
        return bool(even or roughly_even)
    if in_front:
        return bool(even or (roughly_even and len(steps) > _MANY_STEPS))
    if unnamed and len(steps) > _MANY_STEPS:
        return bool(even or (whole and roughly_even))
    return bool(whole and even and (len(steps) > _SOME_STEPS or not may_be_channel))


def finest(clocks: Sequence[Column]) -> Column | None:
    """The clock to go by: a time of day beside a date, milliseconds beside seconds."""
    beside_minutes = any(_words(column.name) == "minute" for column in clocks)

    def is_time(column: Column) -> bool:
        words = _words(column.name)
        if _CALENDAR.fullmatch(words):
            return False
        if _BARE_UNIT.fullmatch(words):  # beside a larger unit, it starts again and again
            wraps = len(clocks) > 1 and np.count_nonzero(column.steps < 0) > 1
            return not wraps and not beside_minutes
        if _names_time(words):
            return len(set(column.cells)) > 1 or "date" not in words or len(clocks) == 1
        if column.values is None or np.any(column.values != np.round(column.values)):
            return True
        return not (is_named(column.name) and _COUNTER.fullmatch(words)) and not _counts_rows(column.steps)

    def merit(column: Column) -> tuple[bool, int]:
        return _names_time(_words(column.name)), len(set(column.cells))

    return max((column for column in clocks if column.cells and is_time(column)), key=merit, default=None)


def stated_scale(name: str) -> float | None:
    """Seconds per unit of a numeric time column, where its name says so: time_ms, Time (100 µs), millis()."""
    name = cells.key(name)
    words = _words(name).split()
    for word in reversed(words):
        # A unit may be glued to the time, as in timestampMs; the s of "times" and "ts" is none.
        glued = re.fullmatch(rf"(?:\w*(?:time|stamp|epoch|unix|elapsed)|t)({_ANY_UNIT})", word)
        unit = glued[1] if glued and len(glued[1]) > 1 else word
        for seconds, spellings in _UNITS.items():
            could_be_a_word = len(unit) == 1 or unit in ("min", "hr")  # as in min_time
            if re.fullmatch(spellings, unit) and (word == words[-1] or not could_be_a_word):
                return seconds * _multiple(name, unit)
    return None


def _multiple(name: str, unit: str) -> float:
    """The 10 of "time (10 ms)", or the hundredth of "time [1/100 s]"."""
    found = re.search(rf"[(\[_]x?(1/)?(\d+(?:\.\d+)?) ?{unit}\b", name)
    if not found or not float(found[2]):
        return 1.0
    return 1 / float(found[2]) if found[1] else float(found[2])


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    """A name's words, with one space between them. T1, s2 and NO2 stay whole: they name no time, seconds or number."""
    if _SYMBOL.match(cells.key(name)):
        return cells.key(name)
    return " ".join(re.findall(r"[^\W\d_]+", cells.key(name)))


def _names_time(words: str) -> bool:
    return bool(_PLAIN_TIME.fullmatch(words) or _WITH_TIME.search(words))


def _holds_times(column: Column, words: str) -> bool:
    """For a column of text. Times of an unknown form count, so that the user is asked for their form."""
    first = column.cells[:20]
    if 2 * sum(map(cells.is_date, first)) > len(first) or _PLAIN_TIME.fullmatch(words):
        return True
    return bool(_WITH_TIME.search(words)) and all(re.search(r"\d:\d", cell) for cell in first)


def _is_dated(values: Array) -> bool:
    return bool(len(values)) and is_epoch(float(values[-1])) and is_epoch(float(values[len(values) // 2]))


def _counts_rows(steps: Array) -> bool:
    """Whether the numbers go up by one, apart from lost rows and from starting again."""
    return bool(len(steps)) and bool(np.count_nonzero(steps != 1) <= len(steps) / _SHORTEST_CYCLE)


def _runs_one_way(steps: Array) -> bool:
    """A clock runs forwards, or backwards in a file with its newest row first. A measurement goes up and down."""
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(ups, downs) <= 0.2 * (ups + downs))


def _rises_steadily(steps: Array) -> bool:
    """Whether every stretch of rows rises by about as much, as stamps do that jitter or are shared by packets."""
    stretch = min(len(steps) // 2, max(8, len(steps) // 8))
    if not stretch:
        return False
    risen = np.cumsum(np.maximum(steps, 0))
    low, usual, high = np.percentile(risen[stretch:] - risen[:-stretch], [20, 50, 80])
    return bool(usual > 0 and high - low <= 0.5 * usual)
