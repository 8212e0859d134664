"""Rules for reductions: along features, or over all of time, where the streamed part ends."""

import math
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.heads import times_matrix
from tsedge_exporters.compiler.layers import Layer, NotLocal, Term, TimeExtreme, TimeSum, Value, View
from tsedge_exporters.compiler.operations import Copy, FromInput, Operator
from tsedge_exporters.compiler.rules import moves

_MAX_SUMMED_WIDTH = 2048  # of a layer that is summed along features too, which starts from a square matrix


def reduce(context: Context) -> Value:
    view = context.view()
    operator = context.operator
    axes = _reduced_axes(context, rank=len(view.shape))
    if view.time_axis not in axes and operator.startswith("Reduce"):
        return _along_features(context, axes)

    feature_axes = [view.feature_axis(axis) for axis in axes if axis != view.time_axis]
    values_per_step = math.prod(view.columns.shape[axis] for axis in feature_axes)
    if view.time_axis in axes and operator in ("ReduceMean", "ReduceSum", "GlobalAveragePool"):
        weight = 1 if operator == "ReduceSum" else 1 / (view.length * values_per_step)
        total = sum_over_time(view, np.full(view.length, weight))
        if values_per_step > 1:
            total = _sum_along_features(total, feature_axes)
        return replace(total, columns=total.columns.reshape(context.shape[1:]))

    over_time_alone = view.time_axis in axes and values_per_step == 1
    if over_time_alone and operator in ("ReduceMax", "ReduceMin", "GlobalMaxPool") and view.layer.is_float:
        return TimeExtreme(as_permutation(view), "min" if operator == "ReduceMin" else "max")
    raise NotLocal("works across time")


def gather(context: Context) -> Value:
    """One step alone, as a causal network's head reads it, is a sum with one weight. Any other Gather moves data."""
    view = context.view()
    indices = context.constant(1)
    axis = context.attributes.get("axis", 0) % len(view.shape)
    if indices.ndim > 0 or axis != view.time_axis:
        return moves.select(view, axis, indices)
    weights = np.zeros(view.length)
    weights[indices] = 1
    return sum_over_time(view, weights)


def weighted_sum(context: Context) -> TimeSum:
    """A MatMul of one constant row and (batch, time, features)."""
    weights = context.constant(0)
    view = context.view(1)
    is_one_row = weights.shape[-1] == weights.size
    if not is_one_row or view.time_axis != 1 or view.shape != (-1, weights.size, view.columns.size):
        raise NotLocal("works across time")
    total = sum_over_time(view, weights.ravel())
    return replace(total, columns=total.columns.reshape(context.shape[1:]))


def _reduced_axes(context: Context, rank: int) -> list[int]:
    if context.operator.startswith("Global"):
        return list(range(2, rank))  # all but the batch and the channels
    axes = context.constant(1, default=()).tolist() or range(rank)
    return sorted(axis % rank for axis in axes)


def _along_features(context: Context, axes: list[int]) -> View:
    view = context.view()
    operator_axes = np.array([1 + view.feature_axis(axis) for axis in axes])
    time_axis = view.time_axis
    if not context.attributes.get("keepdims", 1):
        time_axis -= sum(axis < view.time_axis for axis in axes)
    operation = Operator(context.operator, (FromInput(0), operator_axes), context.attributes)
    return context.compute(operation, [view], time_axis)


def as_permutation(view: View) -> View:
    """The same tensor, copied into a layer of its own if it is not one whole row of a layer at each step."""
    if view.is_permutation:
        return view
    layer = Layer(Copy(), (view,), view.length, view.columns.size, view.layer.is_float)
    return View.shaped(layer, view.columns.shape, view.time_axis)


def sum_over_time(view: View, step_weights: Array) -> TimeSum:
    view = as_permutation(view)
    layer = view.layer
    if not layer.is_float:
        raise NotLocal("is not float32")
    row_weights = np.bincount(view.rows[:, 0], step_weights, minlength=layer.length)
    return TimeSum((Term(layer, row_weights, head=None),), np.zeros(layer.width, np.float32), view.columns)


def _sum_along_features(total: TimeSum, feature_axes: list[int]) -> TimeSum:
    size = len(total.bias)
    if size > _MAX_SUMMED_WIDTH:
        raise NotLocal("is too wide")
    selection = np.eye(size, dtype=np.float32)[:, total.columns]  # (size, *features): from the stored sum to the tensor
    return times_matrix(total, selection.sum(axis=tuple(1 + axis for axis in feature_axes)))
