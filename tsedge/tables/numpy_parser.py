"""A fast path: parses plain lines in one call of numpy. It gives exactly the reference parser's rows, or declines."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.signal import dates
from tsedge.tables import dialect
from tsedge.tables.layout import Layout
from tsedge.tables.lines import has_long_line
from tsedge.tables.rows import Rows

NO_MARK = "\x01"  # a control character that no number holds
MICROSECONDS = 1e6  # in a second

_UNREAD = "U1"  # the cheapest type, for a column that is only counted
_DIGITS_TO_ZEROS = str.maketrans("123456789", "000000000")
_ISO_SHAPE = re.compile(r"0000-00-00([T ]00:00(:00(\.0+)?)?Z?)?")


def layout_suits_fast_paths(layout: Layout) -> bool:
    """Libraries need a delimiter that is no decimal mark, and one type for each column."""
    has_one_type_each = set(layout.columns.with_numbers).isdisjoint(layout.columns.with_text)
    return has_one_type_each and layout.delimiter != layout.decimal


def text_suits_fast_paths(text: str) -> bool:
    """Whether a text is free of what libraries would take for samples, or read otherwise than the reference does."""
    if not text or text.isspace() or "\0" in text or NO_MARK in text:
        return False
    return not dialect.may_hold_comments(text) and not has_long_line(text)


class NumpyParser:
    """It is built once for a layout, since a live source calls it for every few lines."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        columns = layout.columns
        types = dict.fromkeys(range(len(layout.names)), _UNREAD)
        for position in columns.with_numbers:
            types[position] = "f8" if position in (columns.time, columns.counter) else "f4"
        types.update(dict.fromkeys(columns.with_text, "O"))
        self._record = np.dtype([(str(position), kind) for position, kind in types.items()])
        self._channel_fields = [str(position) for position in columns.channels]
        self._respells = layout.decimal == "," or layout.decimal_open
        self._converters: dict[Any, Any] = dict.fromkeys(columns.with_text, _as_typed if self._respells else str.strip)
        self._applies = layout_suits_fast_paths(layout)

    def parse(self, lines: Sequence[str]) -> Rows | None:
        layout = self.layout
        columns = self.layout.columns
        lines = layout.punctuation.remove_from_all(lines)
        text = "\n".join(lines)
        if not self._applies or '"' in text or not text_suits_fast_paths(text):
            return None
        try:
            table = self._load(_respell(text, layout).split("\n") if self._respells else lines)
            ticks = None if columns.time is None else _ticks(table[str(columns.time)], columns.time_format)
        except ValueError:
            return None

        values = np.empty((len(table), len(self._channel_fields)), np.float32)
        for channel, field in enumerate(self._channel_fields):
            values[:, channel] = table[field]
        labels = None if columns.label is None else table[str(columns.label)]
        groups = None if columns.group is None else table[str(columns.group)]
        return Rows(values, ticks, labels, groups)

    def _load(self, lines: Sequence[str]) -> Array:
        """A record for each line, whose fields are named by their positions."""
        return np.loadtxt(
            lines,
            dtype=self._record,
            comments=None,
            delimiter=None if self.layout.delimiter == " " else self.layout.delimiter,
            converters=self._converters or None,
            ndmin=1,
            encoding=None,
        )


def _respell(text: str, layout: Layout) -> str:
    """The text with points for its decimal commas, as numpy needs it.

    Its own points mark thousands, or are a decimal mark that shows only now. Those are made to fail.
    """
    text = text.replace(".", NO_MARK)
    return text if layout.decimal_open else text.replace(",", ".")


def _as_typed(cell: str) -> str:
    """Undo `_respell` for a name or a date."""
    return cell.strip().replace(".", ",").replace(NO_MARK, ".")


def _ticks(column: Array, time_format: str | None) -> Array:
    if time_format:
        return _seconds(column.tolist(), time_format)
    if not np.isfinite(column).all():
        raise ValueError("a time is missing")
    return column


def _seconds(stamps: list[str], time_format: str) -> Array:
    if time_format != dates.ISO:
        return np.array([dates.seconds(stamp, time_format) for stamp in stamps])
    # numpy reads more than dates, such as 1700000000 for a year. The stamps have only a few shapes to check.
    text = "\n".join(stamps)
    shapes = set(text.translate(_DIGITS_TO_ZEROS).split("\n"))
    if not all(map(_ISO_SHAPE.fullmatch, shapes)):
        raise ValueError("a time is no date")
    if "Z" in text:  # numpy warns of any zone
        stamps = text.replace("Z", "").split("\n")
    microseconds = np.array(stamps, "datetime64[us]").astype(np.int64)
    return microseconds / MICROSECONDS
