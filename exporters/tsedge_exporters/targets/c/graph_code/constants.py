"""The constants of a graph as arrays in flash."""

import math
import textwrap

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.graph_code.tensors import Storage
from tsedge_exporters.targets.c.syntax import INDENT, LINE_WIDTH, block, c_type, constant_array, float_literal


class Constants:
    """Equal constants are stored once."""

    def __init__(self, prefix: str) -> None:
        self.definitions: list[str] = []
        self.size = 0  # in bytes
        self._prefix = prefix
        self._names: dict[tuple[str, bytes], str] = {}

    def name(self, storage: Storage) -> str:
        values = storage.values
        assert values is not None
        key = (values.dtype.name, values.tobytes())
        if key not in self._names:
            self._names[key] = f"{self._prefix}_constant{len(self._names)}"
            self.definitions.append(_definition(self._names[key], values))
            self.size += values.nbytes
        return self._names[key]


def _definition(name: str, values: Array) -> str:
    if values.dtype.name not in ("float64", "int64", "uint64", "bool"):
        return constant_array(name, values)
    lines = textwrap.wrap(", ".join(map(_literal, values.tolist())), LINE_WIDTH - len(INDENT), break_on_hyphens=False)
    return block(f"static const {c_type(values.dtype)} {name}[{values.size}] =", lines) + ";"


def _literal(value: float) -> str:
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else float_literal(value)
    if value == np.iinfo(np.int64).min:  # C reads a minus sign and a number that is too large
        return "INT64_MIN"
    return f"{value}u" if value > np.iinfo(np.int64).max else str(int(value))
