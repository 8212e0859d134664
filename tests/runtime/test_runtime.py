import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from helpers import signal, windows_at, write, write_csv

import tsedge
from tsedge import TsedgeError
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import EventDetector
from tsedge.storage.card import EventSettings

SAMPLES = np.concatenate([signal(label, 70, seed=9) for label in ("slow", "fast", "still")])


@pytest.fixture(params=["both", "model.onnx", "model.stream.onnx"])
def model(request, run_folder, tmp_path):
    if request.param == "both":
        return tsedge.load(run_folder / "model.onnx")
    return tsedge.load(shutil.copy(run_folder / request.param, tmp_path))


def assert_exact(model, decisions, samples, indices):
    assert [decision.index for decision in decisions] == list(indices)
    wanted = model.predict_proba(windows_at(samples, indices, 32))
    np.testing.assert_allclose([decision.probabilities for decision in decisions], wanted, atol=1e-4)


@pytest.mark.parametrize("size", [1, 3, 4, 50, 1000])
def test_either_file_streams_what_the_trained_model_says(model, run_folder, size):
    stream = model.stream()
    decisions = [decision for at in range(0, 210, size) for decision in stream.push(SAMPLES[at : at + size])]
    assert_exact(model, decisions, SAMPLES, range(32, 211, 4))
    assert_exact(tsedge.load_run(run_folder), decisions, SAMPLES, range(32, 211, 4))
    assert [decisions[at].label for at in (0, 20, -1)] == ["slow", "fast", "still"]


@pytest.mark.parametrize("size", [1, 4, 1000])
def test_holes_are_filled_and_gaps_wait_for_a_full_window(model, size):
    dirty, filled = SAMPLES.copy(), SAMPLES.copy()
    dirty[40:44, 1], filled[40:44, 1] = [np.nan, np.inf, -1e30, np.nan], SAMPLES[39, 1]
    dirty[100:105] = np.nan
    stream = model.stream()
    decisions = [decision for at in range(0, 210, size) for decision in stream.push(dirty[at : at + size])]
    assert_exact(model, decisions, filled, [*range(32, 101, 4), *range(137, 211, 4)])
    assert [decision.index for decision in decisions if decision.fresh] == [32, 137]


def test_a_wild_value_is_forgotten_after_one_window(model):
    wild = SAMPLES.copy()
    wild[50] = 9e14
    assert_exact(model, [one for one in model.stream().push(wild) if one.index > 82], SAMPLES, range(84, 211, 4))


def test_streams_share_no_state_and_outputs_are_copies(model):
    first, second, decisions = model.stream(), model.stream(), []
    for at in range(0, 100, 5):
        decisions += first.push(SAMPLES[at : at + 5].tolist())
        second.push(SAMPLES[::-1][at : at + 5])
    assert_exact(model, decisions, SAMPLES, range(32, 101, 4))
    first.reset()
    assert_exact(model, first.push(SAMPLES[3:50]), SAMPLES[3:], range(32, 48, 4))


@pytest.mark.parametrize("ragged", [False, True])
def test_many_sensors_at_once_equal_single_streams(model, ragged, random):
    group, singles, count = model.streams(3), [model.stream() for _ in range(3)], 0
    for turn in range(40):
        chunks = [random.normal(size=(random.integers(9) if ragged else 4, 3)) for _ in singles]
        if turn == 11:
            group.reset(1)
            singles[1].reset()
        for found, single, chunk in zip(group.push(chunks), singles, chunks, strict=True):
            wanted = single.push(chunk)
            assert [one.index for one in found] == [one.index for one in wanted]
            np.testing.assert_allclose(
                [one.probabilities for one in found], [one.probabilities for one in wanted], atol=1e-4
            )
            count += len(found)
    assert count > 60


def test_another_rate_is_resampled(model):
    decisions = model.stream(rate=175).push(signal("slow", 700, rate=175))
    assert {decision.label for decision in decisions} == {"slow"}
    assert set(np.diff([decision.index for decision in decisions])) == {14}
    with pytest.raises(TsedgeError, match="too far"):
        model.stream(rate=50_000)


def test_bad_arrays(model):
    for call, value, message in [
        (model.stream().push, np.zeros((5, 2)), "takes 3 channels"),
        (model.stream().push, [["a", "b", "c"]], "must be numbers"),
        (model.predict_proba, np.zeros((1, 32, 3)), r"\(batch, 3 channels, 32 steps\)"),
        (model.predict_proba, np.full((1, 3, 32), np.nan), "NaN"),
    ]:
        with pytest.raises(TsedgeError, match=message):
            call(value)
    assert model.predict_proba(np.zeros((0, 3, 32))).shape == (0, 3)
    assert model.stream().push([]) == []


def edited(source, target, **fields):
    model = onnx.load(source)
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | fields)
    onnx.save(model, target)
    return target


