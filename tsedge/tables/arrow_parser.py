"""A fast path for large files: parses lines with Arrow. It gives exactly the reference parser's rows, or declines.

The base install has no pyarrow, so this module is imported only where that is found.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from tsedge.arrays import Array
from tsedge.signal import dates
from tsedge.tables import cells
from tsedge.tables.layout import Layout
from tsedge.tables.numpy_parser import MICROSECONDS, NO_MARK, layout_suits_fast_paths, text_suits_fast_paths
from tsedge.tables.rows import Rows

_NULLS = sorted({spelling for cell in cells.MISSING for spelling in (cell, cell.upper(), cell.title())})
_SHORTEST_DATE_AND_TIME = len("2024-03-01 10:00")  # Arrow would also read a day with only an hour


def parse(text: str, layout: Layout) -> Rows | None:
    """The rows of whole lines, each with its line end."""
    if layout.punctuation:
        text = "\n".join(layout.punctuation.remove_from_all(text.split("\n")))
    if not _suits_arrow(text, layout):
        return None
    try:
        table = _read(text, layout)
        ticks = _ticks(table, layout)
    except ValueError:  # which Arrow's errors on bad input are, too
        return None
    if '"' in text and not _has_a_row_for_each_line(table, text):
        return None  # a quote that is not closed has swallowed the lines after it

    columns = layout.columns
    values = np.empty((len(table), len(columns.channels)), np.float32)
    with np.errstate(over="ignore"):
        for channel, position in enumerate(columns.channels):
            _copy(table[str(position)], values[:, channel])
    has_nulls = table[str(columns.channels[0])].null_count > 0
    if ticks is None and has_nulls and np.isnan(values).all(axis=1).any():
        return None  # that may be an empty row, which is no sample
    return Rows(
        values=values,
        ticks=ticks,
        labels=None if columns.label is None else _names(table[str(columns.label)]),
        groups=None if columns.group is None else _names(table[str(columns.group)]),
    )


def _suits_arrow(text: str, layout: Layout) -> bool:
    if layout.delimiter == " " or layout.columns.time_format not in (None, dates.ISO):
        return False
    if text.startswith("\ufeff") or ('"' in text and ' "' in text):
        return False  # Arrow drops a byte order mark, and keeps quotes that follow a space
    return layout_suits_fast_paths(layout) and text_suits_fast_paths(text)


def _read(text: str, layout: Layout) -> Any:
    """A table whose columns are named by their positions.

    Numbers are read as float64, since rounding them to float32 at once would now and then differ from the reference.
    """
    types = {str(position): pa.float64() for position in layout.columns.with_numbers}
    types |= {str(position): pa.string() for position in layout.columns.with_text}
    return pyarrow.csv.read_csv(
        pa.py_buffer(text.encode()),
        pyarrow.csv.ReadOptions(column_names=[str(position) for position in range(len(layout.names))]),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=_NULLS,
            # A mark that is still open is the reference parser's to settle.
            decimal_point=NO_MARK if layout.decimal_open else layout.decimal,
        ),
        memory_pool=pa.system_memory_pool(),
    )


def _has_a_row_for_each_line(table: Any, text: str) -> bool:
    if len(table) == text.count("\n"):
        return True
    filled_lines = sum(map(bool, text.split("\n")))
    return len(table) == filled_lines


def _copy(column: Any, target: Array) -> None:
    """Chunk by chunk, which spares joining the chunks first."""
    start = 0
    for chunk in column.chunks:
        target[start : start + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        start += len(chunk)


def _ticks(table: Any, layout: Layout) -> Array | None:
    if layout.columns.time is None:
        return None
    column = table[str(layout.columns.time)]
    if layout.columns.time_format:
        return _seconds(column)
    ticks: Array = column.to_numpy()
    if not np.isfinite(ticks).all():
        raise ValueError("a time is missing")
    return ticks


def _seconds(stamps: Any) -> Array:
    if (pyarrow.compute.binary_length(stamps).to_numpy() < _SHORTEST_DATE_AND_TIME).any():
        raise ValueError("a time is no date with a time of day")
    microseconds: Array = stamps.cast(pa.timestamp("us")).cast(pa.int64()).to_numpy()
    return microseconds / MICROSECONDS


def _names(column: Any) -> Array:
    """Each different name becomes a Python string only once."""
    encoded = column.combine_chunks().dictionary_encode()
    names = np.array([name.strip() for name in encoded.dictionary.to_pylist()], object)
    codes: Array = encoded.indices.to_numpy()
    return names[codes]
