"""Folds the linear operators that follow a sum over time into that sum.

A linear head on the mean of the rows is the mean of the head on each row. Applied first, it shrinks what a stream
keeps for each open window from all features to one number for each output.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import NotLocal, TimeSum

_NOT_LINEAR = "is not linear"


def fold(context: Context) -> TimeSum:
    """The result of a node that reads a sum, as a sum. Raises `NotLocal` where it is none."""
    context.require_one_output()
    position = 0 if isinstance(context.value(0), TimeSum) else 1
    total = context.value(position)
    keeps_batch = context.shape[:1] == (-1,)
    if not isinstance(total, TimeSum) or not keeps_batch or not context.is_only_reader(position):
        raise NotLocal(_NOT_LINEAR)
    if context.operator not in _FOLDS:
        raise NotLocal(_NOT_LINEAR)
    return _FOLDS[context.operator](context, total, position)


def times_matrix(total: TimeSum, matrix: Array) -> TimeSum:
    """The sum as it is stored, a vector of `size` values, times a matrix (size, *shape of the result)."""
    flat = matrix.reshape(len(matrix), -1)
    terms = []
    for term in total.terms:
        head = flat if term.head is None else term.head @ flat
        terms.append(replace(term, head=head))
    columns = np.arange(flat.shape[1]).reshape(matrix.shape[1:])
    return TimeSum(tuple(terms), total.bias @ flat, columns)


def _plus_constant(total: TimeSum, constant: Array) -> TimeSum:
    bias = total.bias.copy()
    bias[total.columns] += np.broadcast_to(constant, (1, *total.columns.shape))[0]
    return replace(total, bias=bias)


def _reshape(context: Context, total: TimeSum, position: int) -> TimeSum:
    if position != 0:
        raise NotLocal(_NOT_LINEAR)
    return replace(total, columns=total.columns.reshape(context.shape[1:]))


def _transpose(context: Context, total: TimeSum, position: int) -> TimeSum:
    if "perm" not in context.attributes:
        raise NotLocal(_NOT_LINEAR)
    with_batch_axis = total.columns[None]
    return replace(total, columns=with_batch_axis.transpose(context.attributes["perm"])[0])


def _add(context: Context, total: TimeSum, position: int) -> TimeSum:
    if context.shape[1:] != total.columns.shape:
        raise NotLocal(_NOT_LINEAR)
    other = context.value(1 - position)
    if isinstance(other, TimeSum) and np.array_equal(other.columns, total.columns):
        return replace(total, terms=total.terms + other.terms, bias=total.bias + other.bias)
    return _plus_constant(total, context.constant(1 - position))


def _multiply(context: Context, total: TimeSum, position: int) -> TimeSum:
    factor = context.constant(1 - position)
    if context.shape[1:] != total.columns.shape or factor.size != 1 or factor.item() == 0:
        raise NotLocal(_NOT_LINEAR)
    terms = tuple(replace(term, weights=term.weights * factor.item()) for term in total.terms)
    return replace(total, terms=terms, bias=total.bias * factor.ravel())


def _matrix_product(context: Context, total: TimeSum, position: int) -> TimeSum:
    fields = context.attributes
    if position != 0 or fields.get("transA"):
        raise NotLocal(_NOT_LINEAR)
    weight = context.constant(1)
    if fields.get("transB"):
        weight = weight.T
    size = total.columns.size
    if weight.ndim != 2 or len(weight) != size:
        raise NotLocal(_NOT_LINEAR)
    if weight.shape[1] > size:
        raise NotLocal("would make the state larger")
    matrix = np.empty((size, *context.shape[1:]), np.float32)
    matrix[total.columns.ravel()] = (weight * fields.get("alpha", 1)).reshape(matrix.shape)
    bias = context.constant(2, default=0) * fields.get("beta", 1)
    return _plus_constant(times_matrix(total, matrix), bias)


# Each takes the node, the sum, and the sum's position among the node's inputs.
_FOLDS: dict[str, Callable[[Context, TimeSum, int], TimeSum]] = {
    **dict.fromkeys(["Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Dropout"], _reshape),
    "Transpose": _transpose,
    "Add": _add,
    "Mul": _multiply,
    "Gemm": _matrix_product,
    "MatMul": _matrix_product,
}
