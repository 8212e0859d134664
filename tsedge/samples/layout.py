"""Works out a table's layout from its first lines, for files and live sources alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median

from tsedge.errors import TsedgeError
from tsedge.samples import cells, limits
from tsedge.samples.cells import is_date, is_missing, is_number, key
from tsedge.samples.columns import Columns, assign
from tsedge.samples.reading import Inputs, Reading, is_numbered, numbered

HEAD = 1000  # lines of a file that the layout is worked out from
_DELIMITERS = "\t;,| "
_SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a cell such as #DIV/0! starts no comment
_UNIT = re.compile(r"[(\[].*[)\]]|[mµun]?s|sec|m?g|m/s.*|(deg|rad|°).*|[µum]?[tv]|h?pa|%", re.I)


class NoTable(TsedgeError):
    """The text holds no table of numbers at all."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    skip: int  # lines above the first sample
    names: tuple[str, ...]
    columns: Columns

    @property
    def headed(self) -> bool:
        return not all(map(is_numbered, self.names))


def is_blank(line: str) -> bool:
    """Whether a line holds neither a sample nor a fault: it is empty, an empty row, or a comment."""
    line = line.strip(' \t\r\n,;|"')
    return not line or (line.startswith(("#", "%", "//")) and not _SHEET_ERROR.match(line))


def has_values(line: str) -> bool:
    """A quick guess at whether a line is a sample."""
    return not is_blank(line) and any(_count_values(cells.split(line, mark)) for mark in _DELIMITERS)


def detect(lines: Sequence[str], reading: Reading, expected: Inputs | None = None) -> Layout:
    """The layout of the table that starts with `lines`. With `expected`, channels come in a model's order."""
    limits.check("characters in a line", max(map(len, lines), default=0), limits.LINE)
    filled = {number: line for number, line in enumerate(lines) if not is_blank(line)}
    if not filled:
        raise NoTable("is empty")
    delimiter = _delimiter(list(filled.values()))
    rows = {number: cells.split(line, delimiter) for number, line in filled.items()}
    skip, width = _first_sample(rows, len(lines))
    body = [row for number, row in rows.items() if number >= skip and len(row) == width]
    header = _header([cells.split(line.lstrip("#%/ "), delimiter) for line in lines[:skip]], body[0])
    if header is None and len(body) > 1 and _counts_columns(body[0], body[1]):
        header, skip, body = [""] * width, skip + 1, body[1:]
    if header is None and width == 2 and delimiter == ",":
        # "1,5" is one number if a single name, the user or the model says so.
        single = len(rows.get(skip - 1, [])) == 1 and " " not in rows[skip - 1][0]
        single = len(expected.channels) == 1 and single if expected else single
        if (single or reading.decimal == ",") and all(is_number(",".join(row)) for row in body):
            delimiter, width, body = ";", 1, [[",".join(row)] for row in body]
            header = _header([[line.strip()] for line in lines[:skip]], body[0])
    names = tuple(name or numbered(position) for position, name in enumerate(header or [""] * width))
    decimal = _decimal(list(chain.from_iterable(body)), delimiter, reading)
    columns = assign(names, list(zip(*body, strict=True)), decimal, reading, expected)
    return Layout(delimiter, decimal, skip, names, columns)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _count_values(row: Sequence[str]) -> int:
    return sum(map(_is_value, row))


def _delimiter(lines: Sequence[str]) -> str:
    """The delimiter that leaves the fewest cells in which numbers run into other text."""
    lines = lines[:: max(1, len(lines) // 24)]

    def merit(delimiter: str) -> tuple[float, bool]:
        rows = [cells.split(line, delimiter) for line in lines]
        filled = [[cell for cell in row if cell] or [""] for row in rows]
        share = median([_count_values(row) / len(row) for row in filled][len(rows) // 2 :])
        return float(share), bool(median([len(row) for row in rows]) > 1)

    text = "".join(lines)
    absent = merit("\x1f")  # the same for every delimiter that is not there
    merits = {delimiter: merit(delimiter) if delimiter in text else absent for delimiter in _DELIMITERS}
    # A tab or semicolon on most lines is never an accident, whatever text the cells hold.
    sure = [mark for mark in "\t;" if merits[mark][1] and merits[mark][0] and merits[","][0] < 1]
    return sure[0] if sure else max(merits, key=merits.__getitem__)


def _first_sample(rows: dict[int, list[str]], count: int) -> tuple[int, int]:
    """The line at which the samples start, and how many cells they have."""
    numeric = {number: row for number, row in rows.items() if any(map(_is_value, row))}
    if not numeric:
        raise NoTable(f"has no rows of numbers in its first {count} lines")
    width = Counter(map(len, numeric.values())).most_common(1)[0][0]
    limits.check("columns", width, 2 * limits.CHANNELS)
    alike = {number: row for number, row in numeric.items() if len(row) == width}
    probe = list(alike.values())[-40:]
    valued = [at for at in range(width) if 2 * sum(_is_value(row[at]) for row in probe) >= len(probe)]
    for number, row in alike.items():
        values = sum(_is_value(row[at]) for at in valued)
        if 2 * values > len(valued) or all(_is_value(row[at]) or is_missing(row[at]) for at in valued):
            return number, width
    raise NoTable(f"has no column of numbers in its first {count} lines")


def _header(above: Sequence[list[str]], sample: Sequence[str]) -> list[str] | None:
    """The row of names among the lines above the first sample."""
    width = len(sample)
    candidates = []
    for row in above:
        row = [*row, ""] if len(row) == width - 1 and not sample[-1] else row
        row = row[:-1] if len(row) == width + 1 and not row[-1] else row
        filled = [cell for cell in row if cell]
        if len(row) != width or len(filled) < max(min(2, width), width - 2) or _count_values(row):
            continue
        if any(char.isalpha() for char in "".join(filled)) and not all(map(is_missing, filled)):
            candidates.append(row)
    if len(candidates) > 1 and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in candidates[-1]) > width:
        candidates.pop()
    return candidates[-1] if candidates else None


def _counts_columns(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the first row is the 0, 1, 2 that pandas writes above unnamed columns."""
    names = first if first[0] else first[1:]
    counting = list(names) == [str(number) for number in range(len(names))]
    return counting and len(names) > 1 and (not first[0] or any("." in cell for cell in second))


def _decimal(sample: Sequence[str], delimiter: str, reading: Reading) -> str:
    commas = [cell for cell in sample if "," in cell and is_number(cell)]
    if not commas and delimiter == ",":
        return "."
    points = [cell for cell in sample[:2000] if "." in cell and is_number(cell)]
    if not commas:
        grouped = points and all(cells.is_grouped(cell, ",") for cell in points)
        usual = "," if delimiter == ";" and not points else "."
        return usual if points and not grouped else reading.decimal or usual
    if not all(cells.is_grouped(cell, ".") for cell in commas):
        return "," if len(commas) >= sum(not cells.is_grouped(cell, ",") for cell in points) else "."
    if points:
        return "."
    if reading.decimal or delimiter == ";":
        return reading.decimal or ","
    raise TsedgeError(
        f"the comma in {commas[0]!r} can be a decimal mark or a thousands separator; give --decimal , or --decimal ."
    )


def repeats_header(row: Sequence[str], layout: Layout) -> bool:
    """Whether a row is the header again, as after a logger's restart."""
    names = [key(name) for name in layout.names]
    return len(row) == len(names) and all(key(row[at]) == names[at] for at in layout.columns.channels)
