"""Eight-bit weights, and integer matrix products in the streamed layers."""

import numpy as np
import onnx
from onnx import numpy_helper

from tsedge.arrays import Array
from tsedge_exporters.graph import Builder, assemble, attributes, float_value, with_outputs
from tsedge_exporters.targets.onnx.step import LOCAL
from tsedge_exporters.verify import runner

Ranges = dict[str, tuple[float, float]]

_SMALLEST = 1024  # weights of a matrix that is worth storing in eight bits
_SMALLEST_PRODUCT = 8192  # and worth computing with them
_LEVELS = 63  # seven bits in products: without VNNI, x86 adds pairs of them in 16 bits, which eight would overflow


def _layer(node: onnx.NodeProto) -> str:
    return node.name.split(":", 2)[2] if node.name.startswith(LOCAL) else ""


def calibrate(lowered: onnx.ModelProto, windows: Array) -> Ranges:
    """The range of each streamed layer's input. A first layer stays in float: sensors have more than 8 bits."""
    graph, builder = lowered.graph, Builder("range")
    sizes = {one.name: np.prod(one.dims) for one in graph.initializer}
    deep: set[str] = set()
    layers = []
    for node in graph.node:
        if _layer(node) and node.input[0] in deep and sizes[node.input[1]] >= _SMALLEST_PRODUCT:
            layers.append(_layer(node))
            pair = [builder.reshape(builder.add(operator, node.input[0]), 1) for operator in ("ReduceMin", "ReduceMax")]
            builder.add("Concat", *pair, axis=1, output=f"range{len(layers)}")
        if _layer(node) or deep.intersection(node.input):
            deep.update(node.output)
    if not layers:
        return {}
    outputs = [float_value(f"range{number}", None) for number in range(1, len(layers) + 1)]  # type: ignore[arg-type]
    seen = runner(
        assemble([*graph.node, *builder.nodes], [*graph.initializer, *builder.constants], graph.input, outputs)
    )(windows).values()
    ranges: Ranges = {}
    for layer, ends in zip(layers, seen, strict=True):
        low, high = ranges.get(layer, (0.0, 1e-12))
        ranges[layer] = min(low, float(ends.min())), max(high, float(ends.max()))
    return ranges


def _rounded(weight: Array, summed: int | tuple[int, ...], levels: int) -> tuple[Array, Array]:
    """Integers, and a scale for each output. The product sums over the axes `summed`."""
    scale = np.maximum(np.abs(weight).max(axis=summed, keepdims=True), np.float32(1e-30)) / np.float32(levels)
    return np.rint(weight / scale).astype(np.int8), scale


def quantise(model: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """The windowed and the step graph of one plan get the same weights and ranges, and so the same answers."""
    graph, builder = model.graph, Builder("int8")
    given = {value.name for value in graph.input}
    exact = {one.name for one in with_outputs(model, ["faults"]).graph.initializer}  # the sensor check's limits
    weights = {
        one.name: numpy_helper.to_array(one)
        for one in graph.initializer
        if one.data_type == onnx.TensorProto.FLOAT
        and len(one.dims) > 1
        and np.prod(one.dims[-2:] if "/head" in one.name else one.dims) >= _SMALLEST
        and "/schedule" not in one.name
        and one.name not in given
        and one.name not in exact
    }
    for original in graph.node:
        node = onnx.NodeProto()
        node.CopyFrom(original)
        if _layer(node) in ranges:
            low, high = ranges[_layer(node)]
            step = (high - low) / 255
            zero = np.array(round(-low / step), np.uint8)
            integers, scale = _rounded(weights[node.input[1]], 0, _LEVELS)
            product = builder.add(
                "MatMulInteger", builder.add("QuantizeLinear", node.input[0], step, zero), integers, zero
            )
            result = builder.add(
                "Mul", builder.add("Cast", product, to=onnx.TensorProto.FLOAT), scale[0] * np.float32(step)
            )
            builder.add("Add" if len(node.input) > 2 else "Identity", result, *node.input[2:], output=node.output[0])
            continue
        for position, name in enumerate(node.input[:2] if node.op_type in ("Gemm", "MatMul", "Conv") else []):
            if name in weights:  # stored in eight bits; onnxruntime folds it back to float when it loads the file
                summed = -2 if position and not attributes(node).get("transB") else -1
                filters = tuple(range(1, weights[name].ndim))
                integers, scale = _rounded(weights[name], filters if node.op_type == "Conv" else summed, 127)
                node.input[position] = builder.add(
                    "Mul", builder.add("Cast", integers, to=onnx.TensorProto.FLOAT), scale
                )
        builder.nodes.append(node)
    return assemble(builder.nodes, [*builder.constants, *graph.initializer], graph.input, graph.output)
