"""A plan as one ONNX graph: its stages, its results, and then its tail."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import onnx

from tsedge.storage.card import Card, State
from tsedge.storage.tensor_names import SAMPLES, WINDOW
from tsedge_exporters.compiler.plan import ExtremeRing, Plan, Result, SumRing, WindowRows
from tsedge_exporters.graph import BATCH, Builder, assemble, float_value, unused_prefix
from tsedge_exporters.targets.onnx import int8, rings, stages
from tsedge_exporters.targets.onnx.broadcasts import fewer_broadcasts
from tsedge_exporters.targets.onnx.reshapes import fewer_reshapes
from tsedge_exporters.targets.onnx.rows import StageRows


@dataclass(frozen=True)
class StepGraph:
    model: onnx.ModelProto
    state: tuple[State, ...]

    def card(self, windowed: Card) -> Card:
        """For its file, from the card of the windowed file."""
        return replace(windowed, kind="step", state=self.state)


def step_graph(plan: Plan) -> StepGraph:
    builder = Builder(unused_prefix("step", plan.tail.model.graph))
    within_window = np.arange(max(0, plan.hop - plan.window), plan.hop)  # of a hop that is longer than the window
    samples = builder.take(SAMPLES, within_window, axis=1, size=plan.hop)
    return _emit(builder, plan, float_value(SAMPLES, [BATCH, plan.hop, plan.channels]), samples)


def windowed_graph(plan: Plan) -> onnx.ModelProto:
    """Of a plan whose hop is its window, and which so has no state."""
    builder = Builder(unused_prefix("windowed", plan.tail.model.graph))
    samples = builder.add("Transpose", WINDOW, perm=[0, 2, 1])
    return _emit(builder, plan, float_value(WINDOW, [BATCH, plan.channels, plan.window]), samples).model


def _emit(builder: Builder, plan: Plan, first_input: onnx.ValueInfoProto, samples: str) -> StepGraph:
    rows = StageRows(builder, plan)
    for layer, stage in plan.stages.items():
        rows.set_new(layer, stages.compute(rows, stage) if stage.reads else samples)

    tail = plan.tail
    # A windowed graph has the window as it is.
    results = {name: result for name, result in plan.results.items() if name != first_input.name}
    for name, value in _result_values(rows, results).items():
        builder.add("Identity", builder.reshape(value, *tail.streamed_inputs[name]), output=name)
    builder.add("Shape", first_input.name, end=1, output=tail.batch_size_input)
    _add_tail(builder, plan)

    state_inputs = [float_value(state.input, [BATCH, *state.shape]) for state in rows.state]
    state_outputs = [float_value(state.output, [BATCH, *state.shape]) for state in rows.state]
    model = assemble(
        builder.nodes,
        constants=[*builder.constants, *tail.model.graph.initializer],
        inputs=[first_input, *state_inputs, *tail.other_inputs],
        outputs=[*tail.model.graph.output, *state_outputs],
    )
    return StepGraph(fewer_broadcasts(fewer_reshapes(model)), tuple(rows.state))


def _result_values(rows: StageRows, results: Mapping[str, Result]) -> dict[str, str]:
    values = rings.running_sums(rows, {name: ring for name, ring in results.items() if isinstance(ring, SumRing)})
    for name, result in results.items():
        if isinstance(result, ExtremeRing):
            values[name] = rings.running_extreme(rows, result)
        elif isinstance(result, WindowRows):
            values[name] = _window_rows(rows, result)
    return values


def _window_rows(rows: StageRows, result: WindowRows) -> str:
    read = result.read
    time_first = rows.builder.reshape(rows.read(read), len(read.places), *read.columns.shape)
    if result.time_axis == 1:
        return time_first
    order = [0, *range(2, 2 + read.columns.ndim)]
    order.insert(result.time_axis, 1)
    return rows.builder.add("Transpose", time_first, perm=order)


def _add_tail(builder: Builder, plan: Plan) -> None:
    rounded = plan.quantisation.tail if plan.quantisation else {}
    for index, original in enumerate(plan.tail.model.graph.node):
        node = copy.copy(original)
        for position in range(len(node.input)):
            if (index, position) in rounded:
                node.input[position] = int8.stored(builder, rounded[index, position])
        builder.nodes.append(node)
