"""Reads columns that have a type of their own, as those of Parquet, HDF5 or a spreadsheet do.

A column is a numpy array, a list, or anything else that has a length, slices, `tolist` and `__array__`.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from tsedge.arrays import Array, run_starts
from tsedge.tables import cells
from tsedge.tables.reference_parser import to_tick

_NUMBER_KINDS = "fiub"  # numpy's letters for floats, integers and truth values
_TIME_KINDS = "Mm"  # for dates and durations


def as_cells(column: Any) -> list[str]:
    """The values of a column as a text table would hold them."""
    return [_as_cell(value) for value in _python_values(column)]


def channel_values(channels: Sequence[Any]) -> Array:
    """(samples, channels) float32. Raises ValueError for a value that is no number."""
    values = np.empty((len(channels[0]), len(channels)), np.float32)
    with np.errstate(over="ignore"):
        for position, column in enumerate(channels):
            array = _as_array(column)
            values[:, position] = array if array.dtype.kind in _NUMBER_KINDS else cells.to_values(as_cells(array))
    return values


def ticks(column: Any, time_format: str | None) -> Array:
    """Numbers as they are, and dates and durations as seconds. Raises ValueError where a row has none."""
    array = _as_array(column)
    if array.dtype.kind in _TIME_KINDS:
        epoch = np.zeros((), array.dtype)
        times: Array = (array - epoch) / np.timedelta64(1, "s")
    elif array.dtype.kind in _NUMBER_KINDS:
        times = array.astype(np.float64, copy=False)
    else:
        times = np.array([to_tick(cell, time_format, ".") for cell in as_cells(array)], np.float64)
    if not np.isfinite(times).all():
        raise ValueError("a row has no time")
    return times


def runs_of_names(column: Any) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The rows at which a column of labels or groups takes a new value, and those values as text."""
    array = _as_array(column)
    if array.dtype.kind == "f" and np.isnan(array).any():
        array = np.array(_python_values(column), object)  # integers beside nulls have lost digits as floats
    starts = run_starts(array)
    return tuple(starts.tolist()), tuple(map(_as_name, _python_values(array[starts])))


def _as_array(column: Any) -> Array:
    """A list keeps its values as they are, where numpy would turn numbers beside text into text."""
    return np.array(column, object) if isinstance(column, list | tuple) else np.asarray(column)


def _python_values(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind in _TIME_KINDS:
        column = column.astype(f"{column.dtype.kind}8[us]")  # numpy would give finer times as integers
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _as_cell(value: object) -> str:
    if type(value) in (float, int):
        return repr(value)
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


def _as_name(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return _as_cell(value)
