"""The generated step gives the windowed graph's answers, under the address and undefined-behaviour sanitisers."""

import numpy as np
import onnx
import pytest
from helpers import needs, windows_at
from onnx_networks import Net, random_network

from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.storage.card import Card
from tsedge_exporters.batches import runner
from tsedge_exporters.targets.c.check import built
from tsedge_exporters.targets.c.interface.sources import sources
from tsedge_exporters.targets.c.network import Network
from tsedge_exporters.targets.c.processors import MICROCONTROLLER, vector_processor
from tsedge_exporters.targets.c.toolchain import find_compiler

FLAGS = ["-O0", "-Werror", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
KINDS = ["float32", "int8", "vectors"]
TOLERANCES = {"float32": 2e-5, "vectors": 2e-5, "int8": 5e-3}  # of the logits, relative to the largest


def assert_same_answers(graph, window, hop, kind, random, channels=2):
    """Returns the step."""
    samples = random.normal(size=(2 * window + 4 * hop, channels)).astype(np.float32)
    windows = windows_at(samples, range(window, len(samples) + 1, hop), window)
    network = Network.of(graph, hop)
    if kind == "int8":
        network = network.in_int8(windows)
    step = network.step("model", vector_processor(8) if kind == "vectors" else MICROCONTROLLER)
    card = Card(("a", "b", "c"), tuple(f"#{at}" for at in range(channels)), window, hop)
    compiler = needs(find_compiler(), "a C compiler")
    flags = [*FLAGS, "-fopenmp-simd"] if kind == "vectors" else FLAGS
    with built(compiler, step, sources(step, decoder_for(card)), card, flags) as program:
        # Input far beyond the calibration overflows no integer, and is forgotten a window later.
        wild = random.choice(np.float32([-1000, 1000]), (hop * (window // hop + 1), channels))
        found = program.stream(np.vstack([wild, samples]) if kind == "int8" else samples)["logits"][-len(windows) :]
    wanted = runner(network.windowed())(windows)["logits"]
    np.testing.assert_allclose(found, wanted, atol=TOLERANCES[kind] * (1 + np.abs(wanted).max()), rtol=0)
    return step


@pytest.mark.parametrize("seed", range(45))
def test_every_decision_equals_the_windowed_model(seed):
    random = np.random.default_rng(seed)
    window = int(random.integers(8, 90))
    graph, _ = random_network(seed, window)
    hops = [1, *random.integers(2, 17, size=2).tolist(), window, window + int(random.integers(1, 9))]
    assert_same_answers(graph, window, hops[seed % len(hops)], KINDS[seed % len(KINDS)], random)


def every_elementwise_operator(net, x, smooth_only):
    add = net.add
    column = net.weights(net.channels, 1)
    positive = add("Add", add("Abs", x), 0.5)
    plain = "Atan Cos Elu Erf HardSigmoid HardSwish LeakyRelu Mish Neg Relu Selu Sigmoid Sin Softplus Softsign Tanh"
    results = [add(name, x) for name in plain.split()]
    results += [add(name, positive) for name in ("Log", "Reciprocal", "Sqrt")]
    results += [add(name, x, column) for name in ("Add", "Max", "Min", "Mul", "PRelu", "Sub")]
    results += [add(name, x, positive, column) for name in ("Max", "Mean", "Sum")]
    results += [add(name, x, alpha=0.7) for name in ("Celu", "Elu", "LeakyRelu")]
    results += [add("Clip", x, -0.3, 0.4), add("Clip", x, "", 0.2), add("Clip", x, -0.1), add("Sub", column, x)]
    results += [add("Div", x, column + 3), add("Div", x, positive), add("Mul", x, x), add("Pow", x, 2.0)]
    results += [add("Pow", positive, 0.3), add("Exp", add("Neg", positive)), add("Exp", add("Min", x, 2.0))]
    if smooth_only:
        return results
    results += [add(name, x) for name in ("Ceil", "Floor", "Round", "Sign", "ThresholdedRelu")]
    truths = [add(name, x, column) for name in ("Greater", "GreaterOrEqual", "Less", "LessOrEqual")]
    truths += [add("Equal", add("Floor", x), 0.0), add("Cast", add("Floor", x), to=onnx.TensorProto.BOOL)]
    truths += [add("And", truths[0], truths[4]), add("Or", truths[0], truths[4]), add("Not", truths[4])]
    results += [add("Cast", truth, to=onnx.TensorProto.FLOAT) for truth in truths]
    return [*results, add("Where", truths[0], x, column)]


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_every_elementwise_operator_has_its_formula(kind, random):
    net = Net(0, 12)
    results = every_elementwise_operator(net, net.same(net.x, 3, 2), smooth_only=kind == "int8")
    net.x, net.channels = net.add("Concat", *results, axis=1), 2 * len(results)
    step = assert_same_answers(net.head("last"), 12, 3, kind, random)
    assert "_operator" not in step.source


@pytest.mark.parametrize("kind", KINDS)
def test_wide_and_sparse_products_use_every_kernel(kind, random):
    net = Net(0, 40, channels=5)
    sparse = net.weights(21, 5, 9) * (random.random((21, 5, 1)) < 0.25)
    sparse[3] = 0
    net.x, net.channels = net.add("Relu", net.add("Conv", net.x, sparse.astype(np.float32), net.weights(21))), 21
    for kernel, width in ((3, 37), (4, 200), (1, 1), (2, 130)):
        net.x, net.channels = net.add("Tanh", net.same(net.x, kernel, width)), width
    source = assert_same_answers(net.head("ReduceMean"), 40, 9, kind, random, channels=5).source
    kernels = {"float32": ["sparse_product", " product_"], "int8": ["integer_sparse", "integer_product"]}
    assert all(name in source for name in kernels.get(kind, ["vector_product", "dot_product"]))


def test_a_sum_of_many_large_products_cannot_overflow(random):
    net = Net(0, 8)
    wide = net.add("Conv", net.x, np.ones((3000, 2, 1), np.float32))
    net.x, net.channels = net.add("Conv", wide, np.full((2, 3000, 1), 1e-3, np.float32)), 2
    assert_same_answers(net.head("ReduceMean"), 8, 4, "int8", random)


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_a_filter_that_is_all_bias_keeps_it(kind, random):
    net = Net(0, 16)
    weights = net.weights(4, 2, 3) * np.float32([1, 0, 1e-12, 1])[:, None, None]
    net.x, net.channels = net.add("Conv", net.x, weights, np.float32([0, 2, -3, 1]), pads=[1, 1]), 4
    net.x = net.same(net.x, 3, 4)
    assert_same_answers(net.head("ReduceMean"), 16, 4, kind, random)


@pytest.mark.parametrize(("level", "glitch", "refused"), [(0, 0, 0), (2048, 0, 1), (0, 32767, 3)])
def test_a_product_stays_in_floats_where_rounding_would_drown_its_signal(level, glitch, refused, random):
    net = Net(0, 16)
    weights = net.weights(8, 2, 3)
    net.x = net.add("Relu", net.add("Conv", net.x, weights, -level * weights.sum(axis=(1, 2))))
    net.channels = 8
    net.x = net.add("Relu", net.same(net.x, 3, 8))
    graph = net.head("ReduceMean")
    windows = level + random.normal(size=(40, 2, 16)).astype(np.float32)
    calibration = windows.copy()
    calibration[0, 0, 8] += glitch

    network = Network.of(graph, 16).in_int8(calibration)
    assert network.int8.refused_products == refused
    step = network.step("model")
    card = Card(("a", "b", "c"), ("x", "y"), 16, 16)
    with built(needs(find_compiler(), "a C compiler"), step, sources(step, decoder_for(card)), card, FLAGS) as program:
        np.testing.assert_allclose(program.windows(windows)["logits"], runner(graph)(windows)["logits"], atol=0.01)


def test_the_bias_makes_up_for_a_rounded_head(random):
    net = Net(0, 16)
    net.x, net.channels = net.add("Add", net.add("Concat", *[net.x] * 40, axis=1), 10.0), 80
    graph = net.head("ReduceMean")
    windows = random.normal(size=(64, 2, 16)).astype(np.float32)
    network = Network.of(graph, 4).in_int8(windows)
    errors = runner(network.windowed())(windows)["logits"] - runner(graph)(windows)["logits"]
    assert errors.std(axis=0).min() > 1e-4 > np.abs(errors.mean(axis=0)).max()


def test_a_layer_of_integers_runs_over_the_whole_window(random):
    net = Net(0, 10)
    whole = net.add("Cast", net.add("Mul", net.x, 5.0), to=onnx.TensorProto.INT64)
    net.x = net.add("Cast", net.add("Div", whole, np.array(2)), to=onnx.TensorProto.FLOAT)
    graph = net.head("ReduceMean")
    assert Network.of(graph, 2).analysis.reasons == ("Cast gives values that are not float32",)
    assert_same_answers(graph, 10, 2, "float32", random)


def test_only_the_rings_grow_with_the_window():
    def step(window):
        net = Net(0, window)
        net.residual()
        net.inception()
        return Network.of(net.head("ReduceMean"), 8).step("model")

    short, long = step(64), step(1024)
    assert long.multiply_adds == short.multiply_adds
    assert long.ram_bytes - short.ram_bytes == (1024 - 64) // 8 * 3 * 4  # a float for each class and open window
