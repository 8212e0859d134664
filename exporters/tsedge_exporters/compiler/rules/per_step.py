"""Rules for operators that compute each time step from that step alone, without a matrix of weights."""

from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import NotLocal, View
from tsedge_exporters.compiler.operations import Affine, Elementwise, FromInput, Linear, Operand, Operator

_DEFAULT_EPSILON = 1e-5  # of BatchNormalization in ONNX


def elementwise(context: Context) -> View:
    """Any operator that treats every element alike. Its inputs are views and constants, in any order."""
    given = [position for position in range(context.input_count) if context.name(position)]
    views = {position: context.view(position) for position in given if context.value(position)}
    first = next(iter(views.values()))
    for view in views.values():
        same_steps = view.time_axis == first.time_axis and view.length == first.length
        if not same_steps or len(view.shape) != len(context.shape):
            raise NotLocal("combines different steps")
    constants = {}
    for position in given:
        if position not in views:
            constants[position] = _for_one_step(context.constant(position), first)
    if context.shape[first.time_axis] != first.length:
        raise NotLocal("repeats one step")

    if context.feature_shape(first.time_axis) == first.columns.shape:
        folded = _fold_arithmetic(context, views, constants)
        if folded:
            return folded
        if all(view.is_permutation and np.array_equal(view.columns, first.columns) for view in views.values()):
            return _in_layer_order(context, views, constants)
    return context.compute(_operation(context, views, constants), list(views.values()))


def _for_one_step(constant: Array, view: View) -> Array:
    """A constant that broadcasts against a view, as one that broadcasts against its features."""
    if constant.ndim == 0:
        return constant
    missing_axes = len(view.shape) - constant.ndim
    constant = constant.reshape((1,) * missing_axes + constant.shape)
    first_step = constant.take([0], view.time_axis)
    if missing_axes < 0 or constant.shape[0] > 1 or not np.all(constant == first_step):
        raise NotLocal("depends on the position in the window")
    return first_step.squeeze((0, view.time_axis))


def _operation(context: Context, views: dict[int, View], constants: dict[int, Array]) -> Elementwise:
    """`views` and `constants` are the node's inputs, by position."""
    operands: list[Operand] = [constants.get(position) for position in range(context.input_count)]
    for index, position in enumerate(views):
        operands[position] = FromInput(index)
    return Elementwise(context.operator, tuple(operands), context.attributes)


def _in_layer_order(context: Context, views: dict[int, View], constants: dict[int, Array]) -> View:
    """Where all views permute their features alike, the constants are put in order once, and no row ever is."""
    first = next(iter(views.values()))
    ordered = {}
    for position, constant in constants.items():
        ordered[position] = first.to_layer_order(constant) if constant.size > 1 else constant.reshape(())
    inputs = [view.in_layer_order() for view in views.values()]
    layer = context.layer(_operation(context, views, ordered), inputs, first.columns.size)
    return View.of(layer, first.columns, first.time_axis)


def _fold_arithmetic(context: Context, views: dict[int, View], constants: dict[int, Array]) -> View | None:
    """A sum, difference or product of one view and one constant, folded into the layer before it."""
    if len(views) != 1 or len(constants) != 1:
        return None
    [(position, view)] = views.items()
    [constant] = constants.values()
    if not context.is_only_reader(position):
        return None
    if context.operator == "Add":
        return _fold_affine(view, gain=1, shift=constant)
    if context.operator == "Mul":
        return _fold_affine(view, gain=constant, shift=0)
    if context.operator == "Sub" and position == 0:
        return _fold_affine(view, gain=1, shift=-constant)
    if context.operator == "Sub":
        return _fold_affine(view, gain=-1, shift=constant)
    return None


def _fold_affine(view: View, gain: Array | float, shift: Array | float) -> View | None:
    """view × gain + shift, within the weights of the view's own layer. None unless that is linear."""
    linear = view.layer.operation
    if not isinstance(linear, Linear) or not view.is_permutation:
        return None
    outputs = len(linear.bias)
    gains = view.to_layer_order(np.asarray(gain, np.float32)).reshape(-1, outputs)  # a row for each block
    shifts = view.to_layer_order(np.asarray(shift, np.float32)).reshape(-1, outputs)
    if not (np.all(gains == gains[0]) and np.all(shifts == shifts[0])):
        return None  # the blocks share one set of weights
    groups = linear.weight.shape[:-2]
    weight = linear.weight * gains[0].reshape(*groups, 1, -1)
    bias = linear.bias * gains[0] + shifts[0]
    return replace(view, layer=replace(view.layer, operation=replace(linear, weight=weight, bias=bias)))


def batch_norm(context: Context) -> View:
    view = context.view()
    view.feature_axis(1)  # refuses time in the place of the channels
    per_channel = (-1,) + (1,) * (view.columns.ndim - 1)
    scale, bias, mean, variance = (context.constant(position).reshape(per_channel) for position in (1, 2, 3, 4))
    epsilon = np.float32(context.attributes.get("epsilon", _DEFAULT_EPSILON))
    gain = scale / np.sqrt(variance + epsilon)
    shift = bias - mean * gain
    return _fold_affine(view, gain, shift) or context.compute(Affine(gain, shift), [view])


def normalise(context: Context) -> View:
    """Softmax, LayerNormalization and their like, where their axis is one of the features."""
    view = context.view()
    axis = context.attributes.get("axis", -1) % len(view.shape)
    if context.operator == "LayerNormalization" and axis < view.time_axis:
        raise NotLocal("works across time")  # it covers every axis from its own on
    constants = [context.constant(position) for position in range(1, context.input_count) if context.name(position)]
    attributes = context.attributes | {"axis": 1 + view.feature_axis(axis)}
    return context.compute(Operator(context.operator, (FromInput(0), *constants), attributes), [view])
