"""What one cell of a table can hold: a number, a date, a name, or nothing."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np

from tsedge.errors import TsedgeError
from tsedge.samples import Array, limits

ISO, ELAPSED = "iso", "elapsed"  # forms of time besides those of strptime
MISSING = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"])

_NUMBER = re.compile(r"[+\-−]?((\d+([.,'’\u00a0\u202f]\d+)*\.?|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.I)
_DATE = re.compile(
    r"(\d{1,4}([-/.]\d{1,2}[-/.]|[-/ ][a-z]{3}[-/ ])\d{2,4}[T ]*)?"
    r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-][\d:]{2,5})?"
    r"|\d{1,4}([-/.])(\d{1,2}|[a-z]{3})\6\d{2,4}",
    re.I,
)
_ELAPSED = re.compile(r"(\d+) days? (\d+):(\d\d):(\d\d(?:\.\d+)?)")  # as pandas writes durations
_ISO_UTC = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d.%m.%Y", "%d.%m.%y"] + [
    f"{first}{mark}{second}{mark}{year}"
    for mark in "/-"
    for year in ("%Y", "%y")
    for first, second in (("%d", "%m"), ("%m", "%d"))
]
_HOURS = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%z", "%H:%M:%S %Z"]
_FORMATS = _HOURS + _DAYS + [day + mark + hour for day in _DAYS for mark in " T" for hour in _HOURS]
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
_PLAIN = {".": str.maketrans("−", "-", ",'’\u00a0\u202f"), ",": str.maketrans("−,", "-.", ".'’\u00a0\u202f")}
_GROUPED = {
    ".": re.compile(r"[+\-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+\-−]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def split(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without quotes and stray spaces. A space as delimiter stands for any run of them."""
    line = line.strip(" \r\n")
    if '"' in line:
        # csv refuses line breaks, very long cells and, before Python 3.11, NUL.
        line = line[: limits.LINE].replace("\r", " ").replace("\0", "\ufffd")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(None if delimiter == " " else delimiter)
    return list(map(str.strip, cells))


def key(name: str) -> str:
    """A name as it is compared: without case, stray spaces or differences of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def loose_key(name: str) -> str:
    """The same for accX, acc_x and "Acc X"."""
    return key(name).replace(" ", "").replace("_", "")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    plain = cell.removeprefix("-").replace(".", "", 1).isdecimal()  # most are, and this is far quicker
    return plain or (_NUMBER.fullmatch(cell) is not None and not is_date(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or _ELAPSED.fullmatch(cell)) and not _GROUPED[","].fullmatch(cell)


def is_grouped(cell: str, decimal: str) -> bool:
    """Whether the cell reads as a number with thousands separators, given this decimal mark."""
    return _GROUPED[decimal].fullmatch(cell) is not None


def number(cell: str, decimal: str = ".") -> float:
    """The value of a cell; NaN where it is missing."""
    if is_missing(cell):
        return math.nan
    other = "," if decimal == "." else "."
    if not _NUMBER.fullmatch(cell):
        raise ValueError(f"{cell[:40]!r} is not a number")
    if other in cell and not is_grouped(cell, decimal):
        raise ValueError(f"{cell[:40]!r} is not a number where the decimal mark is {decimal!r}")
    return float(cell.translate(_PLAIN[decimal]))


def seconds(cell: str, form: str) -> float:
    """A date as seconds since 1970. One without a zone is taken as UTC."""
    try:
        if form == ISO:
            if not _ISO_UTC.fullmatch(cell):
                raise ValueError
            return float(iso_seconds(np.array([cell]))[0])
        if form == ELAPSED:
            if not (found := _ELAPSED.fullmatch(cell)):
                raise ValueError
            return sum(float(part) * unit for part, unit in zip(found.groups(), (86_400, 3600, 60, 1), strict=True))
        fraction = None if "%f" in form else _FRACTION.search(cell)
        moment = datetime.strptime(cell.replace(fraction[0], "", 1) if fraction else cell, form)
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a time of the form {form}") from None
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
        raise TsedgeError(f"the date {dates[0]!r} can be read day first or month first; give {options}")
    raise TsedgeError(
        f"cannot read times like {dates[0]!r}; give their strptime form with --time-format, "
        "or --time none to do without them"
    )


def shown_time(tick: float, form: str | None) -> float | str:
    """A timestamp for output: a number as the source gave it, a date in ISO form."""
    if form is None or form == ELAPSED:
        return int(tick) if tick.is_integer() else tick
    text = str(np.datetime64(round(tick * 1e6), "us")).rstrip("0").rstrip(".")
    if form.startswith(("%H", "%I")):
        return text.partition("T")[2]
    return f"{text}Z" if "%z" in form else text
