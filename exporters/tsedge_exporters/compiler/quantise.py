"""Chooses which weights are stored in eight bits and which layers compute in them, and rounds those weights.

The choices do not depend on the hop, so all plans of one model get the same weights, and give the same answers.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from tsedge.arrays import Array
from tsedge.storage.tensor_names import FAULTS
from tsedge_exporters.batches import runner
from tsedge_exporters.compiler.analysis import Analysis
from tsedge_exporters.compiler.layers import Layer, Term, TimeSum, Value, layers_behind
from tsedge_exporters.compiler.operations import Linear
from tsedge_exporters.graph import (
    Builder,
    assemble,
    attributes,
    float_value,
    reads,
    unused_prefix,
    with_outputs,
)

_INT8_MAX = 127
_UINT8_MAX = 255
_SMALLEST_WEIGHT = np.float32(1e-30)  # keeps the scale of an output whose weights are all zero above zero
_SMALLEST_RANGE = 1e-12  # the same for an input that is always zero


@dataclass(frozen=True)
class Int8Policy:
    """What pays on a target."""

    min_stored_weights: int  # a smaller matrix stays in float32
    min_product_weights: int  # a smaller layer computes in float32
    max_product_integer: int  # the largest rounded weight of a layer that computes in integers


@dataclass(frozen=True, eq=False)
class Rounded:
    """Weights as `integers * scale`."""

    integers: Array  # int8, in the shape of the weights
    scale: Array  # float32, one for each output: the axes that the product sums over have size 1


@dataclass(frozen=True)
class InputScale:
    """A layer's input as uint8: `clip(round(value / step) + zero_point, 0, 255)`."""

    step: float
    zero_point: int


@dataclass(frozen=True, eq=False)
class Quantisation:
    """What is not listed stays in float32."""

    weights: Mapping[Layer, Rounded]  # of `Linear` layers
    input_scales: Mapping[Layer, InputScale]  # for those among them that also compute in integers
    heads: Mapping[Term, Rounded]
    tail: Mapping[tuple[int, int], Rounded]  # by the index of a node of the tail, and the position among its inputs
    exact_layers: frozenset[Layer]  # whose values must stay floats, such as those of the check for failed sensors


def quantise(analysis: Analysis, windows: Array, policy: Int8Policy) -> Quantisation:
    """The ranges of the layers' inputs are measured on `windows`. The check for failed sensors stays exact."""
    exact_names = _names_behind_faults(analysis.tail.model)
    exact_layers = set(layers_behind(value for name, value in analysis.results.items() if name in exact_names))
    results = [value for name, value in analysis.results.items() if name not in exact_names]
    layers = layers_behind(results)
    after_a_product = _after_a_product(layers)

    weights = {}
    integer_layers = {}  # with the names of their inputs
    for layer in layers:
        linear = layer.operation
        if not isinstance(linear, Linear) or layer in exact_layers:
            continue
        # A first layer computes in float32, since sensors have more than eight bits.
        if layer in after_a_product and not linear.grouped and linear.weight.size >= policy.min_product_weights:
            weights[layer] = _round(linear.weight, summed_axes=-2, largest=policy.max_product_integer)
            integer_layers[layer] = linear.tensor
        elif linear.weight.size >= policy.min_stored_weights:
            weights[layer] = _round(linear.weight, summed_axes=-2)

    scales = _calibrate(analysis.graph, set(integer_layers.values()), windows)
    return Quantisation(
        weights=weights,
        input_scales={layer: scales[tensor] for layer, tensor in integer_layers.items()},
        heads=_round_heads(results, policy),
        tail=_round_tail(analysis.tail.model.graph, exact_names, policy),
        exact_layers=frozenset(exact_layers),
    )


def _round(weight: Array, summed_axes: int | tuple[int, ...], largest: int = _INT8_MAX) -> Rounded:
    magnitude = np.maximum(np.abs(weight).max(axis=summed_axes, keepdims=True), _SMALLEST_WEIGHT)
    scale = magnitude / np.float32(largest)
    return Rounded(np.rint(weight / scale).astype(np.int8), scale)


def _names_behind_faults(tail: onnx.ModelProto) -> set[str]:
    names = {FAULTS}
    for node in with_outputs(tail, [FAULTS]).graph.node:
        names.update(reads(node))
    return names


def _after_a_product(layers: Iterable[Layer]) -> set[Layer]:
    """The layers that have a matrix product over all features somewhere before them. Inputs must come first."""
    found: set[Layer] = set()
    for layer in layers:
        for view in layer.inputs:
            operation = view.layer.operation
            if view.layer in found or (isinstance(operation, Linear) and not operation.grouped):
                found.add(layer)
    return found


def _calibrate(model: onnx.ModelProto, tensors: set[str], windows: Array) -> dict[str, InputScale]:
    """For each of these tensors, the scale that covers zero and every value that it takes."""
    if not tensors:
        return {}
    graph = model.graph
    builder = Builder(unused_prefix("range", graph))
    range_outputs = {}
    for tensor in sorted(tensors):
        lowest = builder.reshape(builder.add("ReduceMin", tensor), 1)
        highest = builder.reshape(builder.add("ReduceMax", tensor), 1)
        range_outputs[tensor] = builder.add("Concat", lowest, highest, axis=1)
    outputs = [float_value(name, None) for name in range_outputs.values()]
    measuring = assemble([*graph.node, *builder.nodes], [*graph.initializer, *builder.constants], graph.input, outputs)
    ranges = runner(measuring)(windows)

    scales = {}
    for tensor, output in range_outputs.items():
        low = min(0.0, float(ranges[output].min()))
        high = max(_SMALLEST_RANGE, float(ranges[output].max()))
        step = (high - low) / _UINT8_MAX
        scales[tensor] = InputScale(step, zero_point=round(-low / step))
    return scales


def _round_heads(results: Iterable[Value], policy: Int8Policy) -> dict[Term, Rounded]:
    terms = [term for result in results if isinstance(result, TimeSum) for term in result.terms]
    return {
        term: _round(term.head, summed_axes=0)
        for term in terms
        if term.head is not None and term.head.size >= policy.min_stored_weights
    }


def _round_tail(graph: onnx.GraphProto, exact_names: set[str], policy: Int8Policy) -> dict[tuple[int, int], Rounded]:
    inputs = {value.name for value in graph.input}  # a constant with an input's name is a default that can be replaced
    matrices = {}
    for constant in graph.initializer:
        is_matrix = constant.data_type == onnx.TensorProto.FLOAT and len(constant.dims) > 1
        is_large = np.prod(constant.dims) >= policy.min_stored_weights
        if is_matrix and is_large and constant.name not in inputs and constant.name not in exact_names:
            matrices[constant.name] = numpy_helper.to_array(constant)

    rounded = {}
    for index, node in enumerate(graph.node):
        if node.op_type not in ("Gemm", "MatMul", "Conv"):
            continue
        for position, name in enumerate(node.input[:2]):
            if name not in matrices:
                continue
            weight = matrices[name]
            is_mean_over_rows = position == 0 and np.all(weight == weight.flat[0])
            if not is_mean_over_rows:
                rounded[index, position] = _round(weight, _summed_axes(node, position, weight.ndim))
    return rounded


def _summed_axes(node: onnx.NodeProto, position: int, rank: int) -> int | tuple[int, ...]:
    """The axes of a node's weights that its product sums over."""
    if node.op_type == "Conv":
        return tuple(range(1, rank))
    fields = attributes(node)
    sums_over_rows = fields.get("transA") if position == 0 else not fields.get("transB")
    return -2 if sums_over_rows else -1
