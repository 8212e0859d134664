"""A task from outside the package goes through every command, with no edit to the host."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import add_plugin, fails, json_lines, signal, succeeds, windows_at, write, write_csv

import tsedge
from tsedge.runs.config import Config

QUANTILE = 0.3  # a third of the recordings is still


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    code = Path(__file__).with_name("toy_task.py").read_text()
    return add_plugin(tmp_path_factory.mktemp("site"), "loudness_plugin", code)


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)


@pytest.fixture(scope="module")
def run(site, recordings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loudness") / "run"
    options = ["--task", "loudness", "--window", 32, "--hop", 4, "--set", "epochs=8", "--set", f"quantile={QUANTILE}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        said = succeeds("train", recordings, "-o", folder, *options).stdout
        succeeds("export", "--onnx", folder)
    assert "validation, split by recording: loud_share 0." in said.replace(" in 2 folds", "")
    return folder


@pytest.fixture
def samples():
    return np.concatenate([signal("still", 200, seed=20), signal("fast", 200, seed=21)])


def test_the_run_keeps_the_tasks_scores_settings_and_report(run, installed):
    record = tsedge.load_run(run).record
    assert record.validation.loud_share == pytest.approx(1 - QUANTILE, abs=0.01)
    assert (record.card.task, record.card.task_settings) == ("loudness", {"quantile": QUANTILE, "deaf": False})
    assert list(record.curves) == ["absolute error"]
    assert f"&lt;b&gt;{record.validation.windows} windows" in (run / "report.html").read_text()
    assert "quantile=0.3" in succeeds("inspect", run).stdout


def test_the_run_the_files_and_a_stream_decide_alike(run, installed, samples, tmp_path):
    new = write_csv(tmp_path / "new.csv", samples)
    streamed = json_lines(succeeds("stream", run / "model.stream.onnx", new).stdout)
    wanted = tsedge.load_run(run).decide(windows_at(samples, [one["index"] for one in streamed], 32))
    assert tsedge.load(run / "model.onnx").incremental and "probabilities" not in streamed[0]
    assert {one["label"] for one in streamed[-20:]} == {"loud"} and "normal" in {one["label"] for one in streamed}
    for lines in (streamed, json_lines(succeeds("predict", run, new).stdout)):
        found = [one["values"]["excess"] for one in lines]
        assert found == pytest.approx([decision.values["excess"] for decision in wanted], abs=1e-4)
    scores = [json.loads(succeeds("evaluate", model, new, "--json").stdout) for model in (run, run / "model.onnx")]
    loud_share = np.mean([one["label"] == "loud" for one in streamed])
    assert scores == [{"windows": len(streamed), "loud_share": pytest.approx(loud_share, abs=0.02)}] * 2


def test_its_labels_are_events_and_its_values_columns(run, installed, samples, tmp_path):
    new = write_csv(tmp_path / "new.csv", samples)
    events = json_lines(succeeds("stream", run / "model.onnx", new, "--events").stdout)
    assert (events[-1]["event"], events[-1]["label"]) == ("end", "loud")
    for _ in range(2):  # the second time replaces the first
        succeeds("predict", run / "model.onnx", new, "-o", tmp_path / "out/p.csv")
    header = next(csv.reader(io.StringIO((tmp_path / "out/p.csv").read_text())))
    assert header == ["recording", "index", "time", "label", "value(excess)", "fault"]


def test_it_gets_the_sensor_check_and_int8(run, installed, samples, tmp_path):
    samples[:, 1] = 5
    assert {(one.label, one.fault) for one in tsedge.load(run / "model.onnx").stream().push(samples)} == {
        (None, "y: stuck, dead or saturated")
    }
    assert "held-out fit" in succeeds("export", run, "--int8", "--max-loss", 50, "-o", tmp_path / "small.onnx").stdout


def test_a_device_needs_the_plugin_but_no_torch(run, site):
    program = (
        "import sys, numpy, tsedge;"
        f"print(tsedge.load({str(run / 'model.onnx')!r}).stream().push(numpy.ones((32, 3)))[0].values.keys());"
        "assert 'torch' not in sys.modules"
    )
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    said = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": path}, text=True)
    assert "excess" in said
    assert "pip install loudness_plugin" in fails("bench", run / "model.onnx")
    assert "pip install loudness_plugin" in fails("inspect", run)


def test_what_the_task_lacks_is_refused_plainly(run, installed, recordings, tmp_path):
    unfit = fails("train", recordings, "-o", tmp_path / "run", "--task", "loudness", "--model", "edge-rocket")
    assert "cannot be trained for the task loudness" in unfit and "fcn" in unfit
    assert "only an embedding model" in fails("enroll", run / "model.onnx", "new", recordings)
    with pytest.raises(tsedge.TsedgeError, match="gives no probabilities"):
        tsedge.load(run / "model.onnx").predict_proba(np.zeros((1, 3, 32)))


def test_validation_is_scored_as_the_tuned_model_decides(installed, recordings):
    run = tsedge.train(recordings, task="loudness", window=32, settings={"epochs": 1, "deaf": True})
    assert run.record.validation.loud_share == tsedge.evaluate(run, recordings).loud_share == 0


def test_scores_leave_out_the_files_that_the_pattern_does(run, installed, recordings):
    everything, slow = (tsedge.evaluate(run, recordings, pattern=pattern) for pattern in (None, "slow/sub_{group}.csv"))
    assert everything.windows == 3 * slow.windows


def test_labels_that_go_unused_may_be_measurements(installed, tmp_path):
    rows = "".join(f"{value:.3f},{at / 7:.3f}\n" for at, value in enumerate(signal("slow", 400)[:, 0]))
    data = write(tmp_path / "a.csv", f"x,label\n{rows}")
    assert tsedge.train(data, task="loudness", window=32, settings={"epochs": 1}).card.channels == ("x",)


def test_another_model_keeps_the_settings_of_the_task(installed):
    config = Config().updated({"task": "loudness", "settings": {"quantile": 0.2, "epochs": 3}})
    assert config.updated({"model": "st-cnn"}).settings == {"quantile": 0.2, "epochs": 3}
    assert config.updated({"model": "fcn"}).settings == {"quantile": 0.2}


SUMMARY_TARGET = """
from tsedge.exporting import Exported, Target
from tsedge_exporters.compiler.analysis import analyse
from tsedge_exporters.compiler.planner import make_plan

class Summary(Target):
    suffix = ".txt"

    def wrote(self, content):
        return content.startswith(b"summary")

    def build(self, model, job):
        plan = make_plan(analyse(model.graph), model.card.hop)
        text = f"summary of {model.card.task}: {[output.name for output in plan.tail.model.graph.output]}"
        return Exported(job.output, model.card, {job.output: text.encode()})

@tsedge.hookimpl
def tsedge_targets():
    return [tsedge.TargetSpec("summary", "", Summary)]
"""


def test_it_exports_to_a_target_from_yet_another_package(run, installed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(add_plugin(tmp_path / "site", "summary_plugin", SUMMARY_TARGET))
    succeeds("export", run, "--target", "summary", "-o", tmp_path / "model.txt")
    assert (tmp_path / "model.txt").read_text() == "summary of loudness: ['excess', 'faults']"
