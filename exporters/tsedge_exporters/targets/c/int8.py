"""What --int8 needs to know before C is written: the rounded weights, and how large each layer's values get."""

import sys
from dataclasses import replace

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge_exporters.batches import runner
from tsedge_exporters.compiler.analysis import Analysis
from tsedge_exporters.compiler.layers import Layer, View, layers_behind
from tsedge_exporters.compiler.planner import make_plan
from tsedge_exporters.compiler.quantise import Int8Policy, Quantisation, quantise
from tsedge_exporters.compiler.tail import Tail
from tsedge_exporters.graph import BATCH, Builder, assemble, float_value, unused_prefix
from tsedge_exporters.targets.onnx.emit import windowed_graph

# Every matrix is rounded. No layer's input is rounded to eight bits, since the C code gives them sixteen.
_POLICY = Int8Policy(min_stored_weights=1, min_product_weights=sys.maxsize, max_product_integer=127)


def round_weights(analysis: Analysis, windows: Array) -> Quantisation:
    return quantise(analysis, windows, _POLICY)


def with_rounded_weights(analysis: Analysis, quantisation: Quantisation | None) -> onnx.ModelProto:
    """A windowed graph that computes in floats. The fixed-point code differs from it by its finer rounding alone."""
    return windowed_graph(make_plan(analysis, analysis.samples.length, quantisation))


def largest_values(analysis: Analysis, windows: Array) -> dict[Layer, float]:
    """The largest size that each streamed float32 layer reaches in these windows. An infinity counts as finite."""
    prefix = unused_prefix("largest", analysis.graph.graph)
    float_layers = [layer for layer in layers_behind(analysis.results.values()) if layer.is_float]
    layers = {f"{prefix}/layer{number}": layer for number, layer in enumerate(float_layers)}

    # The same layers, with a tail that measures each of them.
    builder = Builder(prefix)
    shapes = {name: (layer.length, layer.width) for name, layer in layers.items()}
    sizes = {name: builder.add("ReduceMax", builder.add("Abs", name), [1, 2], keepdims=0) for name in layers}
    inputs = [float_value(name, [BATCH, *shape]) for name, shape in shapes.items()]
    outputs = [float_value(size, None) for size in sizes.values()]
    tail = Tail(assemble(builder.nodes, builder.constants, inputs, outputs), shapes, f"{prefix}/batch_size")
    results = {name: View.shaped(layer, [layer.width], time_axis=1) for name, layer in layers.items()}

    measured = runner(with_rounded_weights(replace(analysis, results=results, tail=tail), None))(windows)
    return {layer: float(np.nan_to_num(measured[sizes[name]]).max()) for name, layer in layers.items()}
