"""A library from --build runs through the same streams, and nothing of a doubtful one is loaded."""

import json
import shutil
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, fails, json_lines, needs, signal, succeeds, windows_at, write, write_csv
from toy_step import ToyRunner, toy_card, toy_step

import tsedge
from tsedge.errors import TsedgeError
from tsedge.runtime import library as runtime
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.runtime.machine import this_platform
from tsedge.runtime.stream import Stream
from tsedge.storage import library_file
from tsedge_exporters.targets.c.library import build_library, vector_lanes
from tsedge_exporters.targets.c.toolchain import Compiler, find_compiler

CARD = toy_card()


@pytest.fixture(scope="module")
def compiler():
    return needs(find_compiler(), "a C compiler")


@pytest.fixture(scope="module")
def content(compiler):
    """A step that gives no decision unless its memory is aligned."""
    step = toy_step(CARD)
    guard = "if (!decide || (uintptr_t)state % 64 || (uintptr_t)work % 64)"
    return build_library(compiler, replace(step, source=step.source.replace("if (!decide)", guard)), CARD, 4)


@pytest.fixture
def library(content, tmp_path):
    return write(tmp_path / "model.so", content)


@pytest.fixture
def no_loading(monkeypatch):
    monkeypatch.setattr(runtime, "_load", lambda code: pytest.fail("its code was loaded"))


def samples(seed, length=200):
    """With a stuck channel, a hole, and a gap."""
    values = np.random.default_rng(seed).integers(1, 9, (length, 3)).astype(np.float32)
    values[20:45, 1] = 3
    values[60:62] = np.nan
    values[100:120] = np.nan
    return values


def told(decisions):
    return [(one.index, one.label, one.fault, one.fresh, one.probabilities.tolist()) for one in decisions]


def in_numpy(values):
    return told(Stream(decoder_for(CARD), ToyRunner(CARD)).push(values))


@pytest.mark.parametrize("chunk", [1, 3, 5, 23, 200])
def test_a_stream_decides_alike_in_any_chunks(library, chunk):
    values, stream = samples(0), tsedge.load(library).stream()
    found = [decision for start in range(0, 200, chunk) for decision in stream.push(values[start : start + chunk])]
    assert told(found) == in_numpy(values) and {one.fault for one in found} > {None}


def test_lanes_keep_their_own_state_whether_or_not_they_step_together(library):
    signals, chunks = [samples(seed) for seed in range(3)], [5, 5, 7]
    streams, found = tsedge.load(library).streams(3), [[], [], []]
    for turn in range(40):
        pieces = [values[turn * size : (turn + 1) * size] for values, size in zip(signals, chunks, strict=True)]
        found = [earlier + new for earlier, new in zip(found, streams.push(pieces), strict=True)]
    assert [told(decisions) for decisions in found] == [in_numpy(values) for values in signals]


def test_threads_share_nothing(library, monkeypatch):
    monkeypatch.setattr(runtime, "_MIN_MULTIPLY_ADDS_WITHOUT_GIL", 0)
    model, signals = tsedge.load(library), [samples(seed, 3000) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda values: told(model.stream().push(values)), signals)) == list(map(in_numpy, signals))


def test_windows_in_several_batches(library, random, monkeypatch):
    monkeypatch.setattr(runtime.Library, "batch_samples", 40)
    model, windows = tsedge.load(library), random.integers(1, 9, (8, 3, 12))
    sums = windows @ np.arange(1, 13)
    np.testing.assert_allclose(model.predict_proba(windows), sums / sums.sum(axis=1, keepdims=True), rtol=1e-6)
    assert model.predict_proba(windows[:0]).shape == (0, 3)


@pytest.mark.parametrize("command", ["gcc", "clang"])
def test_each_compiler_builds_for_this_machines_vectors(command, tmp_path):
    compiler = Compiler((needs(shutil.which(command), command),))
    content = build_library(compiler, toy_step(CARD), CARD, vector_lanes(compiler), int8=True)
    assert told(tsedge.load(write(tmp_path / "a.so", content)).stream().push(samples(0))) == in_numpy(samples(0))


def test_a_file_that_is_overwritten_gives_the_new_model_and_spares_a_running_stream(library, compiler):
    values, stream = samples(0), tsedge.load(library).stream()
    found = stream.push(values[:50])
    other = toy_card(window=7, hop=2)
    library.write_bytes(build_library(compiler, toy_step(other), other, lanes=4))
    assert told(found + stream.push(values[50:])) == in_numpy(values)
    wanted = Stream(decoder_for(other), ToyRunner(other)).push(values)
    assert told(tsedge.load(library).stream().push(values)) == told(wanted)


