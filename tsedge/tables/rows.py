"""Turns lines of a table whose layout is known into arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.signal import dates
from tsedge.tables import cells
from tsedge.tables.layout import Layout, is_row, may_hold_comments, repeats_header, shows_decimal, with_decimal
from tsedge.tables.messages import UNFIT


@dataclass(frozen=True)
class Fault:
    """A line that is no sample."""

    line: int  # position among the lines given
    row: int  # samples before it
    reason: str


@dataclass(frozen=True)
class Rows:
    values: Array  # (n, channels) float32, NaN where missing
    ticks: Array | None = None  # the time column in its own unit; dates as seconds
    labels: Array | None = None
    groups: Array | None = None
    faults: tuple[Fault, ...] = ()

    def between(self, start: int, stop: int) -> "Rows":
        """These samples, without the faults."""
        ticks, labels, groups = (
            None if column is None else column[start:stop] for column in (self.ticks, self.labels, self.groups)
        )
        return Rows(self.values[start:stop], ticks, labels, groups)


class RowParser:
    """Parses a block of lines in one library call, and line by line where that finds anything unusual."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        columns = layout.columns
        kinds = dict.fromkeys(range(len(layout.names)), "U1") | dict.fromkeys(columns.channels, "f4")
        kinds |= {at: "O" for at in (columns.label, columns.group) if at is not None}
        if columns.counter is not None:
            kinds[columns.counter] = "f8"
        if columns.time is not None:
            kinds[columns.time] = "U40" if columns.time_format else "f8"
        self._record = np.dtype([(str(at), kind) for at, kind in kinds.items()])

    def parse(self, lines: Sequence[str]) -> Rows:
        lines = self.layout.frame.remove(lines)
        try:
            return self._parse_block(lines)
        except ValueError:
            return self._parse_each(lines)

    def _parse_block(self, lines: Sequence[str]) -> Rows:
        layout, columns = self.layout, self.layout.columns
        text = "\n".join(lines)
        if not text.strip() or '"' in text or may_hold_comments(text) or max(map(len, lines)) > limits.LINE:
            raise ValueError("needs a closer look")
        if layout.decimal_open and shows_decimal(text):
            raise ValueError("the decimal mark shows only here")
        delimiter = None if layout.delimiter == " " else layout.delimiter
        table = words = None
        if layout.decimal == ",":
            if "." in text and not columns.time_format:
                raise ValueError("mixed decimal marks")
            lines, as_typed = text.replace(",", ".").split("\n"), lines
            texts = [at for at in (columns.label, columns.group) if at is not None]
            if texts:
                kinds = [(str(at), "O") for at in texts]
                words = np.loadtxt(as_typed, kinds, None, delimiter, usecols=texts, ndmin=1)
        table = np.loadtxt(lines, self._record, None, delimiter, ndmin=1)
        values = np.empty((len(table), len(columns.channels)), np.float32)
        for position, at in enumerate(columns.channels):
            values[:, position] = table[str(at)]
        ticks = None if columns.time is None else table[str(columns.time)]
        if ticks is not None and columns.time_format:
            ticks = _dates(ticks, columns.time_format)
        if ticks is not None and not np.isfinite(ticks).all():
            raise ValueError("a time is missing")
        words = table if words is None else words
        labels = None if columns.label is None else words[str(columns.label)]
        groups = None if columns.group is None else _stripped(words[str(columns.group)])
        return Rows(values, ticks, labels, groups)

    def _parse_each(self, lines: Sequence[str]) -> Rows:
        columns = self.layout.columns
        rows: list[list[str]] = []
        values, ticks, faults = [], [], []
        for position, line in enumerate(lines):
            if not is_row(line, self.layout):
                continue
            try:
                limits.check("characters in a line", len(line), limits.LINE)
                if line == UNFIT:
                    raise ValueError("is no valid JSON, or lacks a channel")
                row = self._fit(cells.split(line, self.layout.delimiter))
                if repeats_header(row, self.layout):
                    continue
                if self.layout.decimal_open and shows_decimal(line):
                    self.layout = with_decimal(self.layout, row)
                sample = [cells.number(row[at], self.layout.decimal) for at in columns.channels]
                tick = self._tick(row)
                if columns.counter is not None and not cells.is_number(row[columns.counter] or "0"):
                    cells.number(row[columns.counter])  # raises, unless the cell is missing
            except ValueError as error:
                faults.append(Fault(position, len(rows), str(error)))
                continue
            rows.append(row)
            values.append(sample)
            ticks.append(tick)
        labels, groups = (
            None if at is None else np.array([row[at] for row in rows], object) for at in (columns.label, columns.group)
        )
        with np.errstate(over="ignore"):
            samples = np.array(values, np.float32).reshape(len(rows), len(columns.channels))
        return Rows(samples, None if columns.time is None else np.array(ticks), labels, groups, tuple(faults))

    def _fit(self, row: list[str]) -> list[str]:
        """The row, less or plus a delimiter at its end."""
        width, columns = len(self.layout.names), self.layout.columns
        if len(row) == width - 1 and width - 1 not in (*columns.channels, columns.time, columns.label):
            return [*row, ""]
        if len(row) < width or any(row[width:]):
            raise ValueError(f"has {cells.fields(len(row))} where the table has {width}")
        return row[:width]

    def _tick(self, row: Sequence[str]) -> float:
        columns = self.layout.columns
        if columns.time is None:
            return 0.0
        if columns.time_format:
            return dates.seconds(row[columns.time], columns.time_format)
        tick = cells.number(row[columns.time], self.layout.decimal)
        if not math.isfinite(tick):
            raise ValueError("has no time in the time column")
        return tick


def _stripped(texts: Array) -> Array:
    return np.array(list(map(str.strip, texts.tolist())), object)


def _dates(texts: Array, form: str) -> Array:
    if form == dates.ISO and np.char.str_len(texts).min() >= 10 and np.char.count(texts, ":").max() < 3:
        return dates.iso_seconds(texts)
    return np.array([dates.seconds(text.strip(), form) for text in texts.tolist()])
