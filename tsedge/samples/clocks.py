"""Tells the columns that count time or rows from the channels."""

import re
from collections.abc import Sequence

import numpy as np

from tsedge.samples import Array, cells
from tsedge.samples.reading import is_numbered

_UNIT = r"(s|secs?|seconds?|ms|msec|millis(econds?)?|[uμ]s|usec|micros(econds?)?|ns|nsec|nanos(ec|econds?)?)"
_LONG = r"(min|minutes?|h|hours?)"
_SUFFIX = rf"[ _.\-]*[(\[]?({_UNIT}|{_LONG})[)\]]?"
_BARE = re.compile(rf"[(\[]?{_UNIT}[)\]]?")
_TIME = re.compile(
    rf"((\w+[ _.\-])?(time|time[ _]?stamp|date|date[ _]?time|epoch|elapsed|uptime|unix)([ _]\w+)?)({_SUFFIX})?"
    rf"|t[ _.\-]*[(\[]?{_UNIT}[)\]]?|t ?[(\[]{_LONG}[)\]]|ts|t|zeit|temps|tiempo|{_BARE.pattern}"
)
_CALENDAR = re.compile(r"year|month|day|hour|minute")
_INDEX = re.compile(r"index|idx|id|n|no\.?|nr\.?|#|row|seq|sample|counter|count|frame|packet|unnamed: \d+")
_SPELLINGS = {"min": 60.0, "h": 3600.0, "m": 1e-3, "u": 1e-6, "μ": 1e-6, "mic": 1e-6, "n": 1e-9, "s": 1.0}


def is_named(name: str) -> bool:
    """Whether a column's key says that it counts time or rows."""
    return bool(_TIME.fullmatch(name) or _INDEX.fullmatch(name) or _CALENDAR.fullmatch(name))


def is_clock(at: int, name: str, head: Sequence[str], values: Array | None, width: int, spare: int | None) -> bool:
    """Whether a column counts time or rows. `spare` is how many columns a model has no use for."""
    if values is None:
        return 2 * sum(map(cells.is_date, head[:20])) > len(head[:20]) or bool(_TIME.fullmatch(name))
    if (_TIME.fullmatch(name) and len(name) > 2) or _CALENDAR.fullmatch(name):
        return True
    steps = np.diff(values[np.isfinite(values)])
    if width < 2 or not np.any(steps > 0) or np.mean(steps >= 0) < 0.9 or (spare is not None and spare <= 0):
        return False
    if is_named(name) and np.mean(steps >= 0) > (0.9 if name == "ms" else 0.98):  # ms may wrap at each second
        return True
    if spare is not None:
        return at < spare
    low, step, high = np.percentile(steps, [10, 50, 90])
    if len(steps) < 4 or step <= 0:
        return False
    whole = bool(np.all(values == np.round(values)))
    even = high - low <= (1 if whole and step > 3 else 0.1 * step if len(steps) > 30 else 1e-3 * step)
    if at > (1 if is_numbered(name) else 0):
        return bool(whole and even and len(steps) > 30)
    return bool(even or (len(steps) > 200 and high - low < step and np.mean(steps >= 0) > 0.995))


def finest(keys: Sequence[str], head: Sequence[Sequence[str]], clocks: Sequence[int]) -> int | None:
    """The clock to go by: a time of day beside a date, milliseconds beside seconds."""

    def is_time(at: int) -> bool:
        name, column = keys[at], head[at]
        if _CALENDAR.fullmatch(name):
            return False
        if _BARE.fullmatch(name):  # beside a larger unit, it starts again and again
            numbers = [int(cell) for cell in column if cell.isdecimal()]
            wraps = len(clocks) > 1 and np.count_nonzero(np.diff(numbers) < 0) > 1
            return not wraps and "minute" not in keys
        if _TIME.fullmatch(name):
            return len(set(column)) > 1 or "date" not in name or len(clocks) == 1
        if not all(cell.isdecimal() for cell in column[:2]):
            return cells.is_date(column[0]) or not all(re.fullmatch(r"\d+[.,]0+", cell) for cell in column[:2])
        return not _INDEX.fullmatch(name) and not (len(column) > 1 and int(column[1]) - int(column[0]) == 1)

    times = [at for at in clocks if head[at] and is_time(at)]
    return max(times, key=lambda at: (bool(_TIME.fullmatch(keys[at])), len(set(head[at]))), default=None)


def stated_scale(name: str) -> float | None:
    """Seconds per unit of a numeric time column, where its key names the unit."""
    hint = re.search(rf"(?:^|[ _.\-(\[]|time|stamp){_SUFFIX}$", name)
    return (_SPELLINGS.get(hint[1][:3]) or _SPELLINGS[hint[1][0]]) if hint else None
