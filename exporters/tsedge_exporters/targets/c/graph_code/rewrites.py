"""Operators that are better written with views, copies or other operators than as emx-onnx-cgen writes them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from onnx import helper, numpy_helper

from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.tensors import Tensor

_DEVIATION_EPSILON = 1e-9  # from ONNX's definition of MeanVarianceNormalization


def constant(program: Program, node: Node) -> list[Tensor]:
    return [Tensor.constant(node.evaluate()[0])]


def shape(program: Program, node: Node) -> list[Tensor]:
    sizes = node.input(0).shape[node.attributes.get("start") : node.attributes.get("end")]
    return [Tensor.constant(np.array(sizes, np.int64))]


def size(program: Program, node: Node) -> list[Tensor]:
    return [Tensor.constant(np.array(node.input(0).size, np.int64))]


def constant_of_shape(program: Program, node: Node) -> list[Tensor]:
    """One number in flash serves for all."""
    value = numpy_helper.to_array(node.attributes["value"]) if "value" in node.attributes else np.zeros(1, np.float32)
    return [Tensor.constant(value.reshape(())).broadcast(node.constant(0).tolist())]


def dropout(program: Program, node: Node) -> list[Tensor]:
    if node.constant(2, default=np.array(False)):
        raise NoCode("it draws random numbers")
    source = node.input(0)
    return node.select([source, Tensor.constant(np.array(True)).broadcast(source.shape)])


def cast_like(program: Program, node: Node) -> list[Tensor]:
    return [program.add("Cast", node.input(0), to=helper.np_dtype_to_tensor_dtype(node.input(1).dtype))]


def concat(program: Program, node: Node) -> list[Tensor]:
    return [joined(program, list(node.named_inputs().values()), node.attributes["axis"])]


def joined(program: Program, parts: Sequence[Tensor], axis: int) -> Tensor:
    """The library would need each part copied into a plain array first."""
    parts = [part for part in parts if part.size] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if all(part.is_constant for part in parts):
        return program.add("Concat", *parts, axis=axis)
    sizes = list(parts[0].shape)
    sizes[axis] = sum(part.shape[axis] for part in parts)
    result = Tensor.empty(parts[0].dtype, sizes)
    start = 0
    for part in parts:
        program.assign(result.sliced(axis, slice(start, start + part.shape[axis])), part)
        start += part.shape[axis]
    return result


def pad(program: Program, node: Node) -> list[Tensor]:
    source = node.input(0)
    amounts = np.zeros((2, source.rank), np.int64)
    amounts[:, node.constant(3, default=np.arange(source.rank))] = node.constant(1).reshape(2, -1)
    sizes = amounts.sum(axis=0) + source.shape
    for axis, (cut_before, cut_after) in enumerate(np.maximum(0, -amounts).T.tolist()):
        source = source.sliced(axis, slice(cut_before, max(0, source.shape[axis] - cut_after)))
    before = np.clip(amounts[0], 0, sizes).tolist()
    after = (sizes - source.shape - before).tolist()

    if node.attributes.get("mode", "constant") != "constant" or source.is_constant:
        return [program.add("Pad", source, np.array(before + after, np.int64), node.optional(2), **node.attributes)]
    value = node.optional(2) or Tensor.constant(np.zeros((), source.dtype))
    return [padded(program, source, before, after, program.reshape(value, ()))]


def padded(program: Program, source: Tensor, before: Sequence[int], after: Sequence[int], value: Tensor) -> Tensor:
    """The library would test each element against each edge."""
    if not any(before) and not any(after):
        return source
    result = inside = Tensor.empty(
        source.dtype, [sum(sizes) for sizes in zip(before, source.shape, after, strict=True)]
    )
    for axis, start in enumerate(before):
        inside = inside.sliced(axis, slice(start, start + source.shape[axis]))
    program.assign(program.reshape(result, [-1]), value)
    program.assign(inside, source)
    return result


def power(program: Program, node: Node) -> list[Tensor]:
    """powf takes hundreds of instructions, and most exponents are 2 or 3."""
    base, exponent = node.input(0), node.input(1)
    if exponent.is_constant and exponent.size == 1 and exponent.rank <= base.rank and exponent.values() in (2, 3):
        square = program.add("Mul", base, base)
        return [square if exponent.values() == 2 else program.add("Mul", square, base)]
    return program.compute(node)


def batch_normalization(program: Program, node: Node) -> list[Tensor]:
    """The library would take a root for each element."""
    if node.attributes.get("training_mode"):
        return program.compute(node)
    source = node.input(0)
    for_each_channel = (-1, *[1] * (source.rank - 2))
    scale, bias, mean, variance = (program.reshape(node.input(position), for_each_channel) for position in range(1, 5))
    epsilon = np.array(node.attributes.get("epsilon", 1e-5), variance.dtype)
    factor = program.add("Div", scale, program.add("Sqrt", program.add("Add", variance, epsilon)))
    shift = program.add("Sub", bias, program.add("Mul", mean, factor))
    return [program.add("Add", program.add("Mul", source, factor), shift)]


def mean_variance_normalization(program: Program, node: Node) -> list[Tensor]:
    """The library would divide by zero where a signal is constant."""
    source = node.input(0)
    axes = np.array(node.attributes.get("axes", [0, 2, 3]), np.int64)
    centred = program.add("Sub", source, program.add("ReduceMean", source, axes))
    deviation = program.add("Sqrt", program.add("ReduceMean", program.add("Mul", centred, centred), axes))
    return [program.add("Div", centred, program.add("Add", deviation, np.array(_DEVIATION_EPSILON, source.dtype)))]


def reduce_log_sum_exp(program: Program, node: Node) -> list[Tensor]:
    """The library's exponentials would overflow, since it does not take off the maximum first."""
    source, axes = node.input(0), node.optional(1)
    keeping_axes = {**node.attributes, "keepdims": 1}
    largest = program.add("ReduceMax", source, axes, **keeping_axes)
    limit = float(np.finfo(source.dtype.name).max)
    finite = program.add("Clip", largest, np.array(-limit, source.dtype), np.array(limit, source.dtype))
    total = program.add("ReduceSum", program.add("Exp", program.add("Sub", source, finite)), axes, **node.attributes)
    return [program.add("Add", program.add("Log", total), program.reshape(finite, total.shape))]


