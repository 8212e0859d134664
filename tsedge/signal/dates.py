"""Dates and times of day, to seconds and back. A form is ISO, ELAPSED or a format of `strptime`."""

import re
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted

ISO = "iso"  # the form of 2024-03-25 10:30:00, in UTC or without a zone
ELAPSED = "elapsed"  # the form of 0 days 00:01:02.5, as pandas writes durations

DURATION = re.compile(r"(\d+) days? (\d+):(\d\d):(\d\d(?:\.\d+)?)")  # a time of the form ELAPSED

MINUTE = 60.0  # seconds
HOUR = 3600.0  # seconds
DAY = 86_400.0  # seconds

_MICROSECONDS_PER_SECOND = 1e6
_DATES_TRIED = 50  # about as many, spread over a column, settle its form
_SHOWN_CHARACTERS = 40  # of a cell in a message

_ISO_UTC = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")
_FRACTION_OF_A_SECOND = re.compile(r"(?<=:\d\d)[.,](\d+)")

_DAY_FORMS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %Y",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%m-%y",
    "%m-%d-%y",
)
_TIME_OF_DAY_FORMS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%z", "%H:%M:%S %Z")
_MINUTES_FORM = "%M:%S"  # as a spreadsheet shows times with fractions of a second


def seconds(cell: str, form: str) -> float:
    """A date as seconds since 1970. One without a zone is taken as UTC."""
    try:
        if form == ISO:
            return _parse_iso(cell)
        if form == ELAPSED:
            return _parse_elapsed(cell)
        return _parse_with_strptime(cell, form)
    except ValueError:
        wanted = "such as 2024-03-25 10:30:00" if form == ISO else f"of the form {form}"
        raise ValueError(f"{quoted(cell[:_SHOWN_CHARACTERS])} is not a time {wanted}") from None


def iso_seconds(dates: Array) -> Array:
    """Many dates of the form ISO as seconds since 1970."""
    moments = np.char.strip(dates, " Z").astype("datetime64[us]")
    since_1970: Array = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return since_1970


def _parse_iso(cell: str) -> float:
    if not _ISO_UTC.fullmatch(cell):
        raise ValueError
    return float(iso_seconds(np.array([cell]))[0])


def _parse_elapsed(cell: str) -> float:
    match = DURATION.fullmatch(cell)
    if not match:
        raise ValueError
    days, hours, minutes, rest = map(float, match.groups())
    return days * DAY + hours * HOUR + minutes * MINUTE + rest


def _parse_with_strptime(cell: str, form: str) -> float:
    # A fraction is read apart, so that one form serves cells with and without it, and with any number of digits.
    fraction = 0.0
    if "%S" in form and "%f" not in form:
        match = _FRACTION_OF_A_SECOND.search(cell)
        if match:
            fraction = float(f"0.{match[1]}")
            cell = cell.replace(match[0], "", 1)
    moment = datetime.strptime(cell, form)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=timezone.utc)
    return moment.timestamp() + fraction


def date_format(dates: Sequence[str], preferred: str | None) -> str:
    """The one form that reads these dates. Raises if there is none, or more than one."""
    stride = max(1, len(dates) // _DATES_TRIED)
    examples = [*dates[::stride], dates[-1]]
    for form in (preferred, ISO, ELAPSED):
        if form and _reads_all(form, examples):
            return form

    forms = [form for form in _known_forms() if _reads_all(form, examples)]
    if not forms:
        raise TsedgeError(
            f"cannot read times like {quoted(dates[0])}; give their strptime form with --time-format, "
            "or --time none to do without them"
        )
    if len(forms) > 1:
        options = " or ".join(f"--time-format '{form}'" for form in forms)
        ways = (
            "as hours and minutes or as minutes and seconds" if _MINUTES_FORM in forms else "day first or month first"
        )
        raise TsedgeError(f"{quoted(dates[0])} can be read {ways}; give {options}")
    return forms[0]


def _known_forms() -> list[str]:
    forms = [*_TIME_OF_DAY_FORMS, _MINUTES_FORM, *_DAY_FORMS]
    for day in _DAY_FORMS:
        for separator in (" ", "T"):
            forms += [day + separator + time_of_day for time_of_day in _TIME_OF_DAY_FORMS]
    return forms


def _reads_all(form: str, dates: Sequence[str]) -> bool:
    try:
        for date in dates:
            seconds(date, form)
    except ValueError:
        return False
    return True


def cycle(form: str | None) -> float | None:
    """The seconds after which times of this form start again: a day without a date, an hour without an hour."""
    if form is None or "%d" in form or "%j" in form:
        return None
    if "%H" in form or "%I" in form:
        return DAY
    if "%M" in form:
        return HOUR
    return None


def shown_time(tick: float, form: str | None) -> float | str:
    """A timestamp for output: a number as the source gave it, a date in ISO form with the parts that the source had."""
    if form is None or form == ELAPSED:
        return int(tick) if tick.is_integer() else tick
    moment = np.datetime64(round(tick * _MICROSECONDS_PER_SECOND), "us")
    text = str(moment).rstrip("0").rstrip(".")
    time_of_day = text.partition("T")[2]
    period = cycle(form)
    if period == DAY:
        return time_of_day
    if period == HOUR:
        return time_of_day.partition(":")[2]
    return f"{text}Z" if "%z" in form else text


class Unwrapper:
    """Lets times without a date go on past midnight, and times without an hour past the hour."""

    def __init__(self, form: str | None) -> None:
        self._cycle = cycle(form)
        self._last: float | None = None

    def unwrap(self, times: Array) -> Array:
        """The next times of the stream, each moved by whole cycles to lie nearest to the one before it."""
        if self._cycle is None or not len(times):
            return times
        previous = times[0] if self._last is None else self._last
        cycles_jumped = np.rint(np.diff(times, prepend=previous) / self._cycle)
        unwrapped: Array = times - self._cycle * np.cumsum(cycles_jumped)
        self._last = float(unwrapped[-1])
        return unwrapped
