"""Rules for reductions over all of time, and for the linear operators that follow a sum."""

import math
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import Extreme, Layer, NotLocal, Pooled, Term, Value, View
from tsedge_exporters.compiler.rules import moves
from tsedge_exporters.compiler.rules.context import Context
from tsedge_exporters.compiler.rules.layers import along_features

_WIDEST = 2048  # features of a sum that may be given an identity matrix as its head


def _plain(view: View) -> View:
    """The same tensor, as a view that permutes."""
    if view.permutes:
        return view
    layer = Layer([view], len(view.rows), view.columns.size, lambda _, values: values[0], view.layer.is_float)
    return View.of(layer, view.columns.shape, view.axis)


def _sum(view: View, weights: Array) -> Pooled:
    view = _plain(view)
    if not view.layer.is_float:
        raise NotLocal("is not float32")
    term = Term(view.layer, np.bincount(view.rows[:, 0], weights, view.layer.length), None)
    return Pooled((term,), np.zeros(view.layer.width, np.float32), view.columns)


def reduce(context: Context) -> Value:
    view, kind = context.view(), context.node.op_type
    rank = len(view.shape)
    axes = list(range(2, rank)) if kind.startswith("Global") else context.axes(rank)
    if view.axis not in axes and kind.startswith("Reduce"):
        return along_features(context)
    others = tuple(view.feature_axis(axis) for axis in axes if axis != view.axis)
    count = math.prod(view.columns.shape[axis] for axis in others)
    if view.axis in axes and kind in ("ReduceMean", "ReduceSum", "GlobalAveragePool"):
        pooled = _sum(view, np.full(len(view.rows), 1 if kind == "ReduceSum" else 1 / (len(view.rows) * count)))
        if count > 1:
            pooled = _map(pooled, _eye(pooled).sum(axis=tuple(axis + 1 for axis in others)))
        return replace(pooled, columns=pooled.columns.reshape(context.shape[1:]))
    if view.axis in axes and kind in ("ReduceMax", "ReduceMin", "GlobalMaxPool") and count == 1 and view.layer.is_float:
        return Extreme(_plain(view), -1.0 if kind == "ReduceMin" else 1.0)
    raise NotLocal("works across time")


def gather(context: Context) -> Value:
    """One step alone, as a causal network's head reads it, is a sum with one weight."""
    view, index = context.view(), context.constant(1)
    if index.ndim or context.fields.get("axis", 0) % len(view.shape) != view.axis:
        return moves.gather(context)
    return _sum(view, (np.arange(len(view.rows)) == index % len(view.rows)).astype(float))


def weighted_sum(context: Context) -> Pooled:
    """A constant row times (batch, time, features), which onnxruntime runs faster than a mean."""
    weights, view = context.constant(0), context.view(1)
    if view.shape != (-1, weights.size, view.columns.size) or view.axis != 1 or weights.shape[-1] != weights.size:
        raise NotLocal("works across time")
    pooled = _sum(view, weights.ravel())
    return replace(pooled, columns=pooled.columns.reshape(context.shape[1:]))


def _eye(pooled: Pooled) -> Array:
    """(size, *shape): how each element of the tensor follows from the stored sum."""
    if len(pooled.bias) > _WIDEST:
        raise NotLocal("is too wide")
    return np.eye(len(pooled.bias), dtype=np.float32)[:, pooled.columns]


def _map(pooled: Pooled, matrix: Array) -> Pooled:
    """The stored sum times a matrix (size, *shape)."""
    flat = matrix.reshape(len(matrix), -1)
    terms = tuple(replace(term, head=flat if term.head is None else term.head @ flat) for term in pooled.terms)
    return Pooled(terms, pooled.bias @ flat, np.arange(flat.shape[1]).reshape(matrix.shape[1:]))


def _shift(pooled: Pooled, constant: Array) -> Pooled:
    bias = pooled.bias.copy()
    bias[pooled.columns] += np.broadcast_to(constant, (1, *pooled.columns.shape))[0]
    return replace(pooled, bias=bias)


def after_sum(context: Context) -> Pooled:
    """Linear operators on a sum over time. Any other runs on the finished sum, at no loss."""
    kind, fields, shape = context.node.op_type, context.fields, context.shape
    position = 0 if isinstance(context.value(0), Pooled) else 1
    pooled, other = context.value(position), context.value(1 - position)
    if not isinstance(pooled, Pooled) or shape[:1] != (-1,) or context.uses[context.name(position)] > 1:
        raise NotLocal("is not linear")
    size = pooled.columns.size
    if kind in ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Dropout") and not position:
        return replace(pooled, columns=pooled.columns.reshape(shape[1:]))
    if kind == "Transpose" and "perm" in fields:
        return replace(pooled, columns=pooled.columns[None].transpose(fields["perm"])[0])
    if kind == "Add" and shape[1:] == pooled.columns.shape:
        if other is None:
            return _shift(pooled, context.constant(1 - position))
        if isinstance(other, Pooled) and np.array_equal(other.columns, pooled.columns):
            return replace(pooled, terms=pooled.terms + other.terms, bias=pooled.bias + other.bias)
    if kind == "Mul" and other is None and shape[1:] == pooled.columns.shape:
        factor = context.constant(1 - position)
        if factor.size == 1 and factor.any():
            terms = tuple(replace(term, weights=term.weights * factor.item()) for term in pooled.terms)
            return replace(pooled, terms=terms, bias=pooled.bias * factor.ravel())
    if kind in ("Gemm", "MatMul") and not position and not fields.get("transA"):
        weight = context.constant(1).T if fields.get("transB") else context.constant(1)
        if weight.ndim == 2 and len(weight) == size >= weight.shape[1]:
            matrix = np.empty((size, *shape[1:]), np.float32)
            matrix[pooled.columns.ravel()] = (weight * fields.get("alpha", 1)).reshape(matrix.shape)
            return _shift(_map(pooled, matrix), context.constant(2, 0) * fields.get("beta", 1))
    raise NotLocal("is not linear")
