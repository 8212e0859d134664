"""Unknown input and enrolment."""

import shutil

import numpy as np
import pytest
from helpers import fails, json_lines, signal, succeeds, write, write_csv

import tsedge

EMBEDDERS = {"edge-embedder": {"kernels": 160}, "siamese": {"encoder": "st-cnn", "epochs": 10}}


@pytest.fixture(scope="module", params=EMBEDDERS)
def trained(request, recordings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("siamese") / "run"
    tsedge.export(
        tsedge.train(recordings, folder, model=request.param, window=32, hop=8, settings=EMBEDDERS[request.param])
    )
    return folder


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run") / "model.stream.onnx"


def labels(model, kind, seed=50):
    return [decision.label for decision in tsedge.load(model).stream().push(signal(kind, 400, seed))]


def share(found, label):
    return np.mean([one == label for one in found])


def test_unknown_input_can_be_enrolled_without_touching_the_model(model, tmp_path):
    assert share(labels(model, "other"), None) > 0.8 < share(labels(model, "slow"), "slow")
    files = {path: path.read_bytes() for path in model.parent.iterdir()}
    example = write_csv(tmp_path / "other.csv", signal("other", 100))
    assert json_lines(succeeds("stream", model, example).stdout)[0]["label"] is None
    succeeds("enroll", model, "unknown", example)
    for path in (model, model.with_name("model.onnx")):
        assert share(labels(path, "other"), "unknown") > 0.8 < share(labels(path, "slow"), "slow")
    tsedge.enroll(model, "noise", np.random.default_rng(0).normal(size=(5, 3, 32)) * 9)
    assert tsedge.load(model).labels == ["fast", "slow", "still", "unknown", "noise"]
    assert tsedge.load(model.with_name("model.onnx")).predict_proba(np.zeros((2, 3, 32))).shape == (2, 5)
    assert {path: path.read_bytes() for path in files} == files
    succeeds("export", "--onnx", model.parent, "--hop", 3)
    succeeds("enroll", model, "noise", "--remove")
    assert tsedge.load(model).labels[3:] == ["unknown"]


def test_a_failed_enrolment_loses_nothing(model, model_file, tmp_path):
    example = write_csv(tmp_path / "other.csv", signal("other", 100))
    path = tsedge.enroll(model, "other", example)
    before = path.read_bytes()
    assert "trained classes" in fails("enroll", model, "slow", example)
    assert "gives no window" in fails(
        "enroll", model, "short", example, write_csv(tmp_path / "short.csv", signal("other", 9))
    )
    assert "only an embedding model" in fails("enroll", model_file, "other", example)
    assert path.read_bytes() == before
    for text, message in {"{": "damaged", '{"format": 99}': "newer"}.items():
        write(path, text)
        assert message in fails("enroll", model, "more", example)
        assert path.read_text() == text


def test_predict_writes_embeddings_and_the_report_plots_them(model, tmp_path):
    example = write_csv(tmp_path / "slow.csv", signal("slow", 100))
    found = [json_lines(succeeds("predict", path, example, "--embeddings").stdout) for path in (model, model.parent)]
    first, second = ([one["embedding"] for one in lines] for lines in found)
    np.testing.assert_allclose(first, second, atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(first, axis=1), 1, atol=1e-4)
    assert "Embedding of training windows" in (model.parent / "report.html").read_text()
