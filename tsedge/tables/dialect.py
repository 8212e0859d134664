"""How a text table is written: its comments, its delimiter and its decimal mark."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median

from tsedge.errors import TsedgeError, quoted
from tsedge.tables import cells

DELIMITERS = "\t;,| "  # of two that fit equally well, the earlier is taken

_DELIBERATE_DELIMITERS = "\t;"  # on most lines, these are never an accident
_NO_DELIMITER = "\x1f"  # a control character that leaves a line in one piece
_LINES_FOR_DELIMITER = 24
_CELLS_FOR_DECIMAL_POINT = 2000

_EMPTY_ROW_CHARACTERS = ' \t\r\n,;|"'
_COMMENT_MARKS = ("#", "%", "//")
_COMMENT_AFTER_LINE_END = re.compile(r'\n[ \t,;|"]*(#|%|//)')
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a cell such as #DIV/0! starts no comment
_NUMBERED_NAME = re.compile(r'[ "]*(#\d+)"?[,;|\t ]')


def is_blank(line: str) -> bool:
    """Whether a line holds neither a sample nor a fault: it is empty, an empty row, or a comment."""
    line = line.strip(_EMPTY_ROW_CHARACTERS)
    if not line or line.isspace():
        return True
    return line.startswith(_COMMENT_MARKS) and not _SPREADSHEET_ERROR.match(line)


def numbered_name(line: str) -> str | None:
    """The `#1` of a line that starts as `#1,` does. That is a comment, unless the first column holds names."""
    found = _NUMBERED_NAME.match(line)
    return found[1] if found else None


def may_hold_comments(text: str) -> bool:
    """Whether any line of a text starts as a comment does."""
    # Looking for single characters is far quicker than the pattern, and most tables have none of them.
    has_a_mark = "#" in text or "%" in text or ("/" in text and "//" in text)
    return has_a_mark and _COMMENT_AFTER_LINE_END.search("\n" + text) is not None


@dataclass(frozen=True)
class _Fit:
    """What a delimiter makes of a usual line."""

    values: float  # how many of its cells are numbers or dates
    share_of_values: float  # among its filled cells
    splits: bool  # whether it has several cells


def guess_delimiter(lines: Sequence[str]) -> str:
    """The delimiter that leaves the fewest cells in which numbers run into other text. No line may be blank."""
    lines = lines[:: max(1, len(lines) // _LINES_FOR_DELIMITER)]
    text = "".join(lines)
    unsplit = _fit(lines, _NO_DELIMITER)
    fits = {delimiter: _fit(lines, delimiter) if delimiter in text else unsplit for delimiter in DELIMITERS}

    commas_fit_fully = fits[","].share_of_values == 1
    if not commas_fit_fully:
        for delimiter, fit in fits.items():
            if delimiter in _DELIBERATE_DELIMITERS and fit.splits and fit.share_of_values > 0:
                return delimiter
    # The space within a date leaves one value and one long text, which is a good share where most columns hold text.
    if fits[" "].share_of_values < 1 and any(fit.values > fits[" "].values for fit in fits.values()):
        del fits[" "]
    return max(fits, key=lambda delimiter: (fits[delimiter].share_of_values, fits[delimiter].splits))


def _fit(lines: Sequence[str], delimiter: str) -> _Fit:
    rows = [cells.split(line, delimiter) for line in lines]
    below_titles = rows[len(rows) // 2 :]
    counts = []
    shares = []
    for row in below_titles:
        filled = [cell for cell in row if cell]
        count = sum(map(cells.is_value, filled))
        counts.append(count)
        shares.append(count / len(filled) if filled else 0.0)
    return _Fit(values=median(counts), share_of_values=median(shares), splits=median(map(len, rows)) > 1)


def shows_decimal(cell: str) -> bool:
    """Whether a cell is a number with a point or a comma in it."""
    return ("." in cell or "," in cell) and cells.is_number(cell)


def guess_decimal(sample: Sequence[str], delimiter: str, stated: str | None = None) -> str:
    """The decimal mark of a table with these cells. Where they allow both, `stated` (--decimal) decides."""
    with_comma = [cell for cell in sample if "," in cell and cells.is_number(cell)]
    with_point = (cell for cell in islice(sample, _CELLS_FOR_DECIMAL_POINT) if "." in cell and cells.is_number(cell))
    if with_comma:
        return _decimal_beside_commas(with_comma, list(with_point), delimiter, stated)
    if delimiter == ",":
        return "."
    return _decimal_without_commas(with_point, delimiter, stated)


def _decimal_without_commas(with_point: Iterable[str], delimiter: str, stated: str | None) -> str:
    has_points = False
    for cell in with_point:
        if not cells.has_thousands(cell, ","):
            return "."
        has_points = True
    if stated:
        return stated
    # Spreadsheets write semicolons where the comma is taken as the decimal mark.
    return "," if delimiter == ";" and not has_points else "."


def _decimal_beside_commas(
    with_comma: Sequence[str], with_point: Sequence[str], delimiter: str, stated: str | None
) -> str:
    commas_may_mark_thousands = all(cells.has_thousands(cell, ".") for cell in with_comma)
    if not commas_may_mark_thousands:
        decimal_points = sum(not cells.has_thousands(cell, ",") for cell in with_point)
        return "," if len(with_comma) >= decimal_points else "."
    if with_point:
        return "."
    if stated:
        return stated
    if delimiter == ";":
        return ","
    raise TsedgeError(
        f"the comma in {quoted(with_comma[0])} can be a decimal mark or a thousands separator; "
        "give --decimal , or --decimal ."
    )
