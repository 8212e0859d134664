"""What the cells of a table can hold: a number, a date, a name, or nothing."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import quoted
from tsedge.signal.dates import DURATION

MISSING = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"])

_NUMBER = re.compile(r"[+\-−]?((\d+([.,'’\u00a0\u202f]\d+)*\.?|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.I)
_DATE = re.compile(
    r"(\d{1,4}([-/.]\d{1,2}[-/.]|[-/ ][a-z]{3}[-/ ])\d{2,4}[T ]*)?"
    r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-][\d:]{2,5})?"
    r"|\d{1,4}([-/.])(\d{1,2}|[a-z]{3})\6\d{2,4}",
    re.I,
)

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


def for_shell(text: str) -> str:
    """Users' text as the value of an option that a message suggests, safe to paste into a shell."""
    return "'" + text.replace("'", "'\\''") + "'"


def fields(count: int) -> str:
    """The width of a row, for a message."""
    return "1 field" if count == 1 else f"{count} fields"


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    plain = cell.removeprefix("-").replace(".", "", 1).isdecimal()  # most are, and this is far quicker
    return plain or (_NUMBER.fullmatch(cell) is not None and not is_date(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or DURATION.fullmatch(cell)) and not _GROUPED[","].fullmatch(cell)


def is_grouped(cell: str, decimal: str) -> bool:
    """Whether the cell reads as a number with thousands separators, given this decimal mark."""
    return _GROUPED[decimal].fullmatch(cell) is not None


def number(cell: str, decimal: str = ".") -> float:
    """The value of a cell; NaN where it is missing."""
    if is_missing(cell):
        return math.nan
    other = "," if decimal == "." else "."
    if not _NUMBER.fullmatch(cell):
        raise ValueError(f"{quoted(cell[:40])} is not a number")
    if other in cell and not is_grouped(cell, decimal):
        raise ValueError(f"{quoted(cell[:40])} is not a number where the decimal mark is {quoted(decimal)}")
    return float(cell.translate(_PLAIN[decimal]))


def numbers(column: Sequence[str], decimal: str) -> Array | None:
    """The finite numbers among cells of which none is missing, or None if they mostly hold something else."""
    probe = column[:: max(1, len(column) // 20)]
    if 2 * sum(map(is_number, probe)) < len(probe):
        return None
    try:
        values = np.array(column if decimal == "." else [cell.replace(",", ".") for cell in column], float)
    except ValueError:
        found = []
        for cell in column:
            try:
                found.append(number(cell, decimal))
            except ValueError:
                continue
        values = np.array(found)
    finite: Array = values[np.isfinite(values)]
    return finite


@dataclass(frozen=True, eq=False)
class Column:
    """What the first rows of a table show of one of its columns."""

    at: int
    name: str
    cells: Sequence[str]  # without the missing ones
    values: Array | None  # None for text
    steps: Array  # from each value to the next

    @staticmethod
    def of(at: int, name: str, column: Sequence[str], decimal: str) -> "Column":
        filled = [cell for cell in column if cell.lower() not in MISSING]
        values = numbers(filled, decimal)
        return Column(at, name, filled, values, np.empty(0) if values is None else np.diff(values))

    @property
    def whole(self) -> bool:
        """Whether it holds whole numbers only."""
        return self.values is not None and bool(np.all(self.values == np.round(self.values)))
