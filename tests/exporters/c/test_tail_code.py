"""The tail of a model as C."""

import numpy as np
import onnx
import pytest
from graph_programs import assert_close, run
from onnx import numpy_helper
from onnx_networks import random_network, small_cnn
from small_graphs import graph

from tsedge.runtime.session import open_session
from tsedge_exporters.compiler.analysis import analyse, unstreamed
from tsedge_exporters.compiler.quantise import Int8Policy, quantise
from tsedge_exporters.graph import BATCH, float_value
from tsedge_exporters.targets.c.graph_code.generate import tail_code
from tsedge_exporters.targets.c.processors import MICROCONTROLLER, vector_processor

ROUND_ALL = Int8Policy(min_stored_weights=1, min_product_weights=10**9, max_product_integer=127)


def answers(analysis, window, rounded):
    """From onnxruntime, with the weights that the rounded ones stand for."""
    model = onnx.ModelProto()
    model.CopyFrom(analysis.tail.model)
    for (index, position), weights in rounded.items():
        name = model.graph.node[index].input[position] = f"rounded{index}"
        model.graph.initializer.append(numpy_helper.from_array(weights.integers * weights.scale, name))
    feed = {"window": window, analysis.tail.batch_size_input: np.array([1])}
    return open_session(model.SerializeToString(), optimise=False).run(None, feed)


def windowed(nodes, **arrays):
    """A model of a window (2, 12), which the nodes call x."""
    model, _ = graph(f"x = Identity(window)  {nodes}", **arrays)
    model.graph.input.append(float_value("window", [BATCH, 2, 12]))
    return model


def test_random_networks_in_float32_and_int8_give_the_same_answers_when_optimised(tmp_path):
    window = np.random.default_rng(0).normal(size=(1, 2, 24)).astype(np.float32)
    cases = []
    wanted = []
    for seed in range(8):
        analysis = unstreamed(random_network(seed, 24)[0])
        rounded = quantise(analysis, window, ROUND_ALL).tail if seed % 2 else {}
        cases.append((tail_code(analysis.tail, f"tail{seed}", {}, rounded), [window]))
        wanted.append(answers(analysis, window, rounded))
    for outputs, values in zip(run(cases, tmp_path, ["-O2"]), wanted, strict=True):
        assert_close(outputs, values)


@pytest.mark.parametrize("processor", [MICROCONTROLLER, vector_processor(4)], ids=["plain", "vectors"])
def test_rounded_weights_lie_in_flash_as_int8_on_either_side_of_a_product(processor, tmp_path):
    nodes = """f = Flatten(x)  y1 = Gemm<transB = 1>(f, rows)  y2 = MatMul(x, columns)  y3 = MatMul(left, x)
        y4 = Conv(x, kernel)  y5 = Gemm<transA = 1, transB = 1>(turned, f)"""
    shapes = {"rows": (40, 24), "columns": (12, 50), "left": (7, 2), "kernel": (20, 2, 9), "turned": (24, 30)}
    analysis = unstreamed(windowed(nodes, **shapes))
    window = np.random.default_rng(0).normal(size=(1, 2, 12)).astype(np.float32)
    rounded = quantise(analysis, window, ROUND_ALL).tail
    assert len(rounded) == len(shapes)

    code = tail_code(analysis.tail, "tail", {}, rounded, processor)
    assert code.constant_bytes == sum(weights.integers.nbytes + weights.scale.nbytes for weights in rounded.values())
    assert sum(code.work.values()) <= window.size
    assert_close(run([(code, [window])], tmp_path)[0], answers(analysis, window, rounded))


def test_further_inputs_become_constants_and_may_change_the_width_of_an_output(tmp_path):
    model = windowed("f = Flatten(x)  y = Gemm<transB = 1>(f, prototypes)", prototypes=np.ones((3, 24)))
    model.graph.input.append(float_value("prototypes", ["classes", 24]))
    tail = unstreamed(model).tail
    window = [np.ones((1, 2, 12), np.float32)]
    default = tail_code(tail, "usual", {}, {})
    enrolled = tail_code(tail, "enrolled", {"prototypes": np.full((4, 24), 2.0)}, {})
    outputs = run([(default, window), (enrolled, window)], tmp_path)
    assert [output.tolist() for [output] in outputs] == [[24] * 3, [48] * 4]


def test_the_usual_tail_costs_next_to_nothing():
    code = tail_code(analyse(small_cnn(32)).tail, "tail", {}, {})
    assert code.output_sizes == {"probabilities": 3, "logits": 3}
    assert (code.work, code.constant_bytes, code.multiply_adds) == ({}, 0, 0)
    assert code.code_bytes < 500
