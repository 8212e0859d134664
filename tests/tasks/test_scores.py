"""A score says what it covers, counts the labels that users get, and owes nothing to test data."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, csv_text, json_lines, signal, succeeds, write, write_csv
from loading import assemble
from sklearn.metrics import f1_score

import tsedge
from tsedge import testing
from tsedge.data.recordings import Recording, Runs
from tsedge.data.windows import cut
from tsedge.read_options import ReadOptions
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import Event, EventDetector
from tsedge.storage.card import Card, EventSettings
from tsedge.tasks.classification import event_scores
from tsedge.tasks.classification.metrics import score
from tsedge.tasks.classification.predictions import ClassPredictions
from tsedge.training import validation

FAST = ["--set", "kernels=66", "--window", "32"]
BY_GROUP = "{label}/sub_{group}.csv"
MODELS = {
    "edge-rocket": {"kernels": 66},
    "edge-embedder": {"kernels": 66},
    "s-cnn": {"epochs": 2},
    "siamese": {"encoder": "st-cnn", "epochs": 2},
    "grid-1nn": {"m": 4, "n": 4},
}


def write_classes(folder, seed=0, length=200, **numbers):
    for label, number in numbers.items():
        for at in range(number):
            write_csv(folder / label / f"sub_{at}.csv", signal(label, length, seed + at))
    return folder


def write_episodes(folder, seed, count):
    kinds = ["still", "slow", "still", "still"]
    for number in range(seed, seed + count):
        values = np.concatenate([signal(kind, 80, 10 * number + at) for at, kind in enumerate(kinds)])
        rows = [f"{row},{kinds[at // 80]}\n" for at, row in enumerate(csv_text(values, header="").splitlines())]
        write(folder / f"{number}.csv", "time_s,x,y,z,label\n" + "".join(rows))
    return folder


def line_of(output, start):
    (line,) = [line for line in output.splitlines() if line.startswith(start)]
    return line


def predictions_of(truth, nearest, rejected=(), group=None):
    """One window of one sample for each letter. The model knows a and b."""
    recording = Recording("r", signal("slow", len(truth)), labels=Runs.of(np.array(list(truth))), group=group)
    windows = cut(assemble([recording], ReadOptions(), known="ab"), 1, 1)
    decisions = [
        Decision(0, None if at in rejected else label, np.eye(2)["ab".index(label)]) for at, label in enumerate(nearest)
    ]
    return ClassPredictions(windows, decisions, 1)


def test_a_window_without_a_label_is_no_right_answer():
    predictions = predictions_of("aaaaaabbbc", "aaaaabbbba", rejected={0, 1, 6}, group="g")
    scores = score(predictions, Card(("a", "b"), ("x",), 1, 1))
    wanted = f1_score(list("aaaaaabbbc"), list("--aaab-bba"), labels=list("abc"), average="macro")
    assert (scores.accuracy, scores.nearest_accuracy, scores.macro_f1) == (0.5, 0.8, pytest.approx(wanted))
    assert (scores.windows, scores.unknown, scores.baseline_accuracy) == (10, 3, 0.6)
    assert scores.confusion == ((3, 1, 0), (0, 2, 0), (1, 0, 0))
    assert vars(scores.classes["a"]) == {"windows": 6, "precision": 0.75, "recall": 0.5, "f1": 0.6}
    assert vars(scores.groups["g"]).items() <= vars(scores).items()
    assert "30.0% rejected as unknown" in scores.line() and "the model has no class 'c'" in scores.line()


def test_two_recordings_of_each_class_are_all_scored(tmp_path):
    said = succeeds("train", write_classes(tmp_path / "data", slow=2, fast=2), "-o", tmp_path / "run", *FAST).stdout
    assert line_of(said, "validation, split by recording in 2 folds").endswith("gives 0.500 and 0.333)")
    scores = tsedge.load_run(tmp_path / "run").record.validation
    assert (scores.coverage, scores.unscored_classes, scores.windows) == (1, (), 4 * 43)


def test_a_class_that_cannot_be_validated_is_named_beside_the_score(tmp_path):
    data, run = write_classes(tmp_path / "data", slow=3, fast=3, still=1), tmp_path / "run"
    trained = succeeds("train", data, "-o", run, "--pattern", BY_GROUP, *FAST)
    assert "training needs 'still', found only in group '0'" in trained.stderr
    for said in (trained.stdout, succeeds("inspect", run).stdout):
        assert line_of(said, "validation").endswith("; not scored: class 'still'; covers 57.1% of the labelled data")
    assert json.loads(succeeds("inspect", run, "--json").stdout)["validation"]["unscored_classes"] == ["still"]
    assert "Not scored: class &#39;still&#39;" in (run / "report.html").read_text()


def test_groups_that_cannot_be_split_are_not_passed_over_in_silence(tmp_path):
    data = write_classes(tmp_path / "data", slow=1, fast=1)
    trained = succeeds("train", data, "-o", tmp_path / "run", "--pattern", BY_GROUP, *FAST)
    assert "does not show how the model does on a new group" in trained.stderr


def test_the_test_line_names_classes_that_one_side_lacks_and_data_without_windows(recordings, tmp_path):
    test, run = write_classes(tmp_path / "test", 50, slow=1, other=1), tmp_path / "run"
    write_classes(test, 50, length=25, fast=4)
    line = line_of(succeeds("train", recordings, "--test", test, "-o", run, *FAST).stdout, "test: ")
    assert line.split("; ")[1:] == [
        "the model has no class 'other', which counts as wrong",
        "not scored: classes 'fast', 'still'",
        "covers 80.0% of the labelled data",
    ]
    assert line == f"test: {succeeds('evaluate', run, test).stdout.splitlines()[0]}"
    scores = json.loads(succeeds("evaluate", run, test, "--json").stdout)
    assert (scores["untrained_classes"], scores["unscored_classes"]) == (["other"], ["fast", "still"])


@pytest.mark.parametrize(
    ("model", "budget", "folds"),
    [("edge-rocket", 10**6, 4), ("edge-rocket", 1, 2), ("s-cnn", 10**6, 2), ("edge-embedder", 10**6, 2)],
)
def test_networks_and_large_data_get_fewer_folds(model, budget, folds, recordings, monkeypatch):
    monkeypatch.setattr(validation, "MOST_FITTED_WINDOWS", budget)
    record = tsedge.train(recordings, pattern=BY_GROUP, window=32, model=model, settings=MODELS[model]).record
    assert (len(record.split.held_out), list(record.validation.groups)) == (folds, ["0", "1", "2", "3"])


@pytest.mark.parametrize("model", ["edge-embedder", "siamese"])
def test_training_evaluate_and_predict_count_rejections_alike(model, recordings, tmp_path):
    test, folder = write_classes(tmp_path / "test", 50, slow=1, fast=1, still=1), tmp_path / "run"
    write_csv(test / "slow/odd.csv", signal("other", 200) * [2, 1, 1])
    record = tsedge.train(recordings, folder, test=test, model=model, window=32, settings=MODELS[model]).record
    predicted = json_lines(succeeds("predict", folder, test).stdout)
    assert record.test.unknown == sum(one["label"] is None for one in predicted) > 0
    assert record.test.accuracy == np.mean([one["label"] == one["recording"].split("/")[0] for one in predicted])
    assert tsedge.evaluate(folder, test) == replace(
        record.test, calibration_error=pytest.approx(record.test.calibration_error, abs=1e-5)
    )
    assert record.validation.unknown > 0 and record.validation.accuracy < record.validation.nearest_accuracy
    assert "<i>no label</i>" in (folder / "report.html").read_text()


def test_events_are_tuned_on_decisions_with_their_rejections(tmp_path, monkeypatch):
    tuned_on, tune = [], event_scores.tune
    monkeypatch.setattr(
        event_scores, "tune", lambda held_out, usual: tuned_on.append(held_out) or tune(held_out, usual)
    )
    run = tsedge.train(write_episodes(tmp_path, 0, 3), model="siamese", window=32, folds=3, settings=MODELS["siamese"])
    assert sum(one.label is None for one in tuned_on[0].decisions) == run.record.validation.unknown > 0


@pytest.mark.parametrize(("folds", "recordings_tuned_on"), [(None, 1), (3, 3)])
def test_events_are_tuned_on_one_fold_unless_folds_are_given(folds, recordings_tuned_on, tmp_path, monkeypatch):
    tuned_on = []
    monkeypatch.setattr(event_scores, "tune", lambda held_out, usual: tuned_on.append(held_out.windows) or usual)
    run = tsedge.train(write_episodes(tmp_path, 0, 3), window=32, folds=folds, settings=MODELS["edge-rocket"])
    (windows,) = tuned_on
    assert len(set(windows.corpus.recording_at(windows.starts))) == recordings_tuned_on
    assert run.record.validation.events.events == 3


def test_events_without_a_label_are_neither_found_nor_false(monkeypatch):
    class Reporting(EventDetector):
        def push(self, decisions):
            start, *rest = super().push(decisions)
            return [Event("start", None, 1, None, 1, 1.0), start, Event("end", None, 9, None, 9, 1.0), *rest]

    predictions = predictions_of("aabbaaaaaaaabbaa", "aabbaaabaaaabbaa", rejected={12, 13})
    plain = event_scores.score_events(predictions, EventSettings(background="a"))
    assert (plain.events, plain.found, plain.false_alarms) == (2, 1, 1)
    monkeypatch.setattr(event_scores, "EventDetector", Reporting)
    assert event_scores.score_events(predictions, EventSettings(background="a")) == plain


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_the_model_is_the_same_with_and_without_test_data(model, continuous, tmp_path):
    if continuous:
        data, test = write_episodes(tmp_path / "data", 0, 2), write_episodes(tmp_path / "test", 5, 1)
    else:
        data, test = write_classes(tmp_path / "data", slow=2, fast=2), write_classes(tmp_path / "test", 9, other=1)
    options = {"model": model, "window": 32, "settings": MODELS[model]}
    assert tsedge.train(data, test=test, **options).card == tsedge.train(data, **options).card


@pytest.mark.parametrize("model", MODELS)
def test_the_estimator_fits_the_model_that_train_does(model):
    x, y = testing.example_data()
    fitted = tsedge.TsedgeClassifier(model, settings=MODELS[model]).fit(x, y)
    assert fitted.run_.card == tsedge.train((x, y), test=(2 * x, y), model=model, settings=MODELS[model]).card


def test_scores_of_format_1_say_that_they_pass_over_rejection():
    stored = ROOT / "tests/stored/format-1"
    assert "count as their nearest class" in line_of(succeeds("inspect", stored / "embedder").stdout, "validation")
    assert ";" not in line_of(succeeds("inspect", stored / "rocket").stdout, "validation")
    assert tsedge.load_run(stored / "embedder").record.validation.coverage is None


def test_test_groups_have_no_say_in_the_rate_the_window_or_the_classes(tmp_path):
    options = {"pattern": BY_GROUP, "settings": MODELS["edge-rocket"]}
    alone = tsedge.train(write_classes(tmp_path, length=300, slow=2, fast=2), **options)
    for label in ("slow", "other"):
        write_csv(tmp_path / label / "sub_9.csv", signal(label, 4000, 9, rate=100), rate=100)
    tested = tsedge.train(tmp_path, test_groups=["9"], **options)
    assert tested.card == alone.card
    assert tested.record.test.untrained_classes == ("other",)
