"""--rename, for every source of labels."""

import numpy as np
import pytest
from helpers import fails, signal, succeeds, write, write_csv
from pasting import suggested
from small_data import classes, files, load, samples_by_class, with_column

import tsedge
from tsedge import TsedgeError

MERGE = ("F*=fall", "D?=daily")


@pytest.fixture
def folders(tmp_path):
    return files(tmp_path / "data", "F1/a.csv", "F2/a.csv", "F3/a.csv", "D1/a.csv")


def counts(data, **options):
    return samples_by_class(load(data, **options)[0].corpus)


def test_labels_from_any_source_are_merged(folders, tmp_path):
    assert counts(folders, rename=MERGE) == {"daily": 80, "fall": 240}
    assert counts(folders, rename=MERGE, pattern="{label}/*") == {"daily": 80, "fall": 240}

    column = with_column(tmp_path / "one.csv", "label", np.repeat(["F1", "F2", "D1", ""], 40))
    assert counts(column, rename=("F*=fall",)) == {"D1": 40, "fall": 80}
    assert counts(column, rename=("*=any",)) == {"any": 120}

    table = write(tmp_path / "table.csv", "start_sample,end_sample,label\n0,20,F1\n40,60,F2\n")
    options = {"intervals": str(table), "background": "rest"}
    assert counts(folders / "F1/a.csv", rename=("*=fall",), **options) == {"fall": 40, "rest": 40}

    cases = np.stack([signal("slow", 16, seed).T for seed in range(4)])
    assert counts((cases, np.array([1.0, 2.0, 3.0, 3.0])), rename=("[12]=low", "3=high")) == {"high": 32, "low": 32}


def test_a_rename_settles_that_numbered_names_are_classes(tmp_path):
    files(tmp_path, "F1.csv", "F2.csv", "D1.csv", "D2.csv")
    assert counts(tmp_path, rename=MERGE) == {"daily": 160, "fall": 160}


def test_each_label_is_renamed_once(folders):
    assert counts(folders, rename=("F*=D1", "D1=F1")) == {"D1": 240, "F1": 80}


def test_a_label_may_hold_the_signs_of_a_rename(tmp_path):
    files(tmp_path, "load=0/a.csv", "bolt[m4]/a.csv")
    assert classes(tmp_path, "--rename", "load=0=idle", "--rename", "bolt[m4]=bolt") == ["bolt", "idle"]


def test_ignored_labels_have_their_new_names_or_are_spared(folders):
    assert counts(folders, rename=MERGE, ignore_labels=("F3",)) == {"daily": 80, "fall": 160}
    assert counts(folders, rename=("F[12]=fall",), ignore_labels=("fall",)) == {"D1": 80, "F3": 80}


@pytest.mark.parametrize(
    ("option", "wanted"), [("--background", ["F1", "F2", "F3", "a b"]), ("--ignore-label", ["F1", "F2", "F3"])]
)
def test_an_old_name_in_another_option(option, wanted, folders):
    message = fails("inspect", folders, "--rename", "D1=a b", option, "D1")
    assert classes(folders, "--rename", "D1=a b", *suggested(message, option)[-1]) == wanted


@pytest.mark.parametrize(
    ("renames", "message"),
    [
        (("f*=fall",), r"--rename 'f\*=fall' renames no label of this data, which has 'D1', 'F1'"),
        (("F*=fall", "*1=first"), r"'F1' fits both --rename 'F\*=fall' and --rename '\*1=first'"),
        (("fall",), "takes OLD=NEW"),
        (("F1=",), "takes OLD=NEW"),
    ],
)
def test_renames_that_stop(renames, message, folders):
    with pytest.raises(TsedgeError, match=message):
        load(folders, rename=renames)


def test_two_spellings_are_merged_as_suggested(tmp_path):
    path = with_column(tmp_path / "one.csv", "label", np.repeat(["walk", "Walk", "sit"], 40))
    assert classes(path, *suggested(fails("inspect", path), "--rename")[0]) == ["sit", "walk"]


def test_a_run_and_its_export_remember_the_renames(tmp_path, caplog):
    for seed, (name, kind) in enumerate({"F1": "fast", "F2": "fast", "D1": "slow", "D2": "slow"}.items()):
        write_csv(tmp_path / "data" / name / "a.csv", signal(kind, 200, seed))
    run = tmp_path / "run"
    rename = {"F*": "fall", "D*": "daily"}
    tsedge.train(tmp_path / "data", output=run, rename=rename, window=32, settings={"kernels": 24})
    succeeds("export", run)

    write_csv(tmp_path / "later/monday/F9/a.csv", signal("fast", 100, 7))
    write_csv(tmp_path / "later/monday/fall/a.csv", signal("fast", 100, 8))
    for model in (run, run / "model.stream.onnx"):
        assert tsedge.evaluate(model, tmp_path / "later").accuracy == 1
    assert "renames no label" not in caplog.text

    write_csv(tmp_path / "days/Day1/F9/a.csv", signal("fast", 100, 7))
    pattern = suggested(fails("evaluate", run, tmp_path / "days"), "--pattern")[0]
    assert tsedge.evaluate(run, tmp_path / "days", pattern=pattern[1]).accuracy == 1

    write_csv(tmp_path / "other/Sturz/a.csv", signal("fast", 100, 9))
    assert tsedge.evaluate(run, tmp_path / "other", rename="Sturz=fall").accuracy == 1
