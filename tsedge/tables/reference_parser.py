"""The parser that defines what the rows of a table are: an entry at a time, and a cell at a time.

The fast paths in `numpy_parser` and `arrow_parser` give exactly these rows, or decline.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge import limits
from tsedge.errors import quoted
from tsedge.signal import dates
from tsedge.tables import cells, dialect
from tsedge.tables.layout import Layout
from tsedge.tables.messages import BadMessage, Entry, TypedCell, as_text
from tsedge.tables.rows import BadEntry, Rows


@dataclass(slots=True)
class _Sample:
    values: list[float]
    tick: float | None
    label: str | None
    group: str | None


class ReferenceParser:
    """Its `layout` changes once if the decimal mark was open, at the first row that shows one."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def parse(self, entries: Sequence[Entry]) -> Rows:
        samples: list[_Sample] = []
        bad_entries = []
        for position, entry in enumerate(entries):
            try:
                sample = self._parse_entry(entry)
            except ValueError as error:
                bad_entries.append(BadEntry(position, samples_before=len(samples), reason=str(error)))
                continue
            if sample is not None:
                samples.append(sample)
        return self._as_rows(samples, tuple(bad_entries))

    def _parse_entry(self, entry: Entry) -> _Sample | None:
        """None for a blank line, a comment, or the header again. Raises ValueError for anything else."""
        row = split_entry(entry, self.layout)
        if row is None:
            return None
        if self.layout.decimal_open:
            self._settle_decimal(row)
        try:
            return self._parse_row(row)
        except ValueError:
            if self._repeats_header(row):
                return None
            raise

    def _parse_row(self, row: Sequence[TypedCell]) -> _Sample:
        columns = self.layout.columns
        decimal = self.layout.decimal
        values = [to_number(row[position], decimal) for position in columns.channels]
        tick = None if columns.time is None else to_tick(row[columns.time], columns.time_format, decimal)
        label = None if columns.label is None else as_text(row[columns.label])
        group = None if columns.group is None else as_text(row[columns.group])
        if columns.counter is not None:
            _check_counter(row[columns.counter], decimal)
        return _Sample(values, tick, label, group)

    def _settle_decimal(self, row: Sequence[TypedCell]) -> None:
        numbers = [row[position] for position in self.layout.columns.with_numbers]
        with_mark = [cell for cell in numbers if isinstance(cell, str) and dialect.shows_decimal(cell)]
        if with_mark:
            decimal = dialect.guess_decimal(with_mark, self.layout.delimiter)
            self.layout = replace(self.layout, decimal=decimal, decimal_open=False)

    def _repeats_header(self, row: Sequence[TypedCell]) -> bool:
        """Whether a row is the header again, as after a logger's restart."""
        names = self.layout.names
        channels = self.layout.columns.channels
        return all(cells.key(as_text(row[position])) == cells.key(names[position]) for position in channels)

    def _as_rows(self, samples: Sequence[_Sample], bad_entries: tuple[BadEntry, ...]) -> Rows:
        columns = self.layout.columns
        with np.errstate(over="ignore"):
            values = np.array([sample.values for sample in samples], np.float32)
        return Rows(
            values=values.reshape(len(samples), len(columns.channels)),
            ticks=None if columns.time is None else np.array([sample.tick for sample in samples], np.float64),
            labels=None if columns.label is None else np.array([sample.label for sample in samples], object),
            groups=None if columns.group is None else np.array([sample.group for sample in samples], object),
            bad_entries=bad_entries,
        )


def split_entry(entry: Entry, layout: Layout) -> Sequence[TypedCell] | None:
    """A cell for each column, or None for a blank line or a comment. Raises ValueError where they do not fit."""
    if isinstance(entry, str):
        return _split_line(entry, layout)
    if isinstance(entry, BadMessage):
        raise ValueError(entry.problem)
    if isinstance(entry.values, dict):
        return _split_object(entry.values, layout)
    return _fit_width(entry.values, layout)


def to_number(cell: TypedCell, decimal: str) -> float:
    """NaN where the cell is missing."""
    if isinstance(cell, float):
        return cell
    if isinstance(cell, str):
        return cells.number(cell.strip(), decimal)
    if cell is None:
        return math.nan
    try:
        return float(cell)
    except OverflowError:  # an integer with hundreds of digits
        return math.inf if cell > 0 else -math.inf


def to_tick(cell: TypedCell, time_format: str | None, decimal: str) -> float:
    """A time in the unit of its column, or a date as seconds."""
    if time_format:
        return dates.seconds(as_text(cell), time_format)
    tick = to_number(cell, decimal)
    if not math.isfinite(tick):
        raise ValueError("has no time in the time column")
    return tick


def _check_counter(cell: TypedCell, decimal: str) -> None:
    """A word in the place of the row number marks a row that is no sample, such as one of means."""
    if isinstance(cell, str) and not cells.is_number(cell):
        to_number(cell, decimal)  # raises, unless the cell is missing


def _split_line(line: str, layout: Layout) -> Sequence[TypedCell] | None:
    line = layout.punctuation.remove(line)
    if dialect.is_blank(line) and not _is_row_with_numbered_name(line, layout):
        return None
    limits.check("characters in a line", len(line), limits.LINE)
    try:
        return _fit_width(cells.split(line, layout.delimiter), layout)
    except ValueError as error:
        if line.count('"') % 2:
            raise ValueError(f"{error}, and a quote without its partner; no cell may hold a line break") from None
        raise


def _is_row_with_numbered_name(line: str, layout: Layout) -> bool:
    """Whether a line that starts like a comment is a sample whose first cell is a name such as `#1`."""
    if not layout.starts_with_name or not dialect.numbered_name(line):
        return False
    row = cells.split(line, layout.delimiter)
    if len(row) != len(layout.names):
        return False
    return all(cells.is_value(row[position]) or cells.is_missing(row[position]) for position in layout.columns.channels)


def _split_object(values: Mapping[str, TypedCell], layout: Layout) -> Sequence[TypedCell]:
    """An object may have further keys, and may lack any but those of the channels."""
    if not layout.keys:
        raise ValueError("has a message among its rows")
    for position in layout.columns.channels:
        if layout.keys[position] not in values:
            raise ValueError(f"is no valid JSON, or lacks a channel: {quoted(layout.keys[position])}")
    return list(map(values.get, layout.keys))


def _fit_width(row: Sequence[TypedCell], layout: Layout) -> Sequence[TypedCell]:
    """A row may have empty cells beyond the last column, and may lack a last column that is not read."""
    width = len(layout.names)
    columns = layout.columns
    if len(row) == width:
        return row
    if len(row) > width and all(cell == "" for cell in row[width:]):
        return row[:width]
    last = width - 1
    if len(row) == last and last not in (*columns.channels, columns.time, columns.label):
        return [*row, ""]
    raise ValueError(f"has {cells.fields(len(row))} where the table has {width}")
