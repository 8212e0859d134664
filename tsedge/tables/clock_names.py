"""What a column's name says about time: whether it names a clock or a counter, and in which unit."""

import re
from dataclasses import dataclass
from functools import lru_cache

from tsedge.read_options import is_numbered
from tsedge.tables import cells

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

_LONGEST_SYMBOL = 2  # characters. A name as short as `t` or `ms` may stand for anything.
_NUMBERED_SYMBOL = re.compile(r"[a-z]{1,2}_?\d{1,2}$")  # T1, s2 and NO2 name no time, seconds or number
_WORD = re.compile(r"[^\W\d_]+")
_UNIT_GLUED_TO_TIME = re.compile(rf"(?:\w*(?:time|stamp|epoch|unix|elapsed)|t)({_ANY_UNIT})")  # timestampMs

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


@dataclass(frozen=True)
class NameHints:
    """The ways in which a name can suggest a clock."""

    words: str  # in lower case, with one space between them
    is_plain_time: bool  # nothing but time and a unit: time_ms, t, seconds
    mentions_time: bool  # sensor_time, but also echo_time
    mentions_stamp: bool  # timestamp, date, epoch
    is_bare_unit: bool  # ms, nanosec
    is_calendar: bool  # year, hour
    is_counter: bool  # index, packet_no

    @property
    def suggests_time(self) -> bool:
        return self.is_plain_time or self.mentions_time

    @property
    def is_symbol(self) -> bool:
        return len(self.words) <= _LONGEST_SYMBOL


@lru_cache(maxsize=4096)
def name_hints(name: str) -> NameHints:
    words = _words(name)
    return NameHints(
        words=words,
        is_plain_time=bool(_PLAIN_TIME.fullmatch(words)),
        mentions_time=bool(_WITH_TIME.search(words)),
        mentions_stamp=bool(_WITH_STAMP.search(words)),
        is_bare_unit=bool(_BARE_UNIT.fullmatch(words)),
        is_calendar=bool(_CALENDAR.fullmatch(words)),
        is_counter=bool(_COUNTER.fullmatch(words)) and not is_numbered(name),
    )


def is_named(name: str) -> bool:
    """Whether a column's name says that it counts time or rows."""
    hints = name_hints(name)
    return hints.suggests_time or hints.is_counter or hints.is_calendar


def is_named_in_full(name: str) -> bool:
    """Whether a column is named as a clock or a counter with more than a symbol such as `t` or `n`."""
    return len(name) > _LONGEST_SYMBOL and is_named(name)


def names_time(name: str) -> bool:
    """Whether a column's name is enough to take it for a time. `t` and `echo_time` may be measurements."""
    hints = name_hints(name)
    return not hints.is_symbol and (hints.is_plain_time or hints.mentions_stamp)


def stated_scale(name: str) -> float | None:
    """Seconds per unit of a numeric time column, where its name says so: time_ms, Time (100 µs), millis()."""
    name = cells.key(name)
    words = _words(name).split()
    for word in reversed(words):
        unit = _without_glued_time(word)
        could_be_a_word = len(unit) == 1 or unit in ("min", "hr")  # as in min_time
        if could_be_a_word and word != words[-1]:
            continue
        for seconds, spellings in _UNITS.items():
            if re.fullmatch(spellings, unit):
                return seconds * _multiple(name, unit)
    return None


def _without_glued_time(word: str) -> str:
    """The ms of timestampms. The s of "times" and "ts" is no unit."""
    glued = _UNIT_GLUED_TO_TIME.fullmatch(word)
    return glued[1] if glued and len(glued[1]) > 1 else word


def _multiple(name: str, unit: str) -> float:
    """The 10 of "time (10 ms)", or the hundredth of "time [1/100 s]"."""
    found = re.search(rf"[(\[_]x?(?P<reciprocal>1/)?(?P<factor>\d+(?:\.\d+)?) ?{unit}\b", name)
    if found is None or float(found["factor"]) == 0:
        return 1.0
    factor = float(found["factor"])
    return 1 / factor if found["reciprocal"] else factor


def _words(name: str) -> str:
    """A name's words, with one space between them."""
    name = cells.key(name)
    if _NUMBERED_SYMBOL.match(name):
        return name
    return " ".join(_WORD.findall(name))
