"""Expressions for many elements at once.

Where C has `rows[8 * i + j]` inside two loops, a `Load` has the array of all those addresses. Views, broadcasts and
fused layers then compose by numpy's indexing, and `loops.py` finds the loops again at the end.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tsedge.arrays import Array

FLOAT: np.dtype[np.generic] = np.dtype(np.float32)
INT16: np.dtype[np.generic] = np.dtype(np.int16)
INT32: np.dtype[np.generic] = np.dtype(np.int32)
INT64: np.dtype[np.generic] = np.dtype(np.int64)

Home = Literal["work", "state", "outputs", "samples"]  # the parameter of the step in which a buffer lies


@dataclass(frozen=True, eq=False)
class Buffer:
    """A flat array in RAM."""

    name: str
    dtype: np.dtype[np.generic]
    count: int
    home: Home = "work"
    comment: str = ""


@dataclass(frozen=True, eq=False)
class Load:
    buffer: Buffer
    addresses: Array

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return self.buffer.dtype


@dataclass(frozen=True, eq=False)
class Constant:
    """`values[addresses]`, from flash. Where all are equal, it is written as a number."""

    values: Array  # flat
    addresses: Array

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return self.values.dtype

    @property
    def is_uniform(self) -> bool:
        return bool(np.all(self.values == self.values[0]))

    def with_values(self, values: Array) -> "Constant":
        return Constant(values, self.addresses)


@dataclass(frozen=True, eq=False)
class Formula:
    text: str  # C, with {0}, {1} and so on for the operands
    operands: tuple["Expression", ...]
    dtype: np.dtype[np.generic]


Expression = Load | Constant | Formula


def formula(text: str, *operands: Expression, dtype: np.dtype[np.generic] = FLOAT) -> Formula:
    return Formula(text, operands, dtype)


def number(value: float, dtype: np.dtype[np.generic] = FLOAT) -> Constant:
    return Constant(np.array([value], dtype), np.zeros((), int))


def leaves(expression: Expression) -> Iterator[Load | Constant]:
    """What the expression reads from memory."""
    if isinstance(expression, Formula):
        for operand in expression.operands:
            yield from leaves(operand)
    elif isinstance(expression, Load) or not expression.is_uniform:
        yield expression


def grid(*sizes: int) -> tuple[Array, ...]:
    """For each axis, its indices, in a shape that broadcasts against the others."""
    return tuple(np.indices(sizes, sparse=True))
