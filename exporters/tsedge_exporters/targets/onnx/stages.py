"""The nodes that compute the new rows of one stage."""

import math

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.operations import Affine, Concat, Copy, Elementwise, FromInput, Linear, Operator, Pool
from tsedge_exporters.compiler.plan import Plan, Stage
from tsedge_exporters.graph import Builder
from tsedge_exporters.targets.onnx import int8, strips
from tsedge_exporters.targets.onnx.rows import StageRows


def compute(rows: StageRows, stage: Stage) -> str:
    """The value that holds the stage's new rows, in any shape."""
    builder = rows.builder
    if strips.suits(rows.plan, stage):
        convolved = strips.convolve(rows, stage)
        if convolved:
            return convolved

    inputs = [rows.read(read) for read in stage.reads]
    operation = stage.layer.operation
    match operation:
        case Copy():
            return inputs[0]
        case Concat():
            flat = [builder.reshape(value, read.columns.size) for value, read in zip(inputs, stage.reads, strict=True)]
            return builder.add("Concat", *flat, axis=1)
        case Affine():
            return builder.add("Add", builder.add("Mul", inputs[0], operation.gain), operation.shift)
        case Pool(kind="max"):
            return builder.add("ReduceMax", inputs[0], [1], keepdims=0)
        case Pool():  # onnxruntime runs this product faster than ReduceMean
            taps = len(stage.reads[0].columns)
            return builder.add("MatMul", np.full((1, taps), 1 / taps, np.float32), inputs[0])
        case Linear(grouped=True):
            return _grouped_product(builder, rows.plan, stage, operation, inputs[0])
        case Linear():
            return _product(builder, rows.plan, stage, operation, inputs[0])
        case Operator():
            return _operator(builder, operation, inputs)
    raise TypeError(f"a layer cannot compute {operation!r}")


def _operator(builder: Builder, operator: Operator, inputs: list[str]) -> str:
    constants = [operand for operand in operator.operands if isinstance(operand, np.ndarray)]
    broadcasts = len(inputs) > 1 or any(constant.ndim for constant in constants)
    if isinstance(operator, Elementwise) and not broadcasts:
        inputs = [builder.unshaped(inputs[0])]

    operands: list[str | Array] = []
    for operand in operator.operands:
        if isinstance(operand, FromInput):
            operands.append(inputs[operand.index])
        else:
            operands.append("" if operand is None else operand)
    return builder.add(operator.name, *operands, **operator.attributes)


def _weights(plan: Plan, stage: Stage, linear: Linear) -> int8.Weights:
    if plan.quantisation is None:
        return linear.weight
    return plan.quantisation.weights.get(stage.layer, linear.weight)


def _product(builder: Builder, plan: Plan, stage: Stage, linear: Linear, patches: str) -> str:
    has_bias = linear.bias.any()
    blocks = () if has_bias else _blocks_of_first_reader(plan, stage, linear)  # Gemm takes two axes only
    patches = builder.reshape(patches, *blocks, len(linear.weight))

    quantisation = plan.quantisation
    if quantisation and stage.layer in quantisation.input_scales:
        input_scale = quantisation.input_scales[stage.layer]
        product = int8.integer_product(builder, patches, input_scale, quantisation.weights[stage.layer])
        return builder.add("Add", product, linear.bias) if has_bias else product
    weights = int8.stored(builder, _weights(plan, stage, linear))
    if has_bias:
        return builder.add("Gemm", patches, weights, linear.bias)
    return builder.add("MatMul", patches, weights)


def _blocks_of_first_reader(plan: Plan, stage: Stage, linear: Linear) -> tuple[int, ...]:
    """The leading feature axes in which a product's first reader wants it, which spares a reshape."""
    for later in plan.stages.values():
        for read in later.reads:
            if read.layer is stage.layer:
                shape = read.columns.shape
                fits = shape[-1:] == linear.bias.shape and math.prod(shape) == stage.layer.width
                return shape[:-1] if fits else ()
    return ()


def _grouped_product(builder: Builder, plan: Plan, stage: Stage, linear: Linear, patches: str) -> str:
    """As a grouped convolution with one tap, whose channels are the features of a patch."""
    groups, group_inputs, _ = linear.weight.shape
    blocks = stage.new_rows * stage.layer.width // len(linear.bias)

    def as_filters(weight: Array) -> Array:
        return weight.transpose(0, 2, 1).reshape(len(linear.bias), -1, 1)

    channels_first = builder.add("Transpose", builder.reshape(patches, blocks, groups * group_inputs), perm=[0, 2, 1])
    filters = int8.stored(builder, _weights(plan, stage, linear), as_filters)
    product = builder.add("Conv", channels_first, filters, linear.bias, group=groups)
    return builder.add("Transpose", product, perm=[0, 2, 1])
