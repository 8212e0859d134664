"""Works out a table's layout from its first lines, for files and live sources alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from statistics import median

from tsedge import limits
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import Inputs, ReadOptions, is_numbered, numbered
from tsedge.tables import cells, clocks
from tsedge.tables.cells import is_date, is_missing, is_number, key
from tsedge.tables.columns import Columns, assign, refuse_lost_numbers
from tsedge.tables.mixed_sources import refuse_turns

HEAD = 1000  # lines of a file that the layout is worked out from
_DELIMITERS = "\t;,| "
_OPENERS = "([<>$*!@&"  # what firmware puts before the first value of a line
_CLOSERS = ")]>;,|$*!#&"
_SHORTEST_TIME = 8  # characters
_PREAMBLE = 3  # rows among which a start time is looked for
_NUMBERED_NAME = re.compile(r'[ "]*(#\d+)"?[,;|\t ]')
_STARTS_WITH_NUMBER = re.compile(r'[ "]*[+-]?[\d.]+"?([,;|\t :/-]|$)')
_SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a cell such as #DIV/0! starts no comment
_FRACTION = re.compile(r'(^|[\s;|"])[+-]?\d+[.,]\d+([eE][+-]?\d+)?($|[\s;|"])')
_COMMENT = re.compile(r'\n[ \t,;|"]*(%|//)')
_UNIT = re.compile(r"[(\[].*[)\]]|[mµun]?s|sec|m?g|m/s.*|(deg|rad|°).*|[µum]?[tv]|h?pa|%|-", re.I)


class NoTable(TsedgeError):
    """The text holds no table of numbers at all."""


@dataclass(frozen=True)
class Frame:
    """The punctuation around every line, as in `<1,2,3>` or `1,2,3;`."""

    start: str = ""
    end: str = ""

    def __bool__(self) -> bool:
        return bool(self.start or self.end)

    def remove(self, lines: Sequence[str]) -> Sequence[str]:
        if not self:
            return lines
        return [line.strip(" ").removeprefix(self.start).removesuffix(self.end) for line in lines]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    skip: int  # lines above the first sample
    names: tuple[str, ...]
    columns: Columns
    frame: Frame = Frame()
    decimal_open: bool = False  # whether the first lines held whole numbers only
    starts_with_name: bool = False  # whether the first column holds text, so that `#1` there is no comment

    @property
    def headed(self) -> bool:
        return not all(map(is_numbered, self.names))


def is_blank(line: str) -> bool:
    """Whether a line holds neither a sample nor a fault: it is empty, an empty row, or a comment."""
    line = line.strip(' \t\r\n,;|"')
    return not line or (line.startswith(("#", "%", "//")) and not _SHEET_ERROR.match(line))


def _starts_with_numbered_name(line: str) -> bool:
    """Whether a line starts as `#1,` does. That is a comment, unless the first column holds names."""
    return _NUMBERED_NAME.match(line) is not None


def is_row(line: str, layout: Layout) -> bool:
    """Whether a line of a table is a sample or a fault."""
    if not is_blank(line):
        return True
    if not layout.starts_with_name or not _starts_with_numbered_name(line):
        return False
    row = cells.split(line, layout.delimiter)
    return len(row) == len(layout.names) and all(
        _is_value(row[at]) or is_missing(row[at]) for at in layout.columns.channels
    )


def may_hold_comments(text: str) -> bool:
    """Whether lines need a closer look than a fast parser gives them, which takes a comment for a row if it fits."""
    return "#" in text or (("%" in text or ("/" in text and "//" in text)) and bool(_COMMENT.search("\n" + text)))


def has_values(line: str) -> bool:
    """A quick guess at whether a line is a sample."""
    if is_blank(line) and not _starts_with_numbered_name(line):
        return False
    line = line.strip().lstrip(_OPENERS).rstrip(_CLOSERS)
    return any(_count_values(cells.split(line, mark)) for mark in _DELIMITERS)


def detect(lines: Sequence[str], reading: ReadOptions, expected: Inputs | None = None) -> Layout:
    """The layout of the table that starts with `lines`. With `expected`, channels come in a model's order."""
    limits.check("characters in a line", max(map(len, lines), default=0), limits.LINE)
    frame = _frame(lines)
    lines = frame.remove(lines)
    filled = _filled(lines)
    if not filled:
        raise NoTable("is empty")
    delimiter = _delimiter(list(filled.values()))
    rows = {number: cells.split(line, delimiter) for number, line in filled.items()}
    skip, width = _first_sample(rows, len(lines))
    if not reading.row_channels:
        _check_width(width)
    numbers = [number for number, row in rows.items() if number >= skip and len(row) == width]
    numbers = numbers[_preamble([rows[number] for number in numbers[:20]]) :]
    skip, body = numbers[0], [rows[number] for number in numbers]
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
    samples = (lines[number] for number in numbers)
    decimal_open = delimiter != "," and not reading.decimal and not any(map(shows_decimal, samples))
    starts_with_name = not _is_value(body[-1][0]) and not is_missing(body[-1][0])
    return Layout(delimiter, decimal, skip, names, columns, frame, decimal_open, starts_with_name)


