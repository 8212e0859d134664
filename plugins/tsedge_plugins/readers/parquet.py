"""Recordings as Parquet tables. Columns get their roles as those of text tables do."""

from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from tsedge.data.recordings import Recording, Request
from tsedge.errors import TsedgeError
from tsedge.tables.columns import assign
from tsedge.tables.layout import HEAD, check_later_cells
from tsedge_plugins.readers.arrow import to_block
from tsedge_plugins.readers.finish import finish
from tsedge_plugins.readers.table import Table


def read(request: Request) -> list[Recording]:
    table = None
    try:
        with pyarrow.parquet.ParquetFile(request.path) as file:
            names = ["index" if name == "__index_level_0__" else name for name in file.schema_arrow.names]
            for batch in file.iter_batches(1 << 18):
                block = pa.Table.from_batches([batch]).rename_columns(list(map(str, range(len(names)))))
                if table is None:
                    columns = assign(names, _cells(block[:HEAD]), ".", request.reading, request.expected)
                    table = Table(request, names, columns)
                if columns.sources or columns.without_numbers:
                    check_later_cells(names, _cells(block[-HEAD:]), columns, ".")
                rows = to_block(block, columns)
                if rows.ticks is not None and not np.isfinite(rows.ticks).all():
                    raise TsedgeError("a row has no time")
                table.add(rows)
    except (pa.ArrowException, ValueError) as error:
        raise TsedgeError(f"{request.path}: {error}") from None
    if table is None:
        raise TsedgeError(f"{request.path} is empty")
    return finish(table, request, names, columns)


def _cells(block: Any) -> list[list[str]]:
    return [[_text(cell) for cell in column.to_pylist()] for column in block.columns]


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        return f"{cell.days} days {timedelta(0, cell.seconds, cell.microseconds)}"
    return "" if cell is None else str(int(cell) if isinstance(cell, bool) else cell)
