"""Dates and times of day, to seconds and back."""

import re
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted

DURATION = re.compile(r"(\d+) days? (\d+):(\d\d):(\d\d(?:\.\d+)?)")  # as pandas writes durations

ISO, ELAPSED = "iso", "elapsed"  # forms of time besides those of strptime

_HOUR = 3600.0  # seconds
_DAY = 24 * _HOUR
_ISO_UTC = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d.%m.%Y", "%d.%m.%y"] + [
    f"{first}{mark}{second}{mark}{year}"
    for mark in "/-"
    for year in ("%Y", "%y")
    for first, second in (("%d", "%m"), ("%m", "%d"))
]
_HOURS = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%z", "%H:%M:%S %Z"]
_MINUTES = "%M:%S"  # as a spreadsheet shows times with fractions of a second
_FORMATS = [*_HOURS, _MINUTES] + _DAYS + [day + mark + hour for day in _DAYS for mark in " T" for hour in _HOURS]
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")


def seconds(cell: str, form: str) -> float:
    """A date as seconds since 1970. One without a zone is taken as UTC."""
    try:
        if form == ISO:
            if not _ISO_UTC.fullmatch(cell):
                raise ValueError
            return float(iso_seconds(np.array([cell]))[0])
        if form == ELAPSED:
            if not (found := DURATION.fullmatch(cell)):
                raise ValueError
            return sum(float(part) * unit for part, unit in zip(found.groups(), (86_400, 3600, 60, 1), strict=True))
        fraction = _FRACTION.search(cell) if "%S" in form and "%f" not in form else None
        moment = datetime.strptime(cell.replace(fraction[0], "", 1) if fraction else cell, form)
    except ValueError:
        wanted = "such as 2024-03-25 10:30:00" if form == ISO else f"of the form {form}"
        raise ValueError(f"{quoted(cell[:40])} is not a time {wanted}") from None
    moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc)
    return moment.timestamp() + (float(f"0.{fraction[1]}") if fraction else 0)


def iso_seconds(dates: Array) -> Array:
    moments = np.char.strip(dates, " Z").astype("datetime64[us]")
    result: Array = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return result


def date_format(dates: Sequence[str], preferred: str | None) -> str:
    """The one format that reads these dates."""
    dates = [*dates[:: max(1, len(dates) // 50)], dates[-1]]

    def reads(form: str) -> bool:
        try:
            for date in dates:
                seconds(date, form)
        except ValueError:
            return False
        return True

    for form in filter(None, (preferred, ISO, ELAPSED)):
        if reads(form):
            return form
    forms = [form for form in _FORMATS if reads(form)]
    if len(forms) == 1:
        return forms[0]
    if forms:
        options = " or ".join(f"--time-format '{form}'" for form in forms)
        readings = "as hours and minutes or as minutes and seconds" if _MINUTES in forms else "day first or month first"
        raise TsedgeError(f"{quoted(dates[0])} can be read {readings}; give {options}")
    raise TsedgeError(
        f"cannot read times like {quoted(dates[0])}; give their strptime form with --time-format, "
        "or --time none to do without them"
    )


def cycle(form: str | None) -> float | None:
    """The seconds after which times of this form start again."""
    if form is None or any(field in form for field in ("%d", "%j")):
        return None
    return _DAY if "%H" in form or "%I" in form else _HOUR if "%M" in form else None


def shown_time(tick: float, form: str | None) -> float | str:
    """A timestamp for output: a number as the source gave it, a date in ISO form."""
    if form is None or form == ELAPSED:
        return int(tick) if tick.is_integer() else tick
    text = str(np.datetime64(round(tick * 1e6), "us")).rstrip("0").rstrip(".")
    if cycle(form):
        time_of_day = text.partition("T")[2]
        return time_of_day.partition(":")[2] if cycle(form) == _HOUR else time_of_day
    return f"{text}Z" if "%z" in form else text
