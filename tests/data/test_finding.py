"""Which files are data, and which part of it they are."""

import loading
import pytest
from helpers import fails, signal, succeeds, write, write_csv
from pasting import inspected
from small_data import LABELS, files, load, names, plain_files, with_columns

from tsedge import TsedgeError
from tsedge.data.find.parts import OfficialParts, official_parts
from tsedge.read_options import ReadOptions


def test_a_test_folder_is_never_trained_on(tmp_path, caplog):
    for seed, part in enumerate(["train", "val", "test"]):
        with_columns(tmp_path / part / f"{part}ing.csv", seed, label=LABELS)
    dataset, test = load(tmp_path)
    assert (names(dataset.corpus), names(test)) == (["training.csv"], ["testing.csv"])
    assert "left out val" in caplog.text
    write(tmp_path / "walk_train.csv", "")
    with pytest.raises(TsedgeError, match="several training or test parts"):
        load(tmp_path)


def test_held_out_folders_are_no_classes(tmp_path):
    files(tmp_path, "train/a/1.csv", "train/b/1.csv", "val/a/2.csv", "val/b/2.csv")
    dataset, test = load(tmp_path)
    assert (dataset.corpus.labels, [one.name for one in test.origins]) == (("a", "b"), ["a/2.csv", "b/2.csv"])
    assert "--test" in fails("inspect", files(tmp_path / "train", "test/a/3.csv"))


@pytest.mark.parametrize(
    "files", [["run.json"], [".tsedge/new/a", "labels.csv"], ["run.json", "a.safetensors", "b.csv"]]
)
def test_a_run_folder_is_never_data(tmp_path, caplog, files):
    plain_files(tmp_path, "train/walk/1.csv", "train/sit/1.csv", "test/walk/1.csv")
    for name in files:
        for run in ("run", "runs/first", "train/out"):
            write(tmp_path / run / name, "index,label\n1,walk\n")
    assert official_parts(tmp_path) == OfficialParts(tmp_path / "train", tmp_path / "test")
    assert {one.name for one in loading.read(tmp_path / "train", ReadOptions())} == {"walk/1.csv", "sit/1.csv"}
    assert "left out" not in caplog.text


def test_a_class_folder_with_a_run_json_of_its_logger_is_data(tmp_path):
    write(plain_files(tmp_path, "walk/1.csv", "sit/1.csv") / "walk" / "run.json", "{}")
    assert set(inspected(tmp_path)["windows"]) == {"walk", "sit"}


def test_a_class_may_be_named_as_a_phones_folder_of_metadata(tmp_path):
    for label, name in {"slow": "meta", "fast": "other"}.items():
        write_csv(tmp_path / name / "monday.csv", signal(label, 40))
    assert load(tmp_path)[0].corpus.labels == ("meta", "other")


def test_a_recording_that_nearly_fits_the_pattern(tmp_path):
    files(tmp_path, "run_1/sub_1.csv", "walk_1/sub_1.csv", "walk_1/calibration.csv")
    pattern = ["--pattern", "{label}_{trial}/sub_{group}.csv"]
    assert "calibration.csv: does not fit" in succeeds("inspect", tmp_path, *pattern).stderr
    assert "jump/sub1.csv is a recording like the others" in fails(
        "inspect", files(tmp_path, "jump/sub1.csv"), *pattern
    )
