"""The values of one series, for the formats that hold a series a line."""

from collections.abc import Sequence

import numpy as np

from tsedge.errors import TsedgeError
from tsedge.samples import Array, cells


def parse_values(row: Sequence[str], where: str) -> Array:
    with np.errstate(over="ignore"):
        try:
            return np.array(row, np.float32)
        except ValueError:
            decimal = "." if any("." in cell for cell in row) else ","
            try:
                return np.array([cells.number(cell.strip(), decimal) for cell in row], np.float32)
            except ValueError as error:
                raise TsedgeError(f"{where}: {error}") from None
