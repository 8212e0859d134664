"""Rows from columns that have a type of their own, as those of Parquet, HDF5 or a spreadsheet do.

A column is a numpy array, a list, or anything else that has a length, slices, and converts to a numpy array.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.tables import cells
from tsedge.tables.columns import Columns
from tsedge.tables.reference_parser import to_tick
from tsedge.tables.rows import Rows
from tsedge.tables.turns import run_starts

_NUMBER_KINDS = "fiub"  # numpy's letters for floats, integers and truth values
_TIME_KINDS = "Mm"  # for dates and durations


def as_cells(column: Any) -> list[str]:
    """The values of a column as a text table would hold them."""
    return [_as_cell(value) for value in _python_values(column)]


def to_rows(block: Sequence[Any], columns: Columns) -> Rows:
    """`block` has a stretch of every column. Raises ValueError for a value that does not suit its role."""
    values = np.empty((len(block[0]), len(columns.channels)), np.float32)
    with np.errstate(over="ignore"):
        for channel, position in enumerate(columns.channels):
            values[:, channel] = _numbers(block[position])
    return Rows(
        values=values,
        ticks=None if columns.time is None else _ticks(block[columns.time], columns.time_format),
        labels=None if columns.label is None else _names(block[columns.label]),
        groups=None if columns.group is None else _names(block[columns.group]),
    )


def _as_array(column: Any) -> Array:
    """A list keeps its values as they are, where numpy would turn numbers beside text into text."""
    return np.array(column, object) if isinstance(column, list | tuple) else np.asarray(column)


def _python_values(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in _TIME_KINDS:
        column = column.astype(f"{column.dtype.kind}8[us]")  # numpy would give finer times as integers
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _as_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, timedelta):
        within_day = timedelta(seconds=value.seconds, microseconds=value.microseconds)
        return f"{value.days} days {within_day}"
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return str(value).strip()


def _numbers(column: Any) -> Array:
    array = _as_array(column)
    if array.dtype.kind in _NUMBER_KINDS:
        return array
    return cells.to_values(as_cells(array))


def _ticks(column: Any, time_format: str | None) -> Array:
    array = _as_array(column)
    if array.dtype.kind in _TIME_KINDS:
        epoch = np.zeros((), array.dtype)
        ticks: Array = (array - epoch) / np.timedelta64(1, "s")
    elif array.dtype.kind in _NUMBER_KINDS:
        ticks = array.astype(np.float64, copy=False)
    else:
        ticks = np.array([to_tick(cell, time_format, ".") for cell in as_cells(array)], np.float64)
    if not np.isfinite(ticks).all():
        raise ValueError("a row has no time")
    return ticks


def _names(column: Any) -> Array:
    """Only the first value of each run is turned into text."""
    array = _as_array(column)
    if array.dtype.kind == "f" and np.isnan(array).any():
        array = np.array(_python_values(column), object)  # integers beside nulls have lost digits as floats
    starts = run_starts(array)
    names = np.array([_as_name(value) for value in _python_values(array[starts])], object)
    return np.repeat(names, np.diff(starts, append=len(array)))


def _as_name(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return _as_cell(value)