def _filled(lines: Sequence[str]) -> dict[int, str]:
    """The lines that are neither empty nor comments, by their positions.

    A name such as `#1` comes again and again. The time of a sample that is commented out comes once.
    """
    filled = {number: line for number, line in enumerate(lines) if not is_blank(line)}
    named = {number: match[1] for number, line in enumerate(lines) if (match := _NUMBERED_NAME.match(line))}
    names_repeat = 2 * len(set(named.values())) <= len(named)
    if not named or not names_repeat or any(map(_STARTS_WITH_NUMBER.match, list(filled.values())[-20:])):
        return filled
    return {number: lines[number] for number in sorted({*filled, *named})}


def shows_decimal(text: str) -> bool:
    """Whether lines that are not split by commas hold a number with a point or a comma in it."""
    return ("." in text or "," in text) and _FRACTION.search(text) is not None


def with_decimal(layout: Layout, row: Sequence[str]) -> Layout:
    """A layout whose decimal mark was open, with that of the first row to show one."""
    return replace(layout, decimal=_decimal(row, layout.delimiter, ReadOptions()), decimal_open=False)


def check_later_lines(lines: Sequence[str], layout: Layout) -> None:
    """Stop where later lines show what the first did not: a second device, or numbers in a column that is left out."""
    columns = layout.columns
    if all(_is_constant(lines, layout.delimiter, at) for at in {*columns.sources, *columns.without_numbers}):
        return
    rows = [cells.split(line, layout.delimiter) for line in layout.frame.remove(lines)]
    rows = [row for row in rows if len(row) == len(layout.names)]
    check_later_cells(layout.names, list(zip(*rows, strict=True)), columns, layout.decimal)


def check_later_cells(names: Sequence[str], later: Sequence[Sequence[str]], columns: Columns, decimal: str) -> None:
    """The same for the cells of each column."""
    if not later:
        return
    stamps = None if columns.time is None else later[columns.time]
    for at in columns.sources:
        refuse_turns(names[at], later[at], not is_number(later[at][0]), stamps, decimal)
    for at in columns.without_numbers:
        refuse_lost_numbers(names[at], later[at])


def _is_constant(lines: Sequence[str], delimiter: str, at: int) -> bool:
    """Whether a column surely has one value. Most have, and this is far quicker than splitting lines with care."""
    if '"' in "".join(lines):
        return False
    rows = (line.split(None if delimiter == " " else delimiter, at + 1) for line in lines)
    return len({row[at] for row in rows if len(row) > at}) <= 1


