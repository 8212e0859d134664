"""From arrays of addresses back to loops: where an axis splits into regular runs, and the address as C."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tsedge.arrays import Array

NameTable = Callable[[Array], str]  # puts a table of integers in flash

_TABLE_TYPES = (np.uint8, np.int16, np.int32)  # the first that holds a table is taken


def loop_sizes(addresses: Sequence[Array], axis: int) -> list[int]:
    """Nested loops for one axis, the outermost first, such that each array has a fixed stride in the inner ones.

    A patch of 5 rows with 16 features each gives [5, 16], if its rows do not follow one another in memory.
    """
    length = addresses[0].shape[axis]
    runs = [_regular_run(array, axis) for array in addresses]
    useful_runs = [run for run in runs if run > 1]
    if not useful_runs:
        return [length]
    shared_run = math.gcd(*useful_runs)
    run = shared_run if shared_run > 1 else max(useful_runs)  # the other arrays then get a table
    if run == length:
        return [length]
    starts_of_runs = [array.take(range(0, length, run), axis) for array in addresses]
    return [*loop_sizes(starts_of_runs, axis), run]


def _regular_run(addresses: Array, axis: int) -> int:
    """The largest divisor of the axis whose runs all have the same stride."""
    length = addresses.shape[axis]
    if length == 1:
        return 1
    strides = np.moveaxis(np.diff(addresses, axis=axis), axis, 0).reshape(length - 1, -1)
    breaks = np.flatnonzero((strides != strides[0, 0]).any(axis=1)) + 1
    return math.gcd(length, *breaks.tolist())


def address_text(addresses: Array, variables: Sequence[str], name_table: NameTable) -> str:
    """The address as a sum, in terms of a loop variable for each axis.

    An axis adds a multiple of its variable, or else an entry of a table. Axes that interact share one table.
    """
    rest = addresses
    terms = []
    for axis, variable in enumerate(variables):
        from_first = rest - rest.take([0], axis)
        offsets = np.moveaxis(from_first, axis, 0).reshape(rest.shape[axis], -1)
        if np.all(offsets == offsets[:, :1]):
            rest = rest.take([0], axis)
            terms += _axis_terms(offsets[:, 0], variable, name_table)

    if rest.size > 1:
        positions = np.arange(rest.size).reshape(rest.shape)
        terms.insert(0, f"{name_table(_compact(rest))}[{address_text(positions, variables, name_table)}]")
    elif rest.item() or not terms:
        terms.insert(0, str(rest.item()))
    return " + ".join(terms).replace("+ -", "- ")


def _axis_terms(offsets: Array, variable: str, name_table: NameTable) -> list[str]:
    if not offsets.any():
        return []
    stride = int(offsets[1])
    if not np.array_equal(offsets, stride * np.arange(len(offsets))):
        return [f"{name_table(_compact(offsets))}[{variable}]"]
    return [variable if stride == 1 else f"{stride} * {variable}"]


def _compact(table: Array) -> Array:
    fitting = (kind for kind in _TABLE_TYPES if np.iinfo(kind).min <= table.min() and table.max() <= np.iinfo(kind).max)
    return table.astype(next(fitting))
