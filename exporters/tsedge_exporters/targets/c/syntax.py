"""Numbers, arrays and blocks as C source."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from tsedge.arrays import Array

INDENT = "    "
LINE_WIDTH = 120

_INT64_MIN = -(1 << 63)


def c_type(dtype: DTypeLike) -> str:
    name = np.dtype(dtype).name
    return {"float32": "float", "float64": "double", "bool": "bool"}.get(name, f"{name}_t")


def float_literal(value: float) -> str:
    """The shortest text that gives the same float32 again."""
    if math.isnan(value):
        return "NAN"
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if np.isinf(single):
        return "INFINITY" if value > 0 else "-INFINITY"
    return f"{single!s}f"


def _double_literal(value: float) -> str:
    return repr(value) if math.isfinite(value) else float_literal(value)


def _integer_literal(value: float) -> str:
    if value == _INT64_MIN:  # C reads a minus sign and a number that is too large
        return "INT64_MIN"
    return f"{value}u" if value >= -_INT64_MIN else str(int(value))


def constant_array(name: str, values: Array, attribute: str = "") -> str:
    """The definition of a flat array in flash, with the type of `values`."""
    to_literal = {"float32": float_literal, "float64": _double_literal}.get(values.dtype.name, _integer_literal)
    literals = map(to_literal, values.ravel().tolist())
    lines = []
    line = INDENT
    for literal in literals:  # textwrap would take seconds for a million weights
        if len(line) + len(literal) >= LINE_WIDTH:
            lines.append(line.rstrip())
            line = INDENT
        line += f"{literal}, "
    lines.append(line.rstrip())
    declaration = f"static const {c_type(values.dtype)} {name}[{values.size}] {attribute}".rstrip()
    return "\n".join([f"{declaration} = {{", *lines, "};"])


def block(opening: str, body: Iterable[str]) -> str:
    """Statements in braces, after a function's signature or the head of a loop."""
    indented = textwrap.indent("\n".join(body), INDENT)
    return f"{opening} {{\n{indented}\n}}".lstrip()


@dataclass(frozen=True)
class Member:
    """An array in a struct."""

    name: str
    dtype: np.dtype[np.generic]
    count: int
    comment: str = ""

    @property
    def size(self) -> int:
        """In bytes."""
        return self.count * self.dtype.itemsize

    def declaration(self) -> str:
        remark = f" /* {self.comment} */" if self.comment else ""
        return f"{c_type(self.dtype)} {self.name}[{self.count}];{remark}"