def test_bad_model_files(model_file, tmp_path):
    bare = onnx.load(model_file)
    del bare.metadata_props[:]
    for path, message in {
        tmp_path / "absent.onnx": "no such file",
        write(tmp_path / "empty.onnx", b""): "damaged",
        write(tmp_path / "cut.onnx", model_file.read_bytes()[:5000]): "damaged",
        write(tmp_path / "bare.onnx", bare.SerializeToString()): "no tsedge model card",
        edited(model_file, tmp_path / "newer.onnx", format=99): "format 99, newer",
        edited(model_file, tmp_path / "typed.onnx", window="wide"): "damaged",
        edited(model_file, tmp_path / "labels.onnx", labels=["one"]): "does not fit",
    }.items():
        with pytest.raises(TsedgeError, match=f"{path.name}.*{message}"):
            tsedge.load(path)


def test_a_step_file_of_another_model_is_not_used(run_folder, tmp_path):
    path = shutil.copy(run_folder / "model.onnx", tmp_path)
    edited(run_folder / "model.stream.onnx", tmp_path / "model.stream.onnx", model_id="other")
    assert not tsedge.load(path).incremental
    assert tsedge.load(run_folder / "model.onnx").incremental


@pytest.mark.skipif("CUDAExecutionProvider" in ort.get_available_providers(), reason="CUDA may be usable")
def test_cuda_never_falls_back_to_the_cpu(model_file, monkeypatch):
    with pytest.raises(TsedgeError, match=r"no CUDA provider.*onnxruntime-gpu"):
        tsedge.load(model_file, device="cuda")
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])
    monkeypatch.setattr(ort, "preload_dlls", lambda: None)
    with pytest.raises(TsedgeError, match="could not start CUDA"):
        tsedge.load(model_file, device="cuda")
    monkeypatch.setattr(
        "importlib.metadata.packages_distributions", lambda: {"onnxruntime": ["onnxruntime", "onnxruntime-gpu"]}
    )
    with pytest.raises(TsedgeError, match="overwrite each other"):
        tsedge.load(model_file, device="cuda")


BASE_INSTALL = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY")
for name in "torch onnx onnxscript pandas pyarrow sklearn rich jinja2 safetensors scipy serial paho".split():
    sys.modules[name] = None
from tsedge.cli.main import main
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules and "numpy" not in sys.modules
main()
"""


def test_the_base_install_is_enough_for_a_device(model_file, recordings, tmp_path):
    def run(*arguments):
        return subprocess.run([sys.executable, "-c", BASE_INSTALL, *arguments], capture_output=True, text=True)

    data = write_csv(tmp_path / "a.csv", SAMPLES)
    for arguments, shown in [
        (["stream", model_file, data], '"label": "fast"'),
        (["predict", model_file, data], '"label": "fast"'),
        (["inspect", model_file], "fast, slow, still"),
        (["bench", model_file, "--seconds", "0.05"], "99th percentile"),
        (["plugins"], "edge-rocket"),
    ]:
        assert shown in run(*arguments).stdout
    for arguments, extra in [
        (["train", recordings, "-o", tmp_path / "run"], "train"),
        (["stream", model_file, "serial://x"], "serial"),
    ]:
        result = run(*arguments)
        assert result.returncode == 1
        assert result.stderr.endswith(f'pip install "tsedge-kit[{extra}]"\n')


def events(levels, hop=10, fresh=(), **settings):
    detector = EventDetector(["rest", "go"], EventSettings(background="rest", **settings), hop)
    decisions = [
        Decision(hop * at, "any", np.array([1 - level, level]), fresh=at in fresh) for at, level in enumerate(levels)
    ]
    return [(event.kind, event.index, event.detected) for event in detector.push(decisions) + detector.close()]


def test_events_have_hysteresis_a_minimum_duration_and_smoothing():
    wobble = [0, 0.9, 0.4, 0.9, 0.1, 0]
    assert events(wobble) == [("start", 10, 10), ("end", 10, 20), ("start", 30, 30), ("end", 30, 40)]
    assert events(wobble, enter=0.7, leave=0.3) == [("start", 10, 10), ("end", 30, 40)]
    assert events(wobble, enter=0.7, leave=0.3, min_duration=20) == [("start", 10, 30), ("end", 30, 40)]
    assert events(wobble, min_duration=10) == events([0, 1, 0, 0], smoothing=30) == []
    assert events([1, 1, 1, 1], fresh=[2]) == [("start", 0, 0), ("end", 10, 10), ("start", 20, 20), ("end", 30, 30)]


def test_event_durations_hold_at_another_hop():
    def start(hop):
        return events([0] * (200 // hop) + [1] * (400 // hop), hop, smoothing=50, min_duration=100)[0][2]

    assert abs(start(2) - start(20)) <= 20


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e15, -3e38])
def test_the_fast_path_lets_no_missing_value_through(model, value):
    broken, filled, stream = SAMPLES.copy(), SAMPLES.copy(), model.stream()
    broken[101, 1], filled[101, 1] = value, SAMPLES[100, 1]
    found = [one for at in range(0, len(broken), 4) for one in stream.push(broken[at : at + 4])]
    wanted = model.stream().push(filled)
    np.testing.assert_array_equal([one.probabilities for one in found], [one.probabilities for one in wanted])
