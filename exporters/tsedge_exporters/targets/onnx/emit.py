"""Joins the streamed part of a graph to the rest, which runs as it is."""

from dataclasses import dataclass

import numpy as np
import onnx

from tsedge.storage.card import State
from tsedge_exporters.compiler.plan import Plan, Pooled, Value, View
from tsedge_exporters.compiler.probe import Facts
from tsedge_exporters.compiler.schedule import Schedule
from tsedge_exporters.graph import BATCH, Builder, assemble, attributes, float_value, reads
from tsedge_exporters.targets.onnx import rings, strips
from tsedge_exporters.targets.onnx.reshapes import fewer_reshapes
from tsedge_exporters.targets.onnx.step import Step


@dataclass(frozen=True)
class Compiled:
    model: onnx.ModelProto
    state: tuple[State, ...]
    gains: bool  # whether any real work is streamed


def compile_step(
    model: onnx.ModelProto, facts: Facts, plan: Plan, hop: int | None, products_only: bool = False
) -> Compiled:
    """The step graph for a hop. Without one, the windowed graph in the same form: one step that takes it all.

    With `products_only`, every plain layer is a matrix product, as int8 needs.
    """
    graph, builder = model.graph, Builder("step")
    rest, handed = _rest(graph, plan)
    window, channels = plan.source.length, plan.source.width
    schedule = _schedule(plan, handed, hop or window)
    if not products_only and any(strips.suits(layer, timing) for layer, timing in schedule.timings.items()):
        schedule = _schedule(plan, handed, hop or window, schedule.left_edge_end())  # then strips are long
    if hop:
        given = float_value("samples", [BATCH, hop, channels])
        samples = builder.take("samples", np.arange(max(0, hop - window), hop), 1, hop)
    else:
        given, samples = graph.input[0], builder.add("Transpose", "window", perm=[0, 2, 1])
    step = Step(builder, schedule, samples, products_only)
    for name, value in handed.items():
        if name != given.name:
            builder.add("Identity", builder.reshape(_finish(step, value), *facts.shapes[name][1:]), output=name)
    for node in rest:
        if node.op_type == "Shape" and node.input[0] in plan.values:
            shape = builder.add(
                "Concat", builder.add("Shape", given.name, end=1), facts.shapes[node.input[0]][1:], axis=0
            )
            fields = attributes(node)
            builder.add("Slice", shape, [fields.get("start", 0)], [fields.get("end", 99)], output=node.output[0])
        else:
            builder.nodes.append(node)
    inputs = [given, *(float_value(state.input, [BATCH, *state.shape]) for state in step.state), *graph.input[1:]]
    outputs = [*graph.output, *(float_value(state.output, [BATCH, *state.shape]) for state in step.state)]
    gains = step.weighted or not any(isinstance(value, View) for value in handed.values())
    result = fewer_reshapes(assemble(builder.nodes, [*builder.constants, *graph.initializer], inputs, outputs))
    return Compiled(result, tuple(step.state), gains)


def _schedule(plan: Plan, handed: dict[str, Value], hop: int, delay: int = 0) -> Schedule:
    schedule = Schedule(plan.source.length, hop, delay)
    schedule.of(plan.source)
    for value in handed.values():
        if isinstance(value, Pooled):
            for term in value.terms:
                schedule.of(term.layer).needed |= term.weights != 0
        elif isinstance(value, View):
            schedule.of(value.layer).read(value.rows, 0)
        else:
            schedule.of(value.view.layer).needed[value.view.rows] = True
    schedule.finish()
    return schedule


def _rest(graph: onnx.GraphProto, plan: Plan) -> tuple[list[onnx.NodeProto], dict[str, Value]]:
    """The nodes after the streamed part, and the values that it hands them. State is float32, and so are those."""
    ready = {name for name, value in plan.values.items() if not isinstance(value, View) or value.layer.is_float}
    needed, rest = dict.fromkeys(value.name for value in graph.output), []
    for node in reversed(graph.node):
        if node.output[0] not in ready and any(name in needed for name in node.output):
            rest.append(node)
            if node.op_type != "Shape" or node.input[0] not in plan.values:
                needed |= dict.fromkeys(reads(node))
    return rest[::-1], {name: plan.values[name] for name in needed if name in ready}


def _finish(step: Step, value: Value) -> str:
    if isinstance(value, Pooled):
        return rings.total(step, value)
    if not isinstance(value, View):
        return rings.extreme(step, value)
    length, rank = len(value.rows), len(value.shape)
    rows = step.builder.reshape(step.read(value, np.arange(length), 0), length, *value.columns.shape)
    order = [0, *range(2, value.axis + 1), 1, *range(value.axis + 1, rank)]
    return rows if value.axis == 1 else step.builder.add("Transpose", rows, perm=order)
