"""Rules for operators that only move data. Most change a view and compute nothing."""

import math
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import PAD, NotLocal, View
from tsedge_exporters.compiler.operations import Concat, FromInput, Operand, Operator

_OPEN_END = 2**31 - 1  # a Slice that ends here or later takes all of an axis


def identity(context: Context) -> View:
    return context.view()


def transpose(context: Context) -> View:
    view = context.view()
    order = list(context.attributes.get("perm") or reversed(range(len(view.shape))))
    if order[0] != 0:
        raise NotLocal("moves the batch axis")
    feature_order = [view.feature_axis(axis) for axis in order[1:] if axis != view.time_axis]
    return replace(view, columns=view.columns.transpose(feature_order), time_axis=order.index(view.time_axis))


def reshape(context: Context) -> View:
    """Reshape, Squeeze, Unsqueeze and Flatten, wherever time stays an axis of its own."""
    view = context.view()
    shape = context.shape
    # Time can only be an axis that has as many features before it as it had. Of several, all but one have size 1.
    features_before = math.prod(view.shape[1 : view.time_axis])
    candidates = [axis for axis in range(1, len(shape)) if math.prod(shape[1:axis]) == features_before]
    if not candidates or shape[0] != -1:
        raise NotLocal("merges time with other axes")
    time_axis = max(candidates, key=lambda axis: shape[axis])
    length = shape[time_axis]
    if view.length % length or (length == 1 and view.length > 1):
        raise NotLocal("merges time with other axes")
    if length < view.length:  # time is cut into patches
        view = select(view, view.time_axis, np.arange(view.length).reshape(length, -1))
    return replace(view, columns=view.columns.reshape(context.feature_shape(time_axis)), time_axis=time_axis)


def select(view: View, axis: int, indices: Array) -> View:
    """Gather along an axis of the tensor."""
    axis %= len(view.shape)
    if axis != view.time_axis:
        columns = view.columns.take(indices, view.feature_axis(axis))
        time_axis = view.time_axis
        if axis < time_axis:  # the axes of `indices` take the place of one
            time_axis += indices.ndim - 1
        return replace(view, columns=columns, time_axis=time_axis)
    if indices.ndim == 1:
        return replace(view, rows=view.rows[indices])
    if indices.ndim == 2:  # sliding patches, whose taps follow the time axis
        patches = view.patches(indices % view.length)
        return replace(patches, columns=np.moveaxis(patches.columns, 0, axis - 1))
    raise NotLocal("picks single steps")


def slice_(context: Context) -> View:
    view = context.view()
    starts = context.constant(1)
    ends = context.constant(2)
    axes = context.constant(3, default=range(len(starts)))
    steps = context.constant(4, default=[1] * len(starts))
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        takes_whole_batch = axis == 0 and start == 0 and end >= _OPEN_END and step == 1
        if not takes_whole_batch:
            view = select(view, int(axis), np.arange(view.shape[axis])[start:end:step])
    return view


def pad(context: Context) -> View:
    view = context.view()
    rank = len(view.shape)
    mode = context.attributes.get("mode", "constant")
    value = context.constant(2, default=np.float32(0))
    pads = np.zeros((2, rank), int)  # before and after each axis
    pads[:, context.constant(3, default=range(rank))] = context.constant(1).reshape(2, -1)
    time_pads = pads[:, view.time_axis]
    other_pads = np.delete(pads, view.time_axis, axis=1)

    fills_time_with_value = time_pads.any() and mode == "constant" and value.any()
    if time_pads.min() < 0 or pads[:, 0].any() or fills_time_with_value:
        raise NotLocal("crops, or pads time with a value other than zero")
    fill = {"constant_values": PAD} if mode == "constant" else {}
    view = replace(view, rows=np.pad(view.rows, (time_pads.tolist(), (0, 0)), mode, **fill))
    if not other_pads.any():
        return view

    operands: list[Operand] = [FromInput(0), other_pads.ravel()]
    if context.name(2):
        operands.append(value)
    return context.compute(Operator("Pad", tuple(operands), {"mode": mode}), [view])


def concat(context: Context) -> View:
    views = [context.view(position) for position in range(context.input_count)]
    first = views[0]
    axis = context.attributes["axis"] % len(first.shape)
    if any(view.time_axis != first.time_axis for view in views):
        raise NotLocal("joins tensors whose time axes differ")
    if axis == first.time_axis:
        return _concat_along_time(views)

    parts = []  # where the features of each view are in the new layer
    width = 0
    for view in views:
        parts.append(width + np.arange(view.columns.size).reshape(view.columns.shape))
        width += view.columns.size
    columns = np.concatenate(parts, first.feature_axis(axis))
    return View.of(context.layer(Concat(), views, width), columns, first.time_axis)


def _concat_along_time(views: list[View]) -> View:
    first = views[0]
    for view in views:
        same_taps = view.rows.shape[1] == first.rows.shape[1]
        if view.layer is not first.layer or not same_taps or not np.array_equal(view.columns, first.columns):
            raise NotLocal("joins different tensors along time")
    return replace(first, rows=np.concatenate([view.rows for view in views]))