def _frame(lines: Sequence[str]) -> Frame:
    """The punctuation that most lines start or end with, and that has no other job in them."""
    later = [line.strip(" ") for line in lines[len(lines) // 2 :][-20:] if not is_blank(line)]
    if not later:
        return Frame()
    start = Counter(line[: len(line) - len(line.lstrip(_OPENERS))] for line in later).most_common(1)[0]
    end = Counter(line[len(line.rstrip(_CLOSERS)) :] for line in later).most_common(1)[0]
    frame = Frame(*(marks if 2 * count > len(later) else "" for marks, count in (start, end)))
    if not frame.end:
        return frame
    # A delimiter at the end is an empty cell, and a bracket that is opened on the way belongs to the last cell.
    top = [line for line in lines[:4] if not is_blank(line)]
    inner = "".join(frame.remove([*top, *later]))
    has_other_job = frame.end[-1] in inner or {")": "(", "]": "["}.get(frame.end[-1], "\n") in "".join(
        frame.remove(later)
    )
    return Frame(frame.start) if has_other_job else frame


def _check_width(width: int) -> None:
    try:
        limits.check("columns", width, 2 * limits.CHANNELS)
    except TsedgeError as error:
        raise TsedgeError(f"{error}; if each row is a whole series, give --row-channels N") from None


def _preamble(rows: Sequence[Sequence[str]]) -> int:
    """How many of the first rows are no samples: a start time in the place of values, and a rate for each below it."""
    first, later = rows[:_PREAMBLE], rows[_PREAMBLE:]
    if len(later) < 2:
        return 0
    starts = [
        number
        for number, row in enumerate(first)
        for at, cell in enumerate(row)
        if _is_time(cell) and not any(_is_time(other[at]) or not is_number(other[at]) for other in later)
        if _digits(cell) > max(_digits(other[at]) for other in later) + 2 or is_date(cell)
    ]
    if not starts:
        return 0
    start, below = rows[starts[-1]], rows[starts[-1] + 1]
    states_rate = len(set(start)) == len(set(below)) == 1 and re.fullmatch(r"[1-9]\d*([.,]0+)?", below[0])
    return starts[-1] + (2 if states_rate and not starts[-1] else 1)


def _is_time(cell: str) -> bool:
    if len(cell) < _SHORTEST_TIME:
        return False
    plain = cell.replace(",", ".")
    return clocks.is_epoch(float(plain)) if plain.replace(".", "", 1).isdecimal() else is_date(cell)


def _digits(number: str) -> int:
    """How many digits stand before the decimal mark."""
    return len(number.replace(",", ".").partition(".")[0])


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _half_are_values(column: Sequence[str]) -> bool:
    half = (len(column) + 1) // 2
    return len(list(islice(filter(_is_value, column), half))) == half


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
    where = f" in its first {count} lines" if count >= HEAD else ""
    numeric = {number: row for number, row in rows.items() if any(map(_is_value, row))}
    if not numeric:
        raise NoTable(f"has no rows of numbers{where}")
    width = Counter(map(len, numeric.values())).most_common(1)[0][0]
    alike = {number: row for number, row in numeric.items() if len(row) == width}
    probe = list(alike.values())[-40:]
    valued = [at for at in range(width) if _half_are_values([row[at] for row in probe])]
    for number, row in alike.items():
        values = sum(_is_value(row[at]) for at in valued)
        if 2 * values > len(valued) or all(_is_value(row[at]) or is_missing(row[at]) for at in valued):
            return number, width
    raise NoTable(f"has no column of numbers{where}")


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


def _decimal(sample: Sequence[str], delimiter: str, reading: ReadOptions) -> str:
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
        f"the comma in {quoted(commas[0])} can be a decimal mark or a thousands separator; "
        "give --decimal , or --decimal ."
    )


def repeats_header(row: Sequence[str], layout: Layout) -> bool:
    """Whether a row is the header again, as after a logger's restart."""
    names = [key(name) for name in layout.names]
    return len(row) == len(names) and all(key(row[at]) == names[at] for at in layout.columns.channels)
