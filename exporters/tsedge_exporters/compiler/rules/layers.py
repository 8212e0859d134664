"""Rules for operators that compute each row from a few neighbouring ones."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import PAD, Layer, Linear, NotLocal, View
from tsedge_exporters.compiler.rules.context import Context, without_time
from tsedge_exporters.graph import Builder


def _stored(view: View) -> View:
    """The same rows, with the features in the order in which the layer holds them."""
    return replace(view, columns=np.arange(view.layer.width))


def _scatter(features: Array, view: View) -> Array:
    """Values for the features of a view that permutes, in the layer's order."""
    result = np.empty(view.layer.width, features.dtype)
    result[view.columns] = np.broadcast_to(features, view.columns.shape)
    return result


def _affine(view: View, gain: Array, shift: Array) -> View:
    """view × gain + shift, within the weights of the linear layer before it where that is possible."""
    layer, linear = view.layer, view.layer.compute
    if view.permutes and isinstance(linear, Linear):
        gains, shifts = (
            _scatter(np.asarray(part, np.float32), view).reshape(-1, len(linear.bias)) for part in (gain, shift)
        )
        if np.all(gains == gains[0]) and np.all(shifts == shifts[0]):
            weight = linear.weight * gains[0].reshape(*linear.weight.shape[:-2], 1, -1)
            folded = replace(layer, compute=Linear(linear.name, weight, linear.bias * gains[0] + shifts[0]))
            return replace(view, layer=folded)
    raise NotLocal("is not folded")


def elementwise(context: Context) -> View:
    """Any operator that treats every element alike, with constants and other views as further inputs."""
    node = context.node
    views = {position: context.view(position) for position in range(len(node.input)) if context.value(position)}
    first = next(iter(views.values()))
    if any(
        len(view.shape) != len(context.shape) or (view.axis, len(view.rows)) != (first.axis, len(first.rows))
        for view in views.values()
    ):
        raise NotLocal("combines different steps")
    constants = {at: context.constant(at) for at, name in enumerate(node.input) if name and at not in views}
    constants = {at: value if not value.ndim else without_time(value, first) for at, value in constants.items()}
    shape = context.shape[1 : first.axis] + context.shape[first.axis + 1 :]
    if context.shape[first.axis] != len(first.rows):
        raise NotLocal("repeats one step")
    if len(views) == len(constants) == 1 and shape == first.columns.shape and context.uses[node.input[min(views)]] == 1:
        ((position, value),) = constants.items()
        forms: dict[str, Any] = {"Add": (1, value), "Mul": (value, 0), "Sub": (1, -value) if position else (-1, value)}
        try:
            return _affine(first, *forms[node.op_type])
        except (KeyError, NotLocal):
            pass
    columns: Any = shape
    if (
        all(view.permutes and np.array_equal(view.columns, first.columns) for view in views.values())
        and shape == first.columns.shape
    ):
        # No operand needs to be put in order first.
        constants = {
            at: _scatter(value, first) if value.size > 1 else value.reshape(()) for at, value in constants.items()
        }
        views, columns = {at: _stored(view) for at, view in views.items()}, first.columns

    def compute(builder: Builder, values: list[str]) -> str:
        if len(views) == 1 and not any(value.ndim for value in constants.values()):
            values = [builder.unshaped(values[0])]
        inputs: dict[int, Any] = constants | dict(zip(views, values, strict=True))
        return builder.add(node.op_type, *(inputs.get(at, "") for at in range(len(node.input))), **context.fields)

    return View.of(context.layer(list(views.values()), math.prod(shape), compute), columns, first.axis)


def batch_norm(context: Context) -> View:
    view = context.view()
    view.feature_axis(1)
    scale, bias, mean, variance = (
        context.constant(at).reshape(-1, *[1] * (view.columns.ndim - 1)) for at in range(1, 5)
    )
    gain = scale / np.sqrt(variance + np.float32(context.fields.get("epsilon", 1e-5)))
    shift = bias - mean * gain
    try:
        return _affine(view, gain, shift)
    except NotLocal:
        layer = context.layer(
            [view], view.columns.size, lambda builder, x: builder.add("Add", builder.add("Mul", x[0], gain), shift)
        )
        return View.of(layer, view.columns.shape, view.axis)


def along_features(context: Context) -> View:
    """Softmax, LayerNormalization and their like, and reductions, where they leave time alone."""
    view, node, fields = context.view(), context.node, dict(context.fields)
    rank, axis = len(view.shape), view.axis
    if node.op_type.startswith("Reduce"):
        axes = context.axes(rank)
        constants = [np.array([view.feature_axis(at) + 1 for at in axes])]
        axis -= 0 if fields.get("keepdims", 1) else sum(at < view.axis for at in axes)
    else:
        start = fields.get("axis", -1) % rank
        if node.op_type == "LayerNormalization" and start < view.axis:
            raise NotLocal("works across time")
        constants = [context.constant(at) for at in range(1, len(node.input)) if node.input[at]]
        fields["axis"] = view.feature_axis(start) + 1
    shape = context.shape[1:axis] + context.shape[axis + 1 :]
    layer = context.layer(
        [view], math.prod(shape), lambda builder, x: builder.add(node.op_type, x[0], *constants, **fields)
    )
    return View.of(layer, shape, axis)


