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

_UNREAD = "U1"  # the cheapest type, for a column that is only counted
_NO_MARK = "_"  # in the place of a point that is no decimal mark, it makes numpy refuse the number
_DIGITS_TO_ZEROS = str.maketrans("123456789", "000000000")
_ISO_SHAPE = re.compile(r"0000-00-00([T ]00:00(:00(\.0+)?)?Z?)?")


def suits_fast_paths(text: str, layout: Layout) -> bool:
    """Whether a text is free of what libraries would take for samples, or read otherwise than the reference does."""
    if layout.delimiter == layout.decimal or not text or text.isspace():
        return False
    return "\0" not in text and not dialect.may_hold_comments(text) and not has_long_line(text)


def has_one_type_for_each_column(layout: Layout) -> bool:
    """Whether no column is read both as numbers and as text, as one that is a channel and the label is."""
    return set(layout.columns.with_numbers).isdisjoint(layout.columns.with_text)


class NumpyParser:
    """It is built once for the columns of a table, since a live source calls it for every few lines."""

    def __init__(self, layout: Layout) -> None:
        columns = layout.columns
        types = dict.fromkeys(range(len(layout.names)), _UNREAD)
        types.update(dict.fromkeys(columns.with_numbers, "f8"))
        types.update(dict.fromkeys(columns.with_text, "O"))
        self._record = np.dtype([(str(position), kind) for position, kind in types.items()])
        self._text_columns = sorted(set(columns.with_text))
        self._text_record = np.dtype([(str(position), "O") for position in self._text_columns])
        self._converters: dict[Any, Any] = dict.fromkeys(self._text_columns, str.strip)
        self._applies = has_one_type_for_each_column(layout)

    def parse(self, lines: Sequence[str], layout: Layout) -> Rows | None:
        """`layout` is the one that the parser was built for, with the decimal mark as it is known by now."""
        lines = layout.punctuation.remove_from_all(lines)
        text = "\n".join(lines)
        if not self._applies or '"' in text or not suits_fast_paths(text, layout):
            return None
        try:
            numbers, texts = self._load(lines, text, layout)
            ticks = _ticks(numbers, texts, layout)
        except ValueError:
            return None

        columns = layout.columns
        values = np.empty((len(numbers), len(columns.channels)), np.float32)
        with np.errstate(over="ignore"):
            for channel, position in enumerate(columns.channels):
                values[:, channel] = numbers[str(position)]
        return Rows(
            values=values,
            ticks=ticks,
            labels=None if columns.label is None else texts[str(columns.label)],
            groups=None if columns.group is None else texts[str(columns.group)],
        )

    def _load(self, lines: Sequence[str], text: str, layout: Layout) -> tuple[Array, Array]:
        """Records from which to take the numbers, and records from which to take the names and dates."""
        respelt = _with_decimal_points(text, layout)
        if respelt == text:
            table = self._load_records(lines, self._record, layout)
            return table, table
        numbers = self._load_records(respelt.split("\n"), self._record, layout)
        if not self._text_columns:
            return numbers, numbers
        return numbers, self._load_records(lines, self._text_record, layout, only=self._text_columns)

    def _load_records(
        self, lines: Sequence[str], record: np.dtype[np.void], layout: Layout, only: Sequence[int] | None = None
    ) -> Array:
        return np.loadtxt(
            lines,
            dtype=record,
            comments=None,
            delimiter=None if layout.delimiter == " " else layout.delimiter,
            converters=self._converters or None,
            usecols=only,
            ndmin=1,
            encoding=None,
        )


def _with_decimal_points(text: str, layout: Layout) -> str:
    """The text as numpy needs it. Thousands separators, and a decimal mark that shows only now, are made to fail."""
    if layout.decimal_open:
        return text.replace(".", _NO_MARK)
    if layout.decimal == ",":
        return text.replace(".", _NO_MARK).replace(",", ".")
    return text


def _ticks(numbers: Array, texts: Array, layout: Layout) -> Array | None:
    columns = layout.columns
    if columns.time is None:
        return None
    if columns.time_format:
        return _seconds(texts[str(columns.time)].tolist(), columns.time_format)
    ticks: Array = numbers[str(columns.time)]
    if not np.isfinite(ticks).all():
        raise ValueError("a time is missing")
    return ticks


def _seconds(stamps: list[str], time_format: str) -> Array:
    if time_format != dates.ISO:
        return np.array([dates.seconds(stamp, time_format) for stamp in stamps])
    # numpy reads more than dates, such as 1700000000 for a year. The stamps have only a few shapes to check.
    shapes = set("\n".join(stamps).translate(_DIGITS_TO_ZEROS).split("\n"))
    if not all(map(_ISO_SHAPE.fullmatch, shapes)):
        raise ValueError("a time is no date")
    return dates.iso_seconds(np.array(stamps))
