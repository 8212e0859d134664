"""From a line to its cells, and what a cell can hold: a number, a date, a name, or nothing.

`number` defines the value of a cell. Every quicker way from text to numbers gives the same value, or leaves it to that.
"""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import quoted
from tsedge.signal.dates import DURATION

MISSING = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "-nan", "+nan", "null", "none"])  # in lower case

_SHOWN_CHARACTERS = 40  # of a cell in a message
_NAN_WITH_PAYLOAD = re.compile(r"[+-]?nan\(\w*\)", re.I)  # as C may print NaN: -nan(ind)
_NUMBER = re.compile(
    r"""
    [+\-−]?
    (
        ( \d+ ([.,'’\u00a0\u202f]\d+)* \.?  |  [.,]\d+ )  # digits, with decimal marks and thousands separators
        ( e[+-]?\d+ )?
        | inf | infinity
    )
    """,
    re.I | re.VERBOSE,
)
_COMMA_WITHOUT_DECIMALS = re.compile(r"[+\-−]?\d+,(e[+-]?\d+)?", re.I)  # a number only once the mark is known
_DATE = re.compile(
    r"""
    ( \d{1,4} ([-/.]\d{1,2}[-/.] | [-/ ][a-z]{3}[-/ ]) \d{2,4} [T ]* )?  # a day, if there is one
    \d{1,2}:\d\d (:\d\d ([.,]\d+)?)?                                     # a time of day
    [ ]? ([ap]m | z | utc | [+-][\d:]{2,5})?                             # its half of the day, or its zone
    |
    \d{1,4} (?P<mark>[-/.]) (\d{1,2} | [a-z]{3}) (?P=mark) \d{2,4}       # a day alone
    """,
    re.I | re.VERBOSE,
)

# These two are by decimal mark.
_WITH_THOUSANDS = {
    ".": re.compile(r"[+\-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+\-−]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_TO_PYTHON_SPELLING = {
    ".": str.maketrans("−", "-", ",'’\u00a0\u202f"),
    ",": str.maketrans("−,", "-.", ".'’\u00a0\u202f"),
}


def split(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without quotes and stray spaces. A space as delimiter stands for any run of them."""
    line = line.strip(" \r\n")
    if '"' in line:
        # csv refuses line breaks, very long cells and, before Python 3.11, NUL.
        line = line[: limits.LINE].replace("\r", " ").replace("\0", "\ufffd")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    elif delimiter == " ":
        cells = line.split()
    else:
        cells = line.split(delimiter)
    return list(map(str.strip, cells))


def key(name: str) -> str:
    """A name as it is compared: without case, stray spaces or differences of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def loose_key(name: str) -> str:
    """A name's `key` without spaces and underscores, which is the same for accX, acc_x and "Acc X"."""
    return key(name).replace(" ", "").replace("_", "")


def fields(count: int) -> str:
    """The width of a row, for a message."""
    return "1 field" if count == 1 else f"{count} fields"


def excerpt(cell: str) -> str:
    """The start of a cell in quotes, for a message."""
    return quoted(cell[:_SHOWN_CHARACTERS])


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or one of the usual ways to write that there is no value."""
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    digits = cell.removeprefix("-").replace(".", "", 1)
    if digits.isdecimal():  # most numbers are that plain, and this is far quicker than the pattern
        return True
    return _NUMBER.fullmatch(cell) is not None and not is_date(cell)


def is_date(cell: str) -> bool:
    """Whether a cell looks like a date, a time of day or a duration. 1.234.567 is a number."""
    return bool(_DATE.fullmatch(cell) or DURATION.fullmatch(cell)) and not has_thousands(cell, ",")


def is_value(cell: str) -> bool:
    """Whether a cell holds what samples hold and headers do not: a number or a date."""
    return is_number(cell) or is_date(cell)


def has_thousands(cell: str, decimal: str) -> bool:
    """Whether the cell reads as a number with thousands separators, given this decimal mark."""
    return _WITH_THOUSANDS[decimal].fullmatch(cell) is not None


def number(cell: str, decimal: str = ".") -> float:
    """The value of a cell, or NaN where it is missing. Raises ValueError where it holds anything else."""
    is_numeric = _NUMBER.fullmatch(cell) or (decimal == "," and _COMMA_WITHOUT_DECIMALS.fullmatch(cell))
    if not is_numeric:
        if is_missing(cell) or _NAN_WITH_PAYLOAD.fullmatch(cell):
            return math.nan
        raise ValueError(f"{excerpt(cell)} is not a number")
    other_mark = "," if decimal == "." else "."
    if other_mark in cell and not has_thousands(cell, decimal):
        raise ValueError(f"{excerpt(cell)} is not a number where the decimal mark is {quoted(decimal)}")
    try:
        return float(cell.translate(_TO_PYTHON_SPELLING[decimal]))
    except ValueError:  # two decimal marks
        raise ValueError(f"{excerpt(cell)} is not a number") from None


def to_values(cells: Sequence[str], decimal: str = ".") -> Array:
    """The `number` of each cell, as float32. Spaces around a cell do not count."""
    with np.errstate(over="ignore"):
        values = plain_numbers(cells, decimal, np.float32)
        if values is None:
            values = np.array([number(cell.strip(), decimal) for cell in cells], np.float32)
    return values


def plain_numbers(cells: Sequence[str], decimal: str, dtype: type = np.float64) -> Array | None:
    """A fast path: the `number` of each cell, or None unless Python's `float` reads them all alike."""
    text = "".join(cells)
    if "_" in text:  # `float` takes 1_000 for a thousand
        return None
    if decimal == ",":
        if "." in text:
            return None
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array(cells, dtype)
    except ValueError:
        return None
