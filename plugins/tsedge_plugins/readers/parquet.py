"""Recordings as Parquet tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from tsedge.arrays import Array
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
    kind = column.type
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return column.cast(pa.float64())
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind):
        return _RepeatedValues(column)
    return column


@dataclass(frozen=True)
class _RepeatedValues:
    """A column such as one of labels. It is converted only if it has a role, and then each different value once."""

    column: Any

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, rows: slice) -> Any:
        return self.column[rows]

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        encoded = self.column.dictionary_encode()
        values = np.array([*encoded.dictionary.to_pylist(), None], object)
        codes: Array = encoded.indices.cast(pa.int64()).fill_null(len(values) - 1).to_numpy()
        return values.take(codes)
