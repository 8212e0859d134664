"""Arrow tables to blocks of rows, for Parquet and for large text tables."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tsedge.arrays import Array
from tsedge.data.recordings import Runs
from tsedge.signal import dates
from tsedge.tables import cells
from tsedge.tables.columns import Columns
from tsedge.tables.layout import Layout, may_hold_comments
from tsedge_plugins.readers.table import Block

_MISSING = sorted({form for cell in cells.MISSING for form in (cell, cell.upper(), cell.title())} | {"NaN"})


def parse_text(text: str, layout: Layout) -> Block | None:
    """The rows of these lines, or None if they hold anything that needs a closer look."""
    columns = layout.columns
    if layout.delimiter in (" ", layout.decimal) or columns.time_format not in (None, dates.ISO):
        return None
    if may_hold_comments(text):
        return None
    if layout.frame:
        text = "\n".join(layout.frame.remove(text.split("\n")))
    kinds = {str(at): pa.float32() for at in columns.channels}
    kinds |= {str(at): pa.string() for at in (columns.label, columns.group) if at is not None}
    if columns.counter is not None:
        kinds[str(columns.counter)] = pa.float64()
    if columns.time is not None:
        kinds[str(columns.time)] = pa.timestamp("us") if columns.time_format else pa.float64()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(len(layout.names))))),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=kinds, include_columns=list(kinds), null_values=_MISSING, decimal_point=layout.decimal
            ),
            memory_pool=pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    block = to_block(table, columns)
    empty_rows = table[str(columns.channels[0])].null_count and np.isnan(block.values).all(axis=1).any()
    timeless = block.ticks is not None and not np.isfinite(block.ticks).all()
    return None if timeless or (empty_rows and block.ticks is None) else block


def to_block(table: Any, columns: Columns) -> Block:
    """`table`'s columns are named by their positions."""
    values = np.empty((len(table), len(columns.channels)), np.float32)
    for position, at in enumerate(columns.channels):
        values[:, position] = _numpy(table[str(at)].cast(pa.float32(), safe=False))
    ticks = None if columns.time is None else _ticks(table[str(columns.time)], columns.time_format)
    labels, groups = (None if at is None else _runs(table[str(at)]) for at in (columns.label, columns.group))
    return Block(values, ticks, labels, groups)


def _numpy(column: Any) -> Array:
    result: Array = column.to_numpy()
    return result


def _ticks(column: Any, form: str | None) -> Array:
    if form is None:
        return _numpy(column.cast(pa.float64(), safe=False))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        return _numpy(column.cast(pa.int64())) / (np.timedelta64(1, "s") / np.timedelta64(1, column.type.unit))
    return np.array([dates.seconds(str(cell), form) for cell in column.to_pylist()])


def _runs(column: Any) -> Runs:
    encoded = column.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    runs, names = Runs.of(encoded.indices.to_numpy()), encoded.dictionary.to_pylist()
    return Runs(runs.starts, tuple(names[int(code)].strip() for code in runs.names))
