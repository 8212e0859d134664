"""Finds where the samples of a table start, and the names above them. It works on rows that are split into cells."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from tsedge.tables import clock_values
from tsedge.tables.cells import is_date, is_missing, is_number, is_value
from tsedge.tables.layout import HEAD, NoTable

Row = Sequence[str]

_ROWS_FOR_VALUE_COLUMNS = 40  # the last rows of the head, which show the columns that hold values
_MAX_UNNAMED_COLUMNS = 2  # in a header
_MIN_NAMES = 2  # in the header of several columns. A single word is a title.
_UNIT = re.compile(r"[(\[].*[)\]]|[mµun]?s|sec|m?g|m/s.*|(deg|rad|°).*|[µum]?[tv]|h?pa|%|-", re.I)

_ROWS_FOR_START_TIME = 3  # the first rows, among which a start time is looked for
_ROWS_BELOW_START_TIME = 17  # a start time must be unlike the cells of these
_MIN_ROWS_BELOW_START_TIME = 2
_SHORTEST_TIME = 8  # characters
_MAX_EXTRA_DIGITS = 2  # a first value with more digits than this beyond those below it is no measurement
_RATE = re.compile(r"[1-9]\d*([.,]0+)?")


@dataclass(frozen=True)
class Body:
    """The samples among the first rows of a table."""

    start: int  # the position of the first
    rows: Sequence[Row]

    @property
    def width(self) -> int:
        return len(self.rows[0])


def find_body(rows: Mapping[int, Row], head_size: int) -> Body:
    """`rows` are the filled ones among the first `head_size` lines, by their positions."""
    first = _first_sample(rows, head_size)
    width = len(rows[first])
    positions = [position for position, row in rows.items() if position >= first and len(row) == width]
    samples = [rows[position] for position in positions]
    preamble = _preamble_rows(samples)
    return Body(start=positions[preamble], rows=samples[preamble:])


def find_header(above: Sequence[Row], sample: Row) -> Row | None:
    """The row of names among the rows above the first sample."""
    fitted = [_fit_end(row, sample) for row in above]
    candidates = [row for row in fitted if len(row) == len(sample) and _may_be_names(row)]
    if len(candidates) > 1 and _are_units(candidates[-1]):
        candidates.pop()
    return candidates[-1] if candidates else None


def starts_with_column_numbers(body: Body) -> bool:
    """Whether the first row is the 0, 1, 2 that pandas writes above unnamed columns."""
    if len(body.rows) <= 1:
        return False
    first, second = body.rows[:2]
    has_index_column = first[0] == ""
    names = first[1:] if has_index_column else first
    counts_up = len(names) > 1 and all(name == str(number) for number, name in enumerate(names))
    return counts_up and (has_index_column or any("." in cell for cell in second))


def _first_sample(rows: Mapping[int, Row], head_size: int) -> int:
    where = f" in its first {head_size} lines" if head_size >= HEAD else ""
    with_values = {position: row for position, row in rows.items() if any(map(is_value, row))}
    if not with_values:
        raise NoTable(f"has no rows of numbers{where}")
    usual_width, _ = Counter(map(len, with_values.values())).most_common(1)[0]
    candidates = {position: row for position, row in with_values.items() if len(row) == usual_width}

    last_rows = list(candidates.values())[-_ROWS_FOR_VALUE_COLUMNS:]
    value_columns = [number for number, column in enumerate(zip(*last_rows, strict=True)) if _half_are_values(column)]
    for position, row in candidates.items():
        if _are_sample_cells([row[number] for number in value_columns]):
            return position
    raise NoTable(f"has no column of numbers{where}")


def _half_are_values(column: Sequence[str]) -> bool:
    """This stops at the half, which saves much of the time that a wide table takes."""
    half = (len(column) + 1) // 2
    return len(list(islice(filter(is_value, column), half))) == half


def _are_sample_cells(row: Row) -> bool:
    mostly_values = sum(map(is_value, row)) > len(row) / 2
    return mostly_values or all(is_value(cell) or is_missing(cell) for cell in row)


def _preamble_rows(rows: Sequence[Row]) -> int:
    """How many of the first rows are no samples: a start time in the place of values, and a rate for each below it."""
    below = rows[_ROWS_FOR_START_TIME : _ROWS_FOR_START_TIME + _ROWS_BELOW_START_TIME]
    if len(below) < _MIN_ROWS_BELOW_START_TIME:
        return 0
    with_start_time = [number for number in range(_ROWS_FOR_START_TIME) if _has_start_time(rows[number], below)]
    if not with_start_time:
        return 0
    last = with_start_time[-1]
    if last == 0 and _are_start_and_rate(rows[0], rows[1]):
        return 2
    return last + 1


def _has_start_time(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has a time in a column that goes on with ordinary numbers."""
    for position, cell in enumerate(row):
        if not _is_time(cell):
            continue
        column = [other[position] for other in below]
        if not all(is_number(other) and not _is_time(other) for other in column):
            continue
        if is_date(cell) or _whole_digits(cell) > max(map(_whole_digits, column)) + _MAX_EXTRA_DIGITS:
            return True
    return False


def _are_start_and_rate(first: Row, second: Row) -> bool:
    """Whether each of two rows has one value in all columns, and that of the second is a whole number."""
    return len(set(first)) == 1 and len(set(second)) == 1 and _RATE.fullmatch(second[0]) is not None


def _is_time(cell: str) -> bool:
    if len(cell) < _SHORTEST_TIME:
        return False
    with_point = cell.replace(",", ".")
    if with_point.replace(".", "", 1).isdecimal():
        return clock_values.is_epoch(float(with_point))
    return is_date(cell)


def _whole_digits(number: str) -> int:
    """How many digits stand before the decimal mark."""
    return len(number.replace(",", ".").partition(".")[0])


def _fit_end(row: Row, sample: Row) -> Row:
    """A header may have or lack a delimiter at its end, whatever the samples do."""
    if len(row) == len(sample) - 1 and not sample[-1]:
        return [*row, ""]
    if len(row) == len(sample) + 1 and not row[-1]:
        return row[:-1]
    return row


def _may_be_names(row: Row) -> bool:
    names = [cell for cell in row if cell]
    needed = max(min(_MIN_NAMES, len(row)), len(row) - _MAX_UNNAMED_COLUMNS)
    if len(names) < needed or any(map(is_value, names)) or all(map(is_missing, names)):
        return False
    return any(character.isalpha() for character in "".join(names))


def _are_units(row: Row) -> bool:
    return sum(_UNIT.fullmatch(cell) is not None for cell in row) > len(row) / 2
