"""Sums, maxima and minima along the first axis of some elements, in floats or in fixed point."""

from typing import Literal

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.step import fixed_point
from tsedge_exporters.targets.c.step.expressions import FLOAT, INT32, Buffer, Load, number
from tsedge_exporters.targets.c.step.fixed_point import INT32_BOUND, Fixed, Number, Storage
from tsedge_exporters.targets.c.step.loops import Reduction, assign
from tsedge_exporters.targets.c.step.program import Program

Kind = Literal["sum", "max", "min"]

_LARGEST_FLOAT = float(np.finfo(np.float32).max)
FLOAT_REDUCTIONS: dict[Kind, Reduction] = {
    "sum": Reduction("{0} + {1}", number(0)),
    "max": Reduction("larger({0}, {1})", number(-_LARGEST_FLOAT)),
    "min": Reduction("smaller({0}, {1})", number(_LARGEST_FLOAT)),
}
_INTEGER_REDUCTIONS: dict[Kind, Reduction] = {
    "sum": Reduction("{0} + {1}", number(0, INT32)),
    "max": Reduction("larger_integer({0}, {1})", number(-INT32_BOUND, INT32)),
    "min": Reduction("smaller_integer({0}, {1})", number(INT32_BOUND, INT32)),
}


class Totals:
    """A buffer of `count` results, each of at most `longest` values. All values must be numbers of one kind."""

    def __init__(self, program: Program, kind: Kind, count: int, longest: int) -> None:
        self._program = program
        self._kind = kind
        self._count = count
        self._growth = longest if kind == "sum" else 1
        self._buffer: Buffer | None = None  # it is made with the first values, which show the kind
        self._storage = Storage(FLOAT)

    def reduce(self, addresses: Array, values: Number) -> None:
        """The addresses have size 1 along the first axis of the values."""
        reduction = FLOAT_REDUCTIONS[self._kind]
        if isinstance(values, Fixed):
            values = fixed_point.within(values, INT32_BOUND // self._growth)
            self._storage = Storage(INT32, values.exponent, values.bound * self._growth)
            reduction = _INTEGER_REDUCTIONS[self._kind]
        self._buffer = self._buffer or self._program.buffer("totals", self._storage.dtype, self._count)
        assign(self._program, Load(self._buffer, addresses), self._storage.stored(values), reduction)

    def at(self, addresses: Array) -> Number:
        assert self._buffer is not None
        return self._storage.loaded(Load(self._buffer, addresses))
