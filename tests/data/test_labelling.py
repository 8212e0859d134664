"""Labels from columns and arrays, and where those compete with the paths."""

import shutil

import loading
import numpy as np
import pytest
from helpers import fails, signal, write, write_csv
from loading import for_training
from pasting import inspected, suggested
from small_data import (
    LABELS,
    classes,
    files,
    labelled_text,
    load,
    samples_by_class,
    summary,
    with_column,
    with_columns,
)

import tsedge
from tsedge import TsedgeError
from tsedge.data.needs import ModelNeeds
from tsedge.data.stages import load_for_scoring
from tsedge.read_options import Inputs, ReadOptions


def test_labels_from_a_column_stay_as_typed(tmp_path, caplog):
    names = ["Maintenance", "NA", "007", "0", "1,5"]
    write(tmp_path / "a.csv", labelled_text([f'"{name}"' for name in np.repeat(names, 20)]) + "2.000,1,2,3,Maint")
    write_csv(tmp_path / "b.csv", signal("slow", 30))
    assert summary(tmp_path, label="State", ignore_labels=("0",)).windows == dict.fromkeys(
        ["1,5", "007", "Maintenance", "NA"], 2
    )
    assert "b.csv: no labels" in caplog.text
    assert "cut short" in caplog.text
    with pytest.raises(TsedgeError, match="no label column 'stat'"):
        summary(tmp_path / "b.csv", label="stat")


def test_a_file_without_the_label_column_of_the_others(tmp_path):
    for seed in range(3):
        with_column(tmp_path / f"{seed}.csv", "label", np.repeat(["a", "b"], 40), seed)
    assert "new.csv has none" in fails("inspect", files(tmp_path, "new.csv"))
    assert inspected(tmp_path, "--label", "label")["recordings"] == 3


def test_a_setpoint_named_target_does_not_displace_the_folders(tmp_path):
    for seed, label in enumerate(["good", "worn"]):
        with_column(tmp_path / label / "1.csv", "target", np.repeat([200, 250], 40), seed)
    message = fails("inspect", tmp_path)
    assert classes(tmp_path, *suggested(message, "--pattern")[0]) == ["good", "worn"]
    assert classes(tmp_path, *suggested(message, "--label")[0]) == ["200", "250"]


@pytest.mark.parametrize(
    ("names", "column", "values", "by_path"),
    [
        ("monday tuesday", "state", ["run", "walk"], "monday tuesday"),
        ("pump/1 pump/2 valve/1", "anomaly", ["0", "1"], "pump valve"),
    ],
)
def test_a_column_of_labels_is_not_passed_over_for_the_paths(names, column, values, by_path, tmp_path):
    for seed, name in enumerate(names.split()):
        with_column(tmp_path / f"{name}.csv", column, np.repeat(values, 40), seed)
    message = fails("inspect", tmp_path)
    assert classes(tmp_path, *suggested(message, "--label")[0]) == values
    assert classes(tmp_path, *suggested(message, "--pattern")[0]) == by_path.split()


def test_one_file_with_a_label_column_does_not_displace_the_folders(recordings, tmp_path):
    folder = shutil.copytree(recordings, tmp_path / "data")
    with_columns(folder / "predictions.csv", label=LABELS)
    with pytest.raises(TsedgeError, match=r"predictions\.csv has labels of its own"):
        load(folder)


def test_a_pattern_for_groups_leaves_the_label_column_alone(tmp_path):
    for seed in range(2):
        with_columns(tmp_path / f"sub_{seed}.csv", seed, label=LABELS)
    assert load(tmp_path, pattern="sub_{group}.csv")[0].corpus.labels == ("a", "b")


def test_labels_that_differ_in_case(tmp_path):
    for twin in ("Walk", "walk.", "\uff57alk"):
        assert "almost alike" in fails("inspect", with_column(tmp_path / "a.csv", "label", [twin, "walk"] * 9))
    assert classes(with_column(tmp_path / "b.csv", "label", np.repeat(["A", "a"], 40))) == ["A", "a"]
    path = with_column(tmp_path / "c.csv", "label", np.repeat(["WALK", "run"], 40))
    corpus = load_for_scoring(
        path, ReadOptions(), ModelNeeds(Inputs(tuple("xyz")), ("run", "walk"), 16, whole_series=False)
    )
    assert samples_by_class(corpus) == {"run": 40, "walk": 40}


def test_a_last_line_with_a_label_of_its_own_is_whole(tmp_path):
    path = with_column(tmp_path / "a.csv", "label", ["walk"] * 40 + ["run"])
    (recording,) = loading.read(write(path, path.read_text().rstrip()), ReadOptions())
    assert recording.labels.names == ("walk", "run")


@pytest.mark.parametrize("y", [20 + np.arange(60) % 4 / 2, 1000 + 7 * np.arange(60)], ids=["halves", "all different"])
def test_measurements_are_no_classes(y, tmp_path, random):
    x = random.normal(size=(60, 1, 16))
    np.savez(tmp_path / "series.npz", X=x, y=y)
    np.savez(tmp_path / "long.npz", samples=x[:, 0], labels=y)
    write(tmp_path / "A_TRAIN.tsv", "".join("\t".join(map(str, row)) + "\n" for row in np.c_[y, x[:, 0]]))
    with_column(tmp_path / "a.csv", "target", y.repeat(20))
    for data in [(x, y), (x, list(y)), (x, y.astype(object)), *tmp_path.iterdir()]:
        with pytest.raises(TsedgeError, match="measurements and not classes"):
            for_training(data, ReadOptions())


def test_the_estimator_refuses_measurements(random):
    with pytest.raises(ValueError, match="continuous"):
        tsedge.TsedgeClassifier().fit(random.normal(size=(60, 1, 16)), 20 + np.arange(60) % 4 / 2)


def test_numbers_that_are_classes(tmp_path, random):
    x = random.normal(size=(60, 1, 16))
    for y, count in [(np.tile([1.0, 2.0], 30), 2), (np.tile(["0.5", "1.5"], 30), 2), (np.arange(60), 60)]:
        assert len(for_training((x, y), ReadOptions()).corpus.labels) == count
    assert classes(with_column(tmp_path / "a.csv", "label", np.repeat([1.0, 2.0], 40))) == ["1.0", "2.0"]
