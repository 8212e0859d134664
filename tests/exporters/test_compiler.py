"""The streaming compiler is window-exact on random graphs, and the export check catches one that is not."""

import numpy as np
import onnx
import pytest
from helpers import windows_at

from tsedge import TsedgeError
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.storage.card import Card
from tsedge_exporters import verify
from tsedge_exporters.compiler.layers import NotLocal
from tsedge_exporters.graph import BATCH, Builder, assemble, float_value
from tsedge_exporters.targets.onnx.graphs import Graphs
from tsedge_exporters.targets.onnx.pair import pack, with_card


class Net:
    """Grows a random network on (batch, channels, time)."""

    def __init__(self, seed, window, channels=2):
        self.random, self.builder = np.random.default_rng(seed), Builder("net")
        self.add, self.window, self.inputs = self.builder.add, window, channels
        self.x, self.channels, self.length = "window", channels, window

    def weights(self, *shape):
        return (self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) or 1)).astype(np.float32)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def conv(self):
        kernel, dilation, stride = self.pick(1, 2, 3, 5, 8), self.pick(1, 1, 2, 3), self.pick(1, 1, 1, 2, 3)
        reach = (kernel - 1) * dilation
        pads = self.pick([0, 0], [reach, 0], [reach // 2, reach - reach // 2], [1, 3], [reach + 2, 0])
        groups = self.pick(1, 1, 2, self.channels)
        if self.length + sum(pads) - reach >= 2 * stride:
            width = groups * self.pick(1, 2) if groups > 1 else self.pick(2, 4, 6)
            weights = self.weights(width, self.channels // groups, kernel), self.weights(width)
            self.x = self.add("Conv", self.x, *weights, pads=pads, dilations=[dilation], strides=[stride], group=groups)
            self.channels, self.length = width, (self.length + sum(pads) - reach - 1) // stride + 1

    def same(self, x, kernel, width):
        return self.add(
            "Conv", x, self.weights(width, self.channels, kernel), auto_pad=self.pick("SAME_UPPER", "SAME_LOWER")
        )

    def activation(self):
        self.x = self.add(self.pick("Relu", "Elu", "Tanh", "Sigmoid", "LeakyRelu"), self.x)

    def norm(self):
        scale, bias, mean, variance = (self.weights(self.channels) for _ in range(4))
        self.x = self.add("BatchNormalization", self.x, scale, bias, mean, np.abs(variance) + 0.5)

    def pool(self):
        size, pad = self.pick(2, 3, 5), self.pick(0, 0, 1)
        stride = self.pick(size, size, 1, 2)
        if self.length >= size + stride:
            kind, fields = self.pick(("MaxPool", {}), ("AveragePool", {"count_include_pad": 1}))
            self.x = self.add(kind, self.x, kernel_shape=[size], strides=[stride], pads=[pad, pad], **fields)
            self.length = (self.length + 2 * pad - size) // stride + 1

    def residual(self):
        self.x = self.add("Add", self.x, self.add("Relu", self.same(self.x, self.pick(2, 3, 7), self.channels)))

    def inception(self):
        pooled = self.add("MaxPool", self.x, kernel_shape=[3], pads=[1, 1])
        self.x = self.add("Concat", self.same(self.x, 9, 2), self.same(self.x, 4, 2), self.same(pooled, 1, 2), axis=1)
        self.channels = 6

    def keras_conv(self):
        """Time on axis 1, and Unsqueeze, Conv, Squeeze, as tf2onnx writes it."""
        x = self.add("Unsqueeze", self.add("Transpose", self.x, perm=[0, 2, 1]), [1])
        x = self.add(
            "Conv", self.add("Transpose", x, perm=[0, 3, 1, 2]), self.weights(4, self.channels, 1, 3), pads=[0, 1, 0, 1]
        )
        x = self.add("Add", self.add("Squeeze", self.add("Transpose", x, perm=[0, 2, 3, 1]), [1]), self.weights(4))
        self.x, self.channels = self.add("Transpose", x, perm=[0, 2, 1]), 4

    def conv_2d(self):
        """A 1+1D block with time on axis 2 and the channels on axis 3."""
        x = self.add("Unsqueeze", self.add("Transpose", self.x, perm=[0, 2, 1]), [1])
        x = self.add("Elu", self.add("Conv", x, self.weights(3, 1, 4, 2), pads=[1, 0, 2, 0]))
        self.x, self.channels = (
            self.add("Squeeze", self.add("Conv", x, self.weights(4, 3, 1, self.channels - 1)), [3]),
            4,
        )

    def pad_and_crop(self):
        if self.length > 4:
            padded = self.add("Pad", self.x, [0, 0, 3, 0, 0, 1], mode=self.pick("constant", "reflect", "edge"))
            self.x, self.length = self.add("Slice", padded, [1], [-2], [2]), self.length + 1

    def pad_channels(self):
        self.x = self.add("Pad", self.x, [0, 1, 0, 0, 1, 0], self.pick(0.0, 1.0))
        self.channels += 2

    def per_step(self):
        x = self.add("MatMul", self.add("Transpose", self.x, perm=[0, 2, 1]), self.weights(self.channels, 4))
        x = (
            self.add("LayerNormalization", x, self.weights(4), epsilon=0.1)
            if self.pick(0, 1)
            else self.add("Softmax", x)
        )
        self.x, self.channels = self.add("Transpose", x, perm=[0, 2, 1]), 4

    def head(self, kind):
        width = self.channels * {"Flatten": self.length, "both": 2}.get(kind, 1)
        if kind == "both":
            x = self.add("Concat", self.add("GlobalMaxPool", self.x), self.add("GlobalAveragePool", self.x), axis=1)
        elif kind == "last":
            x = self.add("Gather", self.x, np.array(-1), axis=2)
        else:
            x = self.add(kind, self.x, [2]) if kind.startswith("Reduce") else self.add(kind, self.x)
        weights = self.weights(3, width) / (self.length if kind == "ReduceSum" else 1)
        self.add("Gemm", self.add("Flatten", x), weights, self.weights(3), transB=1, output="logits")
        self.add("Softmax", "logits", output="probabilities")
        outputs = [float_value(name, [BATCH, 3]) for name in ("probabilities", "logits")]
        return assemble(
            self.builder.nodes,
            self.builder.constants,
            [float_value("window", [BATCH, self.inputs, self.window])],
            outputs,
        )


def step_of(graphs, card):
    return with_card(graphs.incremental_step(card.hop), card)


def card(window, hop):
    return Card(("a", "b", "c"), ("#1", "#2"), window, hop)


LAYERS = ["conv"] * 4 + [
    "activation",
    "norm",
    "pool",
    "pool",
    "residual",
    "inception",
    "keras_conv",
    "conv_2d",
    "pad_and_crop",
    "pad_channels",
    "per_step",
]
POOLED = ["GlobalAveragePool", "ReduceMean", "ReduceSum", "GlobalMaxPool", "ReduceMin", "both"]


@pytest.mark.parametrize("seed", range(120))
def test_every_decision_equals_the_windowed_model(seed):
    random = np.random.default_rng(seed)
    window = int(random.integers(8, 90))
    net = Net(seed, window)
    net.residual()
    for _ in range(random.integers(1, 7)):
        getattr(net, net.pick(*LAYERS))()
    head = net.pick(*POOLED, "Flatten", "last")
    graph = net.head(head)
    compiler, reference = Graphs.of(graph), verify.runner(graph)
    assert head == "Flatten" or compiler.analysis.reasons == ()
    for hop in (1, int(random.integers(2, 17)), window, window + int(random.integers(1, 9))):
        samples = random.normal(size=(3 * window + 3 * hop, 2)).astype(np.float32)
        stream = ExportedModel(Graph(pack(*step_of(compiler, card(window, hop))))).stream()
        chunks = np.split(samples, np.sort(random.integers(len(samples), size=12)))
        decisions = [decision for chunk in chunks for decision in stream.push(chunk)]
        indices = list(range(window, len(samples) + 1, hop))
        assert [decision.index for decision in decisions] == indices
        wanted = reference(windows_at(samples, indices, window))["probabilities"]
        np.testing.assert_allclose([decision.probabilities for decision in decisions], wanted, atol=1e-5)


def small_cnn(window, head="GlobalAveragePool"):
    net = Net(0, window)
    net.residual()
    net.inception()
    return net.head(head)


def test_a_local_model_does_the_same_work_at_any_window():
    def products(window):
        model, _ = step_of(Graphs.of(small_cnn(window)), card(window, 8))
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
    step, step_card = step_of(Graphs.of(graph), card(40, 4))
    assert verify.check_step(step, step_card, graph, windows) < 1e-5
    state = step_card.state[0]
    node = next(node for node in step.graph.node if node.output[0] == state.output)
    node.CopyFrom(onnx.helper.make_node("Identity", [state.input], [state.output]))
    with pytest.raises(TsedgeError, match="logits" if fault == "saturated" else "probabilities"):
        verify.check_step(step, step_card, graph, windows)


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
    assert verify.check_windowed(faster, verify.runner(graph), windows) < 1e-5


def test_what_is_not_local_is_named():
    net = Net(0, 30)
    net.x = net.add("CumSum", net.x, np.array(2))
    net.residual()
    with pytest.raises(NotLocal, match="CumSum has no streaming rule"):
        step_of(Graphs.of(net.head("ReduceMean")), card(30, 3))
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
    step, step_card = step_of(Graphs.of(graph), card(window, hop))
    assert any(node.op_type == "Conv" and not node.attribute for node in step.graph.node)
    assert verify.check_step(step, step_card, graph, random.normal(size=(8, 2, window)).astype(np.float32)) < 1e-5
