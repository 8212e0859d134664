"""Reads a table of intervals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data.recordings import open_text
from tsedge.errors import TsedgeError
from tsedge.read_options import ReadOptions
from tsedge.tables import cells, clock_names
from tsedge.tables.dialect import is_blank

# What each column may be called, with the likeliest word first.
_START_WORDS = ("start", "begin", "onset", "from")
_END_WORDS = ("end", "stop", "offset", "to")
_LABEL_WORDS = ("label", "class", "activity", "event", "annotation")
_FILE_WORDS = ("file", "recording", "path")
_AFTER_WORD = r"([\W_].*|time|name|sample|sec|ms)"  # as in start_s or filename

_LEADING_START_WORD = re.compile(f"^({'|'.join(_START_WORDS)})")
_SAMPLE_UNIT = re.compile(r"sample|index|idx|row")
_NUMBERED_FILE = re.compile(r"#\d")  # as in #1.csv, which starts no comment
_DELIMITERS = "\t;,"
_MOST_LINES_TO_HEADER = 20  # without blank lines and comments


@dataclass(frozen=True)
class Unit:
    """What the header says of the unit of start and end. It may say nothing."""

    seconds: float | None  # in one unit
    is_samples: bool


@dataclass(frozen=True)
class Interval:
    """A row of the table, as it is written."""

    where: str  # the table and line, for messages
    file: str  # empty if the table has no such column
    start: str
    end: str
    label: str
    unit: Unit


@dataclass(frozen=True)
class _Header:
    """The positions of the columns, and how the rows below are to be read."""

    start: int
    end: int
    label: int
    file: int | None
    width: int
    delimiter: str
    unit: Unit


def read_intervals(path: Path) -> list[Interval]:
    with open_text(path) as file:
        lines = list(enumerate(file, 1))
    filled_lines = [(number, line) for number, line in lines if not is_blank(line)]
    for number, line in filled_lines[:_MOST_LINES_TO_HEADER]:
        for delimiter in _DELIMITERS:
            header = _as_header(line, delimiter)
            if header:
                return _read_rows(path, lines[number:], header)
    raise TsedgeError(f"{path} needs a header with the columns start, end and label")


def options_for_test_data(options: ReadOptions) -> ReadOptions:
    """The table of the training data labels the test data too, but only if every row names its file."""
    if options.intervals and all(interval.file for interval in read_intervals(Path(options.intervals))):
        return options
    return replace(options, intervals=None)


def _as_header(line: str, delimiter: str) -> _Header | None:
    """None unless this delimiter splits the line into the columns start, end and label."""
    names = [cells.key(name) for name in cells.split(line, delimiter)]
    start = _find_column(names, _START_WORDS)
    end = _find_column(names, _END_WORDS)
    label = _find_column(names, _LABEL_WORDS)
    if start is None or end is None or label is None:
        return None
    unit_text = _LEADING_START_WORD.sub("", names[start])
    return _Header(
        start=start,
        end=end,
        label=label,
        file=_find_column(names, _FILE_WORDS),
        width=len(names),
        delimiter=delimiter,
        unit=Unit(seconds=clock_names.stated_scale(unit_text), is_samples=bool(_SAMPLE_UNIT.search(unit_text))),
    )


def _find_column(names: Sequence[str], words: Sequence[str]) -> int | None:
    """The column that is named as one of these words, or else starts with one."""
    for expression in [*words, *(word + _AFTER_WORD for word in words)]:
        for position, name in enumerate(names):
            if re.fullmatch(expression, name):
                return position
    return None


def _read_rows(path: Path, numbered_lines: Sequence[tuple[int, str]], header: _Header) -> list[Interval]:
    last_column = max(header.start, header.end, header.label, header.file or 0)
    intervals = []
    for number, line in numbered_lines:
        where = f"{path}, line {number}"
        row = cells.split(line, header.delimiter)
        names_a_numbered_file = header.file == 0 and len(row) == header.width and _NUMBERED_FILE.match(row[0])
        if is_blank(line) and not names_a_numbered_file:
            continue
        if len(row) <= last_column:
            raise TsedgeError(f"{where}: has {cells.fields(len(row))} where the header has {header.width}")
        if not row[header.start] or not row[header.end]:
            raise TsedgeError(f"{where}: an interval needs both a start and an end")
        intervals.append(
            Interval(
                where=where,
                file="" if header.file is None else row[header.file],
                start=row[header.start],
                end=row[header.end],
                label=row[header.label],
                unit=header.unit,
            )
        )
    return intervals
