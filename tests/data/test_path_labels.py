"""No class or recording is made up or left out by a guess about paths."""

import pytest
from helpers import fails, signal, write, write_csv
from pasting import inspected, suggested
from small_data import classes, files, plain_files, summary

from tsedge import TsedgeError


@pytest.mark.parametrize(
    ("names", "reading", "groups"),
    [
        (["gehen/1.csv", "gehen/2.csv", "Čekání 待/1.csv"], {}, ()),
        (["gehen.a1.csv", "gehen.b2.csv", "Čekání 待.c3.csv"], {}, ()),
        (
            ["gehen_1/sub_7.csv", "gehen_2/sub_10.csv", "Čekání 待_3/sub_7.csv"],
            {"pattern": "{label}_{trial}/sub_{group}.csv"},
            ("7", "10"),
        ),
    ],
)
def test_labels_from_paths(names, reading, groups, tmp_path):
    for seed, name in enumerate(names):
        write_csv(tmp_path / name, signal("slow", 30, seed))
    for clutter in ("README.txt", "LICENSE", "gehen/._1.csv", "notes.txt"):
        write(tmp_path / clutter, "Nothing but words.\n")
    found = summary(tmp_path, **reading)
    assert (found.windows, found.groups, found.rate) == ({"gehen": 6, "Čekání 待": 3}, groups, 50)


def test_one_file_per_class_and_numbered_files(tmp_path):
    for name in ("run", "walk_1"):
        write_csv(tmp_path / f"{name}.csv", signal("slow", 30))
    assert summary(tmp_path).windows == {"run": 3, "walk_1": 3}
    write_csv(tmp_path / "walk_2.csv", signal("slow", 30))
    with pytest.raises(TsedgeError, match=r"--pattern '\{label\}_\{n\}.csv'"):
        summary(tmp_path)


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["0.5kg.csv", "1.0kg.csv", "1.5kg.csv"], {"0.5kg", "1.0kg", "1.5kg"}),
        (["1.1.csv", "1.2.csv", "2.1.csv", "2.2.csv"], {"1", "2"}),
        (["walk.3f2a.csv", "run.77b0.csv"], {"walk", "run"}),
        (["class1/ann.csv", "class1/bob.csv", "class2/ann.csv", "class2/bob.csv"], {"class1", "class2"}),
    ],
)
def test_classes_from_paths(tmp_path, names, classes):
    assert set(inspected(plain_files(tmp_path, *names))["windows"]) == classes


@pytest.mark.parametrize(
    "names",
    [
        ["walk1.csv", "walk12.csv", "run1.csv", "run25.csv"],
        [f"{label}_2024030{day}_101500.csv" for label in ("walk", "run") for day in (1, 4)],
        [f"{label}-2024-03-0{day}_10-15-00/imu.csv" for label in ("walk", "run") for day in (1, 4)],
    ],
)
def test_numbered_or_dated_recordings_stop_and_the_suggestion_works(tmp_path, names):
    pattern = suggested(fails("inspect", plain_files(tmp_path, *names)), "--pattern")[0]
    assert set(inspected(tmp_path, *pattern)["windows"]) == {"walk", "run"}


@pytest.mark.parametrize(
    ("names", "likely", "other"),
    [
        ("s1/run s1/walk s2/run s2/walk", "run walk", "s1 s2"),
        ("01/run_1 01/walk_1 02/run_1 02/walk_2", "run walk", "01 02"),
        ("run_1/a run_2/a walk_1/a walk_2/a", "run walk", "run_1 run_2 walk_1 walk_2"),
    ],
)
def test_folders_that_may_be_subjects_or_trials(names, likely, other, tmp_path):
    first, second = suggested(fails("inspect", files(tmp_path, *(f"{one}.csv" for one in names.split()))), "--pattern")
    assert (classes(tmp_path, *first), classes(tmp_path, *second)) == (likely.split(), other.split())


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("0/a1 0/a2 1/a1", "0 1"),
        ("IR_007/a IR_014/a OR_007/a OR_014/a", "IR_007 IR_014 OR_007 OR_014"),
        ("0.5/a 1.5/a", "0.5 1.5"),
        ("run/ann run/bob walk/ann walk/bob", "run walk"),
        ("bus/a train/a", "bus train"),
        ("class1 class2", "class1 class2"),
        ("notice.1 notice.2 copying.1", "copying notice"),
        ("session1 session2", "no_label"),
        ("2024-03-01 2024-03-02", "no_label"),
    ],
)
def test_paths_that_need_no_option(names, wanted, tmp_path):
    write(tmp_path / "LICENSE.txt", "Copyright 2024 by someone who gives this away.\n1, 2\n")
    found = classes(files(tmp_path, *(f"{one}.csv" for one in names.split())))
    assert [name.replace(" ", "_") for name in found] == wanted.split()


def test_a_recording_beside_the_class_folders(tmp_path):
    message = fails("inspect", files(tmp_path, "run/1.csv", "walk/1.csv", "idle.csv"))
    assert "idle.csv lies beside" in message
    assert classes(tmp_path, *suggested(message, "--pattern")[0]) == ["run", "walk"]


@pytest.mark.parametrize(("name", "text"), [("1.xlsx", "PK"), ("1.txt", ""), ("1.txt", "T21.5C H40.1%\n" * 50)])
def test_a_class_whose_files_cannot_be_read_does_not_vanish(name, text, tmp_path):
    write(files(tmp_path, "run/1.csv", "walk/1.csv") / "docs/notes.txt", "Nothing but words.\n")
    assert classes(tmp_path) == ["run", "walk"]
    write(tmp_path / "jump" / name, text)
    assert f"jump/{name}" in fails("inspect", tmp_path)
