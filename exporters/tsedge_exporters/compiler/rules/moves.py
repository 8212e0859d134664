"""Rules for operators that only move data. They change a view and compute nothing."""

import math
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import PAD, Layer, NotLocal, View
from tsedge_exporters.compiler.rules.context import Context


def identity(context: Context) -> View:
    return context.view()


def transpose(context: Context) -> View:
    view = context.view()
    order = list(context.fields.get("perm") or reversed(range(len(view.shape))))
    if order[0] != 0:
        raise NotLocal("moves the batch axis")
    features = [view.feature_axis(axis) for axis in order[1:] if axis != view.axis]
    return replace(view, columns=view.columns.transpose(features), axis=order.index(view.axis))


def reshape(context: Context) -> View:
    """Reshape, Squeeze, Unsqueeze and Flatten, wherever time stays an axis of its own."""
    view, shape = context.view(), context.shape
    before = math.prod(view.shape[1 : view.axis])
    places = [axis for axis in range(1, len(shape)) if math.prod(shape[1:axis]) == before]
    axis = max(places, key=shape.__getitem__, default=0)
    if shape[0] != -1 or not axis or len(view.rows) % shape[axis] or shape[axis] == 1 < len(view.rows):
        raise NotLocal("merges time with other axes")
    if shape[axis] < len(view.rows):  # time is cut into patches
        view = _select(view, view.axis, np.arange(len(view.rows)).reshape(shape[axis], -1))
    return replace(view, columns=view.columns.reshape(shape[1:axis] + shape[axis + 1 :]), axis=axis)


def _select(view: View, axis: int, indices: Array) -> View:
    axis %= len(view.shape)
    if axis != view.axis:
        feature = view.feature_axis(axis)
        return replace(
            view, columns=view.columns.take(indices, feature), axis=view.axis + (indices.ndim - 1) * (axis < view.axis)
        )
    if indices.ndim == 1:
        return replace(view, rows=view.rows[indices])
    if indices.ndim == 2:  # sliding patches
        patches = view.at(indices % len(view.rows))
        return replace(patches, columns=np.moveaxis(patches.columns, 0, axis - 1))
    raise NotLocal("picks single steps")


def gather(context: Context) -> View:
    return _select(context.view(), context.fields.get("axis", 0), context.constant(1))


def slice_(context: Context) -> View:
    view, starts = context.view(), context.constant(1)
    axes, steps = context.constant(3, range(len(starts))), context.constant(4, [1] * len(starts))
    for start, stop, axis, step in zip(starts, context.constant(2), axes, steps, strict=True):
        if axis != 0 or start != 0 or stop < 2**31 - 1 or step != 1:
            view = _select(view, int(axis), np.arange(max(0, view.shape[axis]))[start:stop:step])
    return view


def pad(context: Context) -> View:
    view, mode = context.view(), context.fields.get("mode", "constant")
    sizes, value = np.zeros((2, len(view.shape)), int), context.constant(2, np.float32(0))
    sizes[:, context.constant(3, range(len(view.shape)))] = context.constant(1).reshape(2, -1)
    along, across = sizes[:, view.axis], np.delete(sizes, view.axis, axis=1)
    if along.min() < 0 or across[:, 0].any() or (along.any() and mode == "constant" and value.any()):
        raise NotLocal("crops, or pads time with a value other than zero")
    fill = {"constant_values": PAD} if mode == "constant" else {}
    view = replace(view, rows=np.pad(view.rows, (along.tolist(), (0, 0)), mode, **fill))
    if not across.any():
        return view
    shape, given = view.columns.shape + across[:, 1:].sum(axis=0), [value] * bool(context.name(2))
    layer = context.layer(
        [view], shape.prod(), lambda builder, x: builder.add("Pad", x[0], across.ravel(), *given, mode=mode)
    )
    return View.of(layer, shape.tolist(), view.axis)


def concat(context: Context) -> View:
    views = [context.view(position) for position in range(len(context.node.input))]
    first, axis = views[0], context.fields["axis"] % len(views[0].shape)
    if any(view.axis != first.axis for view in views):
        raise NotLocal("joins tensors whose time axes differ")
    if axis == first.axis:
        if any(
            view.layer is not first.layer
            or not np.array_equal(view.columns, first.columns)
            or view.rows.shape[1] != first.rows.shape[1]
            for view in views
        ):
            raise NotLocal("joins different tensors along time")
        return replace(first, rows=np.concatenate([view.rows for view in views]))
    sizes = [view.columns.size for view in views]
    starts = np.cumsum([0, *sizes])
    parts = [
        start + np.arange(view.columns.size).reshape(view.columns.shape)
        for start, view in zip(starts, views, strict=False)
    ]
    layer: Layer = context.layer(
        views, starts[-1], lambda builder, values: builder.add("Concat", *map(builder.reshape, values, sizes), axis=1)
    )
    return View.of(layer, np.concatenate(parts, first.feature_axis(axis)), first.axis)
