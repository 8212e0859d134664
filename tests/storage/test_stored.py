"""What a released tsedge stored opens whole, and decides as it did then. `stored/make.py` wrote the files."""

import shutil

import numpy as np
import pytest
from helpers import ROOT, json_lines, succeeds

import tsedge

RELEASES = sorted((ROOT / "tests/stored").glob("format-*"))
RUNS = [record.parent for release in RELEASES for record in sorted(release.glob("*/run.json"))]
FILES = [file for run in RUNS for file in sorted(run.glob("*.onnx"))]


def short(path):
    return path.relative_to(ROOT / "tests/stored").as_posix()


def assert_as_stored(output, release, name):
    found, stored = json_lines(output), json_lines((release / "decisions" / f"{name}.jsonl").read_text())
    for key in ("index", "time", "label"):
        assert [one[key] for one in found] == [one[key] for one in stored]
    # Eight-bit rounding differs between processors.
    tolerance = 1e-2 if "int8" in name else 1e-4
    for one, wanted in zip(found, stored, strict=True):
        assert one["probabilities"] == pytest.approx(wanted["probabilities"], abs=tolerance)


@pytest.mark.parametrize("run", RUNS, ids=short)
def test_a_run_decides_as_it_did(run):
    assert_as_stored(succeeds("predict", run, run.parent / "new.csv").stdout, run.parent, run.name)
    assert "accuracy" in succeeds("inspect", run).stdout
    loaded = tsedge.load_run(run)
    assert np.isfinite(loaded.predict_proba(loaded.windows["held_out"])).all()


@pytest.mark.parametrize("verb", ["predict", "stream"])
@pytest.mark.parametrize("file", FILES, ids=short)
def test_an_exported_file_decides_as_it_did(file, verb):
    release = file.parent.parent
    assert_as_stored(succeeds(verb, file, release / "new.csv").stdout, release, f"{file.parent.name}-{file.name}")


@pytest.mark.parametrize("release", RELEASES, ids=short)
def test_a_run_exports_again_and_keeps_its_enrolment(release, tmp_path):
    run = shutil.copytree(release / "embedder", tmp_path / "run")
    succeeds("export", "--onnx", run)
    assert_as_stored(succeeds("stream", run / "model.onnx", release / "new.csv").stdout, release, "embedder-model.onnx")


@pytest.mark.parametrize("release", RELEASES, ids=short)
def test_an_exported_file_takes_another_hop(release, tmp_path):
    succeeds("export", "--onnx", release / "rocket/model.onnx", "--hop", 4, "-o", tmp_path / "model.onnx")
    lines = succeeds("stream", tmp_path / "model.onnx", release / "new.csv").stdout.splitlines()
    assert_as_stored("\n".join(lines[::2]), release, "rocket-model.onnx")


@pytest.mark.parametrize("release", RELEASES, ids=short)
def test_an_enrolment_takes_a_further_class(release, tmp_path):
    model = shutil.copytree(release / "embedder", tmp_path / "run") / "model.onnx"
    succeeds("enroll", model, "mixed", release / "new.csv")
    assert tsedge.load(model).labels == ["fast", "slow", "still", "other", "mixed"]
