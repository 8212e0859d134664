"""The mistakes of a task's author are named, and cost no training."""

import json
from dataclasses import replace

import numpy as np
import pytest
import toy_task
from helpers import add_plugin, command, fails, succeeds
from toy_task import Loudness, LoudnessDecoder, LoudnessScores

import tsedge

TRAIN = ["--task", "loudness", "--window", 32, "--stride", 64, "--set", "epochs=1"]


@pytest.fixture
def train(recordings, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(add_plugin(tmp_path / "site", "mistaken", "from toy_task import tsedge_tasks"))
    return ["train", recordings, "-o", tmp_path / "run", *TRAIN]


@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (Loudness, "score", lambda *_: LoudnessScores(1, float("nan")), "score loud_share is nan"),
        (LoudnessDecoder, "output", "exces", "did you mean 'excess'"),
        (LoudnessDecoder, "answer", lambda *_: [tsedge.Decision(label="lod")], "label from LoudnessDecoder 'lod'"),
    ],
)
def test_a_mistake_is_named(owner, name, value, message, train, monkeypatch):
    monkeypatch.setattr(owner, name, value)
    assert message in fails(*train)


def test_what_a_task_lacks_is_named_before_training(train, monkeypatch):
    monkeypatch.delattr(Loudness, "scores_type")
    assert "must set scores_type" in fails(*train)
    with pytest.raises(TypeError, match="head"):
        type("Headless", (tsedge.Task,), {})(toy_task.Settings())


def test_numpys_numbers_are_stored_and_printed(train, recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(Loudness, "score", lambda *_: LoudnessScores(np.int64(3), np.float32(0.5)))
    monkeypatch.setattr(Loudness, "tune", lambda _, card, __: replace(card, task_data={"margin": np.float32(2)}))
    succeeds(*train)
    evaluated = succeeds("evaluate", tmp_path / "run", recordings, "--json", "--events")
    assert json.loads(evaluated.stdout) == {"windows": 3, "loud_share": 0.5}
    assert "does not score events" in evaluated.stderr
    assert tsedge.load_run(tmp_path / "run").card.task_data == {"margin": 2}


def test_a_report_that_fails_does_not_cost_the_run(train, tmp_path, monkeypatch):
    monkeypatch.setattr(Loudness, "report", lambda _, results: results.misspelt)
    with pytest.raises(AttributeError, match="misspelt"):
        command(*train)
    assert tsedge.load_run(tmp_path / "run").card.task == "loudness"


def test_tuning_gets_every_fold(train, monkeypatch):
    tuned_on = []
    monkeypatch.setattr(Loudness, "tune", lambda _, card, held_out: tuned_on.append(len(held_out.decisions)) or card)
    said = succeeds(*train, "--pattern", "{kind}/sub_{group}.csv").stdout
    assert "in 2 folds" in said and f"on {tuned_on[0]:,} windows" in said
