"""Reads intervals from a text table: one with a header, or a label track, which has start, end and label without."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data.label.intervals.header import Header, as_header
from tsedge.data.label.intervals.interval import AUDIO_SECONDS, Interval, Unit
from tsedge.data.wording import listed
from tsedge.errors import TsedgeError
from tsedge.tables import cells, dialect

_NUMBERED_FILE = re.compile(r"#\d")  # as in #1.csv, which starts no comment
_MOST_LINES_TO_HEADER = 20  # without blank lines and comments

_TRACK_COLUMNS = 3  # start, end and label
_FREQUENCY_LINE = "\\\t"  # starts the line that Audacity may write below a label, with the band that was selected
_AUDACITY_TIME = re.compile(r"-?\d+[.,]\d{6}")

_Line = tuple[int, str]  # its number, and its text


@dataclass(frozen=True)
class _Layout:
    header: Header
    delimiter: str
    width: int
    body: Sequence[_Line]


def read(path: Path, text: str, stated_decimal: str | None) -> list[Interval]:
    lines = list(enumerate(text.split("\n"), 1))
    layout = _with_header(lines) or _without_header(lines)
    if layout is None:
        raise TsedgeError(
            f"{path} needs a header with the columns start, end and label, or just those three in every row"
        )
    _check_header(path, layout.header)

    intervals = _read_rows(path, layout)
    times = [time for interval in intervals for time in (interval.start, interval.end)]
    try:
        decimal = dialect.guess_decimal(times, layout.delimiter, stated_decimal)
    except TsedgeError as error:
        raise TsedgeError(f"{path}: {error}") from None
    return [replace(interval, decimal=decimal) for interval in intervals]


def _with_header(lines: Sequence[_Line]) -> _Layout | None:
    filled_lines = [(number, line) for number, line in lines if not dialect.is_blank(line)]
    for position, (number, line) in enumerate(filled_lines[:_MOST_LINES_TO_HEADER]):
        # A title may have the words of a header too, as "Falls from start to end" does; the row below tells.
        next_lines = [text for _, text in filled_lines[position + 1 : position + 2]]
        for delimiter in dialect.DELIMITERS:
            row = cells.split(line, delimiter)
            header = None if any(map(cells.is_value, row)) else as_header(row)
            if header and (delimiter != " " or all(_has_a_start(text, delimiter, header) for text in next_lines)):
                return _Layout(header, delimiter, width=len(row), body=lines[number:])
    return None


def _has_a_start(line: str, delimiter: str, header: Header) -> bool:
    row = cells.split(line, delimiter)
    return header.start < len(row) and cells.is_value(row[header.start])


def _without_header(lines: Sequence[_Line]) -> _Layout | None:
    body = [(number, line) for number, line in lines if not dialect.is_blank(line)]
    body = [(number, line) for number, line in body if not line.startswith(_FREQUENCY_LINE)]
    if not body:
        return None
    delimiter = dialect.guess_delimiter([line for _, line in body])
    rows = [cells.split(line, delimiter) for _, line in body]
    first_times = rows[0][:2]
    if len(first_times) < 2 or not all(map(cells.is_value, first_times)):
        return None
    if any(any(row[_TRACK_COLUMNS:]) for row in rows):
        return None
    has_labels = any(any(row[2:]) for row in rows)
    is_audacity = delimiter == "\t" and all(map(_AUDACITY_TIME.fullmatch, first_times))
    unit = AUDIO_SECONDS if is_audacity else Unit()
    header = Header(start=0, end=1, label=2 if has_labels else None, file=None, unit=unit)
    return _Layout(header, delimiter, width=_TRACK_COLUMNS, body=body)


def _check_header(path: Path, header: Header) -> None:
    """A column of labels under another name must not pass for no labels."""
    if header.label is None and header.unknown:
        raise TsedgeError(
            f"{path} has no column named label, but has {listed(header.unknown)}. If such a column holds the labels, "
            "name it label; if the table has no labels, remove those columns"
        )


def _read_rows(path: Path, layout: _Layout) -> list[Interval]:
    header = layout.header
    last_column = max(header.start, header.end, header.label or 0, header.file or 0)
    intervals = []
    for number, line in layout.body:
        where = f"{path}, line {number}"
        row = cells.split(line, layout.delimiter)
        names_a_numbered_file = header.file == 0 and len(row) == layout.width and _NUMBERED_FILE.match(row[0])
        if dialect.is_blank(line) and not names_a_numbered_file:
            continue
        if len(row) <= last_column or any(row[layout.width :]):
            raise TsedgeError(f"{where}: has {cells.fields(len(row))} where the table has {layout.width} columns")
        if cells.is_missing(row[header.start]) or cells.is_missing(row[header.end]):
            raise TsedgeError(f"{where}: an interval needs both a start, and an end or a duration")
        intervals.append(
            Interval(
                where=where,
                file="" if header.file is None else row[header.file],
                start=row[header.start],
                end=row[header.end],
                label=None if header.label is None else row[header.label],
                unit=header.unit,
                duration_unit=header.duration_unit,
            )
        )
    return intervals