def max_pool(program: Program, node: Node) -> list[Tensor]:
    if node.attributes.get("auto_pad", "").startswith("SAME") and max(node.attributes.get("dilations", [1])) > 1:
        raise NoCode("it has both a dilation and automatic padding, which onnxruntime does not compute as ONNX says")
    return program.compute(node)


def stft(program: Program, node: Node) -> list[Tensor]:
    """As a DFT of its frames. The library's own code for it keeps them on the stack."""
    signal, window = node.input(0), node.optional(2)
    step = node.constant(1).item()
    length = window.size if window else node.constant(3).item()
    batch, samples, parts = signal.shape  # a complex sample has two parts
    batch_stride, sample_stride, part_stride = signal.strides
    frames = signal.with_axes(
        (batch, (samples - length) // step + 1, length, parts),
        (batch_stride, step * sample_stride, sample_stride, part_stride),
    )
    if window:
        frames = program.add("Mul", frames, window.unsqueezed(1))
    return [program.add("DFT", frames, axis=2, onesided=node.attributes.get("onesided", 1))]


def with_safe_indices(program: Program, node: Node) -> list[Tensor]:
    """onnxruntime refuses an index out of range. C cannot, so it takes the nearest one, and stays within its arrays."""
    data, indices = node.input(0), node.input(1)
    if not indices.is_constant:
        if node.operator.endswith("ND"):
            first_axis = node.attributes.get("batch_dims", 0)
            sizes = np.array(data.shape[first_axis : first_axis + indices.shape[-1]], indices.dtype)
        else:
            sizes = np.array(data.shape[node.attributes.get("axis", 0)], indices.dtype)
        indices = program.add("Min", program.add("Max", indices, np.asarray(np.negative(sizes))), np.asarray(sizes - 1))
    return program.compute(replace(node, inputs=(data, indices, *node.inputs[2:])))


OPERATORS = {
    "Constant": constant,
    "Shape": shape,
    "Size": size,
    "ConstantOfShape": constant_of_shape,
    "Dropout": dropout,
    "CastLike": cast_like,
    "Concat": concat,
    "Pad": pad,
    "Pow": power,
    "BatchNormalization": batch_normalization,
    "MeanVarianceNormalization": mean_variance_normalization,
    "ReduceLogSumExp": reduce_log_sum_exp,
    "MaxPool": max_pool,
    "STFT": stft,
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"), with_safe_indices),
}
