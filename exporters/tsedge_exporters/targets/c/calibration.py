"""Measures the values of each streamed layer on real windows, for --int8."""

from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.batches import runner
from tsedge_exporters.compiler.analysis import Analysis
from tsedge_exporters.compiler.layers import Layer, View, layers_behind
from tsedge_exporters.compiler.planner import make_plan
from tsedge_exporters.compiler.tail import Tail
from tsedge_exporters.graph import BATCH, Builder, assemble, float_value, unused_prefix
from tsedge_exporters.targets.onnx.emit import windowed_graph

_LIVELY_PERCENTILE = 90  # of the windows: above those of a sensor at rest, and below those with a glitch


@dataclass(frozen=True, eq=False)
class Values:
    """Of one layer. The levels and variances are of a window's middle, which padding seldom reaches."""

    largest: float  # in size, of any feature at any time
    means: Array  # of each feature
    levels: Array  # the usual value of each feature, which no glitch moves
    variances: Array  # of each feature around its level, in a lively window


def measure(analysis: Analysis, windows: Array) -> dict[Layer, Values]:
    """For each streamed float32 layer. The ONNX target computes them, with a tail that sums each one up."""
    prefix = unused_prefix("measure", analysis.graph.graph)
    float_layers = [layer for layer in layers_behind(analysis.results.values()) if layer.is_float]
    layers = {f"{prefix}/layer{number}": layer for number, layer in enumerate(float_layers)}

    builder = Builder(prefix)
    statistics = {name: _add_statistics(builder, name, layer.length) for name, layer in layers.items()}
    shapes = {name: (layer.length, layer.width) for name, layer in layers.items()}
    inputs = [float_value(name, [BATCH, *shape]) for name, shape in shapes.items()]
    outputs = [float_value(output, None) for names in statistics.values() for output in names]
    tail = Tail(assemble(builder.nodes, builder.constants, inputs, outputs), shapes, f"{prefix}/batch_size")
    results = {name: View.shaped(layer, [layer.width], time_axis=1) for name, layer in layers.items()}

    plan = make_plan(replace(analysis, results=results, tail=tail), hop=analysis.samples.length)
    measured = runner(windowed_graph(plan))(windows)
    return {
        layer: _over_windows(*(np.nan_to_num(measured[output]).astype(float) for output in statistics[name]))
        for name, layer in layers.items()
    }


def _add_statistics(builder: Builder, rows: str, length: int) -> tuple[str, ...]:
    """For each window: the largest size, each feature's mean, and its mean and variance in the middle."""
    largest = builder.add("ReduceMax", builder.add("Abs", rows), [1, 2], keepdims=0)
    middle = builder.add("Slice", rows, [length // 4], [length - length // 4], [1])
    middle_means = builder.add("ReduceMean", middle, [1])
    centred = builder.add("Sub", middle, middle_means)
    variances = builder.add("ReduceMean", builder.add("Mul", centred, centred), [1])
    return largest, builder.add("ReduceMean", rows, [1]), middle_means, variances


def _over_windows(largest: Array, means: Array, middle_means: Array, variances: Array) -> Values:
    levels = np.median(middle_means, axis=0)
    around_levels = variances + (middle_means - levels) ** 2
    return Values(
        largest=float(largest.max()),
        means=means.mean(axis=0).ravel(),
        levels=levels.ravel(),
        variances=np.percentile(around_levels, _LIVELY_PERCENTILE, axis=0, method="lower").ravel(),
    )
