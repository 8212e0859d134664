"""Recordings as Parquet tables."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from tsedge.data.recordings import Recording, Request
from tsedge.data.tables import from_columns
from tsedge.errors import TsedgeError

_ROWS_PER_BLOCK = 1 << 18
_UNNAMED_PANDAS_INDEX = "__index_level_0__"


def read(request: Request) -> list[Recording]:
    with request.path.open("rb") as file:
        try:
            table = pyarrow.parquet.ParquetFile(file)
            names = ["index" if name == _UNNAMED_PANDAS_INDEX else name for name in table.schema_arrow.names]
            blocks = (list(map(_quick_to_convert, batch.columns)) for batch in table.iter_batches(_ROWS_PER_BLOCK))
            return from_columns(request, names, blocks)
        except (pa.ArrowException, OSError) as error:  # Arrow reports damaged data as an OSError
            raise TsedgeError(f"{request.path}: {error}") from None


def _quick_to_convert(column: Any) -> Any:
    """The column in a form that becomes a numpy array without a new Python object for each cell."""
    if pa.types.is_decimal(column.type):
        return column.cast(pa.float64()) if column.type.scale > 0 else column
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = column.dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return column
    distinct = np.array([*column.dictionary.to_pylist(), None], object)
    return distinct.take(column.indices.cast(pa.int64()).fill_null(len(distinct) - 1).to_numpy())