def test_damage_anywhere_is_found_before_loading(library, content, no_loading):
    places = [*range(0, len(content), 499), *range(len(content) - 40, len(content))]
    flipped = [content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :] for at in places]
    for damaged in [*flipped, *(content[:at] for at in places), content[-20:]]:
        with pytest.raises(TsedgeError, match=r"damaged|cut short"):
            tsedge.load(write(library, damaged))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"platform": "Linux vax"}, "built for Linux vax, but this is"),
        ({"cpu_features": ("avx9000",)}, "lacks (avx9000)"),
        ({"format": 2}, "upgrade tsedge"),
    ],
)
def test_a_library_for_elsewhere_is_refused_before_loading(library, content, change, message, no_loading):
    code, description = library_file.unpack(content, library)
    write(library, library_file.pack(code, replace(description, **change)))
    assert message in fails("bench", library)


def test_code_that_the_system_refuses_is_an_error(library, content):
    _, description = library_file.unpack(content, library)
    assert "cannot be loaded here" in fails("bench", write(library, library_file.pack(b"no code", description)))


def test_a_library_is_loaded_only_by_its_name_and_for_the_cpu(library, content, run_folder, tmp_path, no_loading):
    for name in ("model.onnx", "model.stream.onnx"):
        assert "only under a name that ends in .so" in fails("bench", write(tmp_path / name, content))
    shutil.copy(run_folder / "model.onnx", tmp_path)
    assert "is no ONNX model" in fails("bench", tmp_path / "model.onnx")
    (tmp_path / "model.stream.onnx").unlink()
    assert not tsedge.load(tmp_path / "model.onnx").incremental
    assert "is a folder" in fails("bench", tmp_path)
    assert "CPU alone" in fails("bench", library, "--device", "cuda")
    assert "Enrol with the model's ONNX file" in fails("enroll", library, "new", "--remove")
    assert "export its run" in fails("export", "--c", library)
    assert f"give {library}" in fails("bench", write(tmp_path / "model.c", ""))


FORMAT_1 = """
#include <stddef.h>
typedef struct { int decide; size_t lanes, state_stride; char *states; void *work; float *samples, *outputs; } batch;
const size_t tsedge_state_bytes = sizeof(float), tsedge_work_bytes = 1;
void tsedge_step(const batch *b) {
    for (size_t lane = 0; lane < b->lanes; lane++) {
        float *last = (float *)(b->states + lane * b->state_stride);
        if (b->decide) b->outputs[2 * lane] = *last, b->outputs[2 * lane + 1] = b->samples[lane];
        *last = b->samples[lane];
    }
}
"""


def test_a_library_of_format_1_runs(compiler, tmp_path):
    """Machine code cannot be stored with the tests, so the format is spelt out here. It must never change."""
    code = compiler.compile(write(tmp_path / "old.c", FORMAT_1), ["-shared", "-fPIC"]).read_bytes()
    card = {"format": 3, "kind": "step", "labels": ["down", "up"], "channels": ["x"], "window": 2, "hop": 1}
    description = {"format": 1, "card": json.dumps(card), "enrolment": "", "outputs": {"probabilities": 2}}
    body = (
        code + json.dumps(description | {"multiply_adds": 0, "platform": this_platform(), "cpu_features": []}).encode()
    )
    old = write(tmp_path / "old.so", body + struct.pack("<QI", len(code), zlib.crc32(body)) + b"tsedge library\n")
    assert tsedge.load(old).predict([[1, 2], [4, 3]]) == ["up", "down"]


def test_an_embedders_library_has_its_enrolled_classes_in_every_command(compiler, recordings, tmp_path):
    source = shutil.copytree(ROOT / "tests/stored/format-2/embedder", tmp_path / "run") / "model.onnx"
    library = tmp_path / "c/model.so"
    assert "µs per decision" in succeeds("export", "--c", source, "-o", library.parent, "--build").stdout
    assert '"other"' in (tmp_path / "c/model.c").read_text()

    values = np.concatenate([signal("slow", 100), signal("other", 100)])
    windows = windows_at(values, range(32, 201, 8), 32)
    labels = tsedge.load(library).predict(windows)
    assert labels == tsedge.load(source).predict(windows) and {"slow", "other"} <= set(labels)
    assert tsedge.load(library).decoder.radii == tsedge.load(source).decoder.radii

    data = write_csv(tmp_path / "new.csv", values)
    for name in ("stream", "predict"):
        assert [line["label"] for line in json_lines(succeeds(name, library, data).stdout)] == labels
    assert tsedge.evaluate(library, recordings).accuracy == tsedge.evaluate(source, recordings).accuracy
    assert json.loads(succeeds("inspect", library, "--json").stdout)["enrolled"] == ["other"]
