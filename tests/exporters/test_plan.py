"""The plan is plain data, enough to run a model from, and as the manual's example shows it."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import onnx
import pytest
from helpers import ROOT, windows_at
from onnx_networks import Net, random_network
from plan_interpreter import Interpreter

from tsedge_exporters.batches import runner
from tsedge_exporters.compiler.analysis import analyse
from tsedge_exporters.compiler.planner import make_plan
from tsedge_exporters.compiler.schedule import schedule_rows
from tsedge_exporters.graph import BATCH, assemble, float_value
from tsedge_exporters.targets.onnx.graphs import Graphs


def assert_plan_gives(plan, graph, random, atol=1e-5):
    window, hop = plan.window, plan.hop
    lead_in = -window % hop
    samples = random.normal(size=(lead_in + window + 4 * hop, plan.channels)).astype(np.float32)
    interpreter = Interpreter(plan)
    found = [interpreter.step(part)["probabilities"][0] for part in np.split(samples, len(samples) // hop)]
    ends = range(lead_in + window, len(samples) + 1, hop)
    wanted = runner(graph)(windows_at(samples, ends, window))["probabilities"]
    np.testing.assert_allclose(found[-len(ends) :], wanted, atol=atol)


@pytest.mark.parametrize("seed", range(40))
def test_a_model_runs_from_its_plan_alone(seed):
    random = np.random.default_rng(seed)
    window = int(random.integers(8, 50))
    graph, _ = random_network(seed, window)
    analysis = analyse(graph)
    for hop in (int(random.integers(2, 9)), window + 3):
        assert_plan_gives(make_plan(analysis, hop), graph, random)


def wide_network():
    net = Net(0, 24)
    for kernel, width in ((9, 64), (3, 64), (1, 400)):
        net.x, net.channels = net.add("Relu", net.same(net.x, kernel, width)), width
    return net.head("ReduceMean")


def test_the_choices_of_int8_are_in_the_plan(random):
    graphs = Graphs.of(wide_network()).in_int8(random.normal(size=(16, 2, 24)).astype(np.float32))
    plan = make_plan(graphs.analysis, 4, graphs.quantisation)
    chosen = plan.quantisation
    assert (len(chosen.weights), len(chosen.input_scales), len(chosen.heads)) == (3, 2, 1)
    assert_plan_gives(plan, graphs.windowed, random, atol=1e-4)
    for step in (graphs.incremental_step(4), graphs.whole_window_step(4)):
        onnx.checker.check_model(step.model, full_check=True)


def test_a_plan_holds_only_data():
    seen = {}

    def check(value):
        if id(value) in seen:
            return
        seen[id(value)] = value
        if dataclasses.is_dataclass(value):
            assert value.__dataclass_params__.frozen
            parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
        elif isinstance(value, Mapping):
            parts = [*value, *value.values()]
        elif isinstance(value, tuple | list):
            parts = value
        else:
            assert isinstance(value, np.ndarray | np.integer | str | int | float | onnx.ModelProto | None)
            parts = []
        for part in parts:
            check(part)

    for seed in range(15):
        check(make_plan(analyse(random_network(seed, 30)[0]), 3))


def example(window=12):
    net = Net(0, window, channels=1)
    x = net.add("Relu", net.add("Conv", "window", net.weights(4, 1, 3), net.weights(4), pads=[1, 1]))
    x = net.add("Relu", net.add("Conv", x, net.weights(8, 4, 3), net.weights(8), pads=[1, 1]))
    x = net.add("Gemm", net.add("ReduceMean", x, [2], keepdims=0), net.weights(8, 2), net.weights(2))
    net.add("Softmax", x, output="probabilities")
    inputs, outputs = [float_value("window", [BATCH, 1, window])], [float_value("probabilities", [BATCH, 2])]
    return analyse(assemble(net.builder.nodes, net.builder.constants, inputs, outputs))


def edge_marks(rows):
    shared = np.bincount(rows.signatures)[rows.signatures] > 1
    return np.where(shared, "i", np.where(np.arange(12) < 6, "L", "R"))


def test_the_manuals_example_is_the_real_plan():
    page = (ROOT / "docs/architecture.md").read_text()
    analysis = example()
    plan = make_plan(analysis, 2)
    layers = dict(zip(["samples", "conv 1", "ReLU 1", "conv 2", "ReLU 2"], plan.stages, strict=True))
    schedule = schedule_rows(analysis.samples, list(analysis.results.values()), hop=2, edge_delay=0)
    (ring,) = plan.results.values()

    for name in ("samples", "conv 1", "conv 2"):
        rows = schedule[layers[name]]
        cells = [f"  {mark}{6 - age}" for mark, age in zip(edge_marks(rows), rows.ages, strict=True)]
        assert f"\n{name:<7}{''.join(cells)}\n" in page

    rows, picture = schedule[layers["conv 2"]], ""
    for age, weights in enumerate(ring.terms[0].table):
        marks = np.where(rows.ages == age, edge_marks(rows), ".")[rows.ages >= age]
        assert np.count_nonzero(marks != ".") == np.count_nonzero(weights)
        cells = [f"  {mark}" for mark in [" "] * 2 * age + list(marks)]
        picture += f"window {2 * age}-{2 * age + 11}  {''.join(cells)}\n"
    assert f"{picture}```" in page

    for name, layer in layers.items():
        stage = plan.stages[layer]
        assert f"| {name} | {stage.new_rows} | {stage.memory.size} | {layer.width} |" in page
    assert f"| ring | | {ring.open_windows - 1} | {len(ring.bias)} |" in page
    assert [node.op_type for node in plan.tail.model.graph.node] == ["Softmax"]
    assert [stage.new_rows for stage in make_plan(example(512), 2).stages.values()] == [2, 4, 4, 6, 6]