def _linear(context: Context, view: View, weight: Array, bias: Array) -> Layer:
    """`view.columns` is (blocks, inputs) or, with groups, (blocks, groups, inputs)."""
    if weight.dtype != np.float32:
        raise NotLocal("is not float32")
    if weight.ndim == 2:  # sorting the weights once spares sorting the inputs at every step
        order = np.argsort(view.columns[0], kind="stable")
        view, weight = replace(view, columns=view.columns[:, order]), weight[order]
    linear = Linear(context.node.output[0], weight, bias.astype(np.float32))
    return context.layer([view], len(view.columns) * len(bias), linear)


def matmul(context: Context) -> View:
    view, weight = context.view(), context.constant(1)
    view.feature_axis(-1)
    if weight.size != math.prod(weight.shape[-2:]) or weight.ndim < 2 or weight.ndim > len(view.shape):
        raise NotLocal("has no plain matrix of weights")
    inputs, outputs = weight.shape[-2], weight.shape[-1]
    blocks = replace(view, columns=view.columns.reshape(-1, inputs))
    layer = _linear(context, blocks, weight.reshape(inputs, outputs), np.zeros(outputs))
    return View.of(layer, (*view.columns.shape[:-1], outputs), view.axis)


def _patches(context: Context, kernel: list[int]) -> tuple[View, Array]:
    """For Conv and the pools: the view's columns as (channels, *other output axes, taps), and the times read."""
    view, fields = context.view(), context.fields
    view.feature_axis(1)
    positions = []
    for at, size in enumerate(kernel):
        length, count = view.shape[2 + at], context.shape[2 + at]
        stride, dilation = (fields.get(name, [1] * len(kernel))[at] for name in ("strides", "dilations"))
        needed = max(0, (count - 1) * stride + (size - 1) * dilation + 1 - length)
        automatic = {"SAME_UPPER": needed // 2, "SAME_LOWER": needed - needed // 2, "VALID": 0}
        before = automatic.get(fields.get("auto_pad", ""), fields.get("pads", [0] * len(kernel))[at])
        read = np.arange(count)[:, None] * stride + np.arange(size) * dilation - before
        positions.append(np.where((read < 0) | (read >= length), PAD, read))
    times = positions.pop(view.axis - 2)
    if len(positions) > 1 or any((read == PAD).any() for read in positions):
        raise NotLocal("pads another axis than time, or has more than two")
    patches = view.at(times)
    columns = np.moveaxis(patches.columns, 0, -1)  # (channels, [other], time taps)
    if positions:
        columns = columns[:, positions[0]]  # (channels, other, its taps, time taps)
        columns = (columns.swapaxes(2, 3) if view.axis == 2 else columns).reshape(*columns.shape[:2], -1)
    return replace(patches, columns=columns), times


def conv(context: Context) -> View:
    weight, groups = context.constant(1), context.fields.get("group", 1)
    patches, _ = _patches(context, list(weight.shape[2:]))
    other = patches.columns.shape[1:-1]
    blocks = np.moveaxis(patches.columns, 0, -2).reshape(math.prod(other), groups, -1)
    matrices = weight.reshape(groups, len(weight) // groups, -1).transpose(0, 2, 1)
    if groups == 1:
        blocks, matrices = blocks[:, 0], matrices[0]
    layer = _linear(context, replace(patches, columns=blocks), matrices, context.constant(2, np.zeros(len(weight))))
    return View.of(layer, np.moveaxis(np.arange(layer.width).reshape(*other, -1), -1, 0), patches.axis)


def pool(context: Context) -> View:
    patches, times = _patches(context, context.fields["kernel_shape"])
    view, maximum = context.view(), context.node.op_type == "MaxPool"
    if maximum:  # a value that is there anyway can stand in for the padding
        times = np.where(times == PAD, times.max(axis=1, keepdims=True), times)
        patches = replace(patches, rows=view.at(times).rows)
    elif (times == PAD).any() and (not context.fields.get("count_include_pad") or context.fields.get("ceil_mode")):
        raise NotLocal("averages over fewer values at the window's edges")
    if (
        maximum
        and view.permutes
        and patches.columns.shape == (*view.columns.shape, times.shape[1])
        and times.shape[1] <= 4
    ):
        # For a few taps, Max is much faster than ReduceMax.
        shifted = [replace(_stored(view), rows=view.rows[tap]) for tap in times.T]
        return View.of(
            context.layer(shifted, view.layer.width, lambda builder, x: builder.add("Max", *x)), view.columns, view.axis
        )
    columns = np.moveaxis(patches.columns, -1, 0)
    order = np.argsort(columns[0], axis=None)
    taps, width = len(columns), len(order)

    def compute(builder: Builder, values: list[str]) -> str:
        if maximum:
            return builder.add("ReduceMax", values[0], [1], keepdims=0)
        return builder.add("MatMul", np.full((1, taps), 1 / taps, np.float32), values[0])

    layer = context.layer([replace(patches, columns=columns.reshape(taps, -1)[:, order])], width, compute)
    return View.of(layer, np.argsort(order).reshape(columns.shape[1:]), patches.axis)
