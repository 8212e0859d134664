"""Any ONNX graph as C: the answers of onnxruntime, from source that is safe and clean."""

import re

import numpy as np
import onnx
import pytest
from firmware import CORTEX_M4, output_of
from graph_programs import assert_close, compile_with, library, run
from small_graphs import GRAPHS, graph

from tsedge.errors import TsedgeError
from tsedge.runtime.session import open_session
from tsedge_exporters.targets.c.graph_code.generate import graph_code
from tsedge_exporters.targets.c.processors import vector_processor

FLOAT = np.dtype(np.float32)


@pytest.fixture(scope="module")
def cases():
    return [(graph_code(model, f"g_{name}"), list(feed.values())) for name, (model, feed) in GRAPHS.items()]


@pytest.fixture(scope="module")
def outputs(cases, tmp_path_factory):
    return dict(zip(GRAPHS, run(cases, tmp_path_factory.mktemp("graphs")), strict=True))


@pytest.mark.parametrize("name", GRAPHS)
def test_c_gives_the_answers_of_onnxruntime(name, outputs):
    model, feed = GRAPHS[name]
    assert_close(outputs[name], open_session(model.SerializeToString(), optimise=False).run(None, feed))


def test_products_in_vectors_give_the_same_answers(outputs, tmp_path):
    names = ["products", "einsum", "convolutions"]
    cases = [(graph_code(GRAPHS[name][0], name, vector_processor(8)), list(GRAPHS[name][1].values())) for name in names]
    assert all("vector_size" in code.source for code, _ in cases)
    for name, in_vectors in zip(names, run(cases, tmp_path), strict=True):
        assert_close(in_vectors, outputs[name])


def test_clang_has_no_warning(cases, tmp_path):
    (tmp_path / "all.c").write_text(library(cases))
    compile_with("clang", "-fsyntax-only", tmp_path / "all.c")


def test_on_a_microcontroller_it_needs_no_heap_no_state_little_stack_and_the_stated_flash(cases, tmp_path):
    (tmp_path / "all.c").write_text(library(cases))
    built = tmp_path / "all.o"
    compile_with("arm-none-eabi-gcc", *CORTEX_M4, "-O2", "-Wstack-usage=400", "-c", tmp_path / "all.c", "-o", built)

    table = output_of("arm-none-eabi-size", "-A", built).decode()
    sections = {name: int(size) for name, size in re.findall(r"^\.(\w+) +(\d+)", table, re.MULTILINE)}
    assert sections["data"] == sections["bss"] == 0
    assert sections["rodata"] <= sum(code.constant_bytes for code, _ in cases)
    assert 1 <= sum(code.code_bytes for code, _ in cases) / sections["text"] <= 1.6
    assert not re.search(r"alloc|free|fopen|printf", output_of("arm-none-eabi-nm", built).decode())


def test_every_name_at_file_scope_has_the_prefix(cases):
    for code, _ in cases:
        for line in code.source.splitlines():
            if not re.match(r" |}|/\*|$", line):
                assert re.match(rf"static (const |inline )?\w+ {code.name}\w*[(\[]", line)


