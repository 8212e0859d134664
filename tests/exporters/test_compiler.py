"""The streaming compiler is window-exact on random graphs, and the export check catches one that is not."""

import numpy as np
import onnx
import pytest
from helpers import windows_at
from onnx_networks import LAYERS, POOLED, Net, random_network, small_cnn

from tsedge import TsedgeError
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.storage.card import Card
from tsedge.tasks.lookup import task_of
from tsedge_exporters import verify
from tsedge_exporters.batches import runner
from tsedge_exporters.compiler.layers import NotLocal, TimeExtreme, TimeSum
from tsedge_exporters.targets.onnx.graphs import Graphs
from tsedge_exporters.targets.onnx.pair import pack
from tsedge_exporters.targets.onnx.step_check import check_step


def card(window, hop):
    return Card(("a", "b", "c"), ("#1", "#2"), window, hop)


TASK = task_of(card(1, 1))


@pytest.mark.parametrize("seed", range(120))
def test_every_decision_equals_the_windowed_model(seed):
    random = np.random.default_rng(seed)
    window = int(random.integers(8, 90))
    graph, head = random_network(seed, window)
    graphs, reference = Graphs.of(graph), runner(graph)
    assert head == "Flatten" or graphs.analysis.reasons == ()
    for hop in (1, int(random.integers(2, 17)), window, window + int(random.integers(1, 9))):
        samples = random.normal(size=(3 * window + 3 * hop, 2)).astype(np.float32)
        step = graphs.incremental_step(hop)
        stream = ExportedModel(Graph(pack(step.model, step.card(card(window, hop)), TASK))).stream()
        chunks = np.split(samples, np.sort(random.integers(len(samples), size=12)))
        decisions = [decision for chunk in chunks for decision in stream.push(chunk)]
        indices = list(range(window, len(samples) + 1, hop))
        assert [decision.index for decision in decisions] == indices
        wanted = reference(windows_at(samples, indices, window))["probabilities"]
        np.testing.assert_allclose([decision.probabilities for decision in decisions], wanted, atol=1e-5)


def test_a_local_model_does_the_same_work_at_any_window():
    def products(window):
        model = Graphs.of(small_cnn(window)).incremental_step(8).model
        shapes = onnx.shape_inference.infer_shapes(model).graph
        sizes = {one.name: tuple(one.dims) for one in shapes.initializer}
        return sorted(
            sizes[node.input[1]] for node in shapes.node if node.op_type == "Gather" and node.input[1] in sizes
        )

    assert products(64) == products(1024) != []


@pytest.mark.parametrize("fault", ["stale state", "saturated"])
def test_the_export_check_fails_on_a_wrong_step_graph(fault, random):
    windows = random.normal(size=(8, 2, 40)).astype(np.float32)
    graph = small_cnn(40)
    if fault == "saturated":  # every probability is then 0 or 1, right or wrong
        bias = next(node for node in graph.graph.node if node.op_type == "Gemm").input[2]
        next(one for one in graph.graph.initializer if one.name == bias).raw_data = np.float32([30, 0, 0]).tobytes()
    step = Graphs.of(graph).incremental_step(4)
    assert check_step(step, graph, card(40, 4), windows, TASK).largest < 1e-5
    state = step.state[0]
    node = next(node for node in step.model.graph.node if node.output[0] == state.output)
    node.CopyFrom(onnx.helper.make_node("Identity", [state.input], [state.output]))
    with pytest.raises(TsedgeError, match="logits" if fault == "saturated" else "probabilities"):
        check_step(step, graph, card(40, 4), windows, TASK)


@pytest.mark.parametrize("foldable", [True, False])
def test_the_faster_elu_gives_the_same_answers(foldable, random):
    net = Net(0, 12)
    x = net.add("MatMul", net.add("Transpose", "window", perm=[0, 2, 1]), 300 * net.weights(2, 256))
    x = net.add("MatMul", net.add("Elu", net.add("Add", x, net.weights(256))), net.weights(256, 2) / 300)
    net.x = net.add("Transpose", net.add("Add", x, net.weights(2)) if foldable else x, perm=[0, 2, 1])
    graph, windows = net.head("ReduceMean"), random.normal(size=(8, 2, 12)).astype(np.float32)
    faster = Graphs.of(graph).windowed
    operators = {node.op_type for node in faster.graph.node}
    assert "Elu" not in operators and ("Sub" in operators) != foldable
    assert verify.check_windowed(faster, runner(graph), windows, TASK).largest < 1e-5


def test_what_is_not_local_is_named():
    net = Net(0, 30)
    net.x = net.add("CumSum", net.x, np.array(2))
    net.residual()
    with pytest.raises(NotLocal, match="CumSum has no streaming rule"):
        Graphs.of(net.head("ReduceMean")).incremental_step(3)
    assert Graphs.of(small_cnn(30, "Flatten")).analysis.reasons == ("Flatten merges time with other axes",)


@pytest.mark.parametrize("seed", range(12))
def test_long_kernels_run_in_strips_and_stay_exact(seed):
    random = np.random.default_rng(seed)
    window, hop = int(random.integers(200, 300)), int(random.integers(1, 12))
    net = Net(seed, window)
    for _ in range(3):
        branches = [net.same(net.x, int(kernel), 16) for kernel in random.integers([10, 30], [20, 40])]
        net.x, net.channels = net.add("Tanh", net.add("Concat", *branches, axis=1)), 32
    getattr(net, net.pick(*LAYERS))()
    graph = net.head(net.pick(*POOLED, "Flatten"))
    step = Graphs.of(graph).incremental_step(hop)
    assert any(node.op_type == "Conv" and not node.attribute for node in step.model.graph.node)
    windows = random.normal(size=(8, 2, window)).astype(np.float32)
    assert check_step(step, graph, card(window, hop), windows, TASK).largest < 1e-5


@pytest.mark.parametrize("head", ["MaxPool", "AveragePool"])
def test_a_pool_as_long_as_the_window_is_a_ring(head, random):
    graph = small_cnn(30, head)
    graphs = Graphs.of(graph)
    assert graphs.analysis.reasons == ()
    assert all(isinstance(result, TimeSum | TimeExtreme) for result in graphs.analysis.results.values())
    windows = random.normal(size=(8, 2, 30)).astype(np.float32)
    assert check_step(graphs.incremental_step(4), graph, card(30, 4), windows, TASK).largest < 1e-5
