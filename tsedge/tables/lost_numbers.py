"""Notices measurements in a column that is left out as text, such as 0.97 g, or numbers among error codes."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tsedge.errors import TsedgeError, quoted
from tsedge.tables import cells

_NUMBER_IN_TEXT = re.compile(
    r"""
    \W{0,3}?                                   # punctuation
    ( [a-z]\w*[ ]?[:=][ ]? | [a-z]+'(?=[-\d]) )?  # a name, as in x=, or the b' of Python's bytes
    [+-]?\d+([.,]\d+)?
    \D{0,8}[23]?                               # a unit, as in m/s2
    """,
    re.I | re.VERBOSE,
)
_LINE_STAMP = re.compile(r"[(\[#](\d{1,18})[)\]]?:?")  # the (1250) that a logger puts before a line
_HEXADECIMAL = re.compile(r"[\da-f]+", re.I)

_FEW_VALUES = 8  # a column of text with more different numbers in it is a measurement
_MAX_ROWS_PER_NUMBER = 10  # rarer numbers are no measurement


def refuse_lost_numbers(name: str, column: Sequence[str]) -> None:
    """Stop where the cells of a column that is no channel hold a measurement."""
    with_number = [cell for cell in column if _NUMBER_IN_TEXT.fullmatch(cell)]
    if len(set(with_number)) <= _FEW_VALUES or len(with_number) < len(column) // _MAX_ROWS_PER_NUMBER:
        return
    if _are_checksums(column) or _are_line_stamps(with_number):
        return
    texts = [cell for cell in column if not cells.is_number(cell) and not cells.is_missing(cell)]
    cause = f"also text, such as {cells.excerpt(texts[0])}" if texts else "none in its first rows"
    raise TsedgeError(
        f"has numbers in column {quoted(name)}, but {cause}. Leave only numbers in it, or say with --channels which "
        "columns to use"
    )


def _are_checksums(column: Sequence[str]) -> bool:
    return all(map(_HEXADECIMAL.fullmatch, column)) and not all(map(str.isdecimal, column))


def _are_line_stamps(column: Sequence[str]) -> bool:
    stamps = []
    for cell in column:
        stamp = _LINE_STAMP.fullmatch(cell)
        if stamp is None:
            return False
        stamps.append(int(stamp[1]))
    return all(earlier <= later for earlier, later in pairwise(stamps))