def test_no_text_of_the_file_reaches_the_source():
    text = "*/ secret \\\n"
    model, _ = graph("a = Add(x, w)  y = Softmax(a)", x=(2,), w=(2,))
    model = onnx.compose.add_prefix(model, text)
    model.doc_string = model.graph.name = model.graph.node[0].name = model.graph.node[0].doc_string = text
    model.metadata_props.add(key=text, value=text)
    assert "secret" not in graph_code(model, "g").source

    model.graph.node[1].attribute.append(onnx.helper.make_attribute("note", text))
    with pytest.raises(TsedgeError, match=r"Softmax .* holds text"):
        graph_code(model, "g")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("i = NonZero(x)  y = Cast<to = 1>(i)", "NonZero .* size of its result"),
        ("y = RandomNormalLike(x)", "RandomNormalLike .* random"),
        ("y = GlobalLpPool(x)", "GlobalLpPool .* refuses it"),
        ('y = MaxPool<kernel_shape = [1], dilations = [2], auto_pad = "SAME_UPPER">(x)', "MaxPool .* dilation"),
        ("y = com.microsoft.Gelu(x)", "Gelu .* no standard"),
        ("h = Cast<to = 10>(x)  y = Cast<to = 1>(h)", "Cast .* float16"),
        ("s = SequenceConstruct(x)  t = SequenceErase(s)  y = ConcatFromSequence<axis = 0>(t)", "SequenceErase"),
        (
            """y = Loop(, yes, x)<body = b (int64 i, bool on, float[1, 1, 1] h) => (bool more, float[1, 1, 1] next) {
                next = Add(h, h)  more = IsInf(next)
            }>""",
            "Loop .* depends on the samples",
        ),
    ],
)
def test_an_operator_without_code_is_named(nodes, message):
    with pytest.raises(TsedgeError, match=f"the model's {message}.* --onnx"):
        graph_code(graph(nodes, x=(1, 1, 1), yes=True)[0], "g")


def test_an_index_out_of_range_stays_within_its_array(tmp_path):
    model, feed = graph("i = Cast<to = 7>(x)  y = Gather(w, i)", x=[-9.0, -1.0, 1e9], w=[1.0, 2.0, 3.0])
    [[output]] = run([(graph_code(model, "g"), [feed["x"]])], tmp_path)
    assert output.tolist() == [1, 3, 3]


def code_of(nodes, **arrays):
    return graph_code(graph(nodes, **arrays)[0], "g")


def test_moves_and_element_wise_operators_need_no_memory():
    code = code_of("t = Transpose(x)  a = Exp(t)  f = Flatten(a)  b = Mul(f, w)  y = Softmax(b)", x=(9, 7), w=(9,))
    assert (code.work, code.constant_bytes, code.output_sizes) == ({}, 9 * 4, {"y": 63})


def test_temporaries_share_memory():
    code = code_of(
        "a = MatMul(x, w)  b = MatMul(a, w)  c = MatMul(b, w)  d = MatMul(c, w)  y = MatMul(d, w)", x=(3, 8), w=(8, 8)
    )
    assert (code.work, code.constant_bytes, code.multiply_adds) == ({FLOAT: 2 * 24}, 64 * 4, 5 * 3 * 64)


def test_patches_that_are_gathered_for_a_product_are_not_stored():
    taps = (np.arange(96)[:, None] + np.arange(5)).ravel()
    nodes = "p = Gather(x, taps)  rows = Reshape(p, shape)  y = MatMul(rows, w)"
    code = code_of(nodes, x=(100, 4), taps=taps, shape=[96, 20], w=(20, 2))
    assert (code.work, code.constant_bytes) == ({}, 40 * 4)


def test_a_recurrent_layer_of_which_only_the_last_step_is_read_does_not_grow_with_the_window():
    nodes = "steps = LSTM<hidden_size = 4>(x, w, r)  y = Gather(steps, last)"
    short, long = (code_of(nodes, x=(steps, 1, 3), w=(1, 16, 3), r=(1, 16, 4), last=-1) for steps in (10, 1000))
    assert (long.work, long.code_bytes, long.constant_bytes) == (short.work, short.code_bytes, short.constant_bytes)
    assert long.multiply_adds == 1000 * 16 * (3 + 4)


def test_a_constant_that_would_blow_up_is_not_folded():
    code = code_of("table = Add(rows, columns)  y = Mul(x, table)", x=(100, 100), rows=(100, 1), columns=(100,))
    assert code.constant_bytes == 200 * 4


def test_the_products_that_the_library_writes_are_counted_too():
    assert graph_code(GRAPHS["quantised"][0], "g").multiply_adds == 2 * 3 * 4
    assert code_of("y = ConvTranspose<strides = [2]>(x, w)", x=(1, 2, 5), w=(2, 3, 4)).multiply_adds == 5 * 2 * 3 * 4
