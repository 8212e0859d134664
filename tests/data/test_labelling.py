"""No class or recording is made up or left out by a guess about labels."""

import json

import numpy as np
import pytest
from helpers import csv_text, fails, signal, succeeds, write, write_csv
from pasting import inspected, suggested

import tsedge
from tsedge import TsedgeError
from tsedge.data import loading
from tsedge.data.dataset import for_model, for_training
from tsedge.read_options import Inputs, ReadOptions
from tsedge.runs.config import Config
from tsedge.training.api import load_data


def files(root, *names, length=80):
    for seed, name in enumerate(names):
        write_csv(root / name, signal("slow", length, seed))
    return root


def with_column(path, name, column, seed=0):
    lines = csv_text(signal("slow", len(column), seed), header="").splitlines()
    return write(path, f"time_s,x,y,z,{name}\n" + "".join(f"{a},{b}\n" for a, b in zip(lines, column, strict=True)))


def classes(*arguments):
    return list(inspected(*arguments)["windows"])


def samples_by_class(corpus):
    lengths = np.diff(corpus.run_starts, append=len(corpus.samples))
    return {name: int(lengths[corpus.run_targets == at].sum()) for at, name in enumerate(corpus.labels)}


@pytest.mark.parametrize(
    "form", ["{sensor}/{label}.csv", "{label}/{sensor}/1.csv", "{label}/monday_{sensor}.csv", "{label}/a/{sensor}.csv"]
)
def test_sensors_are_neither_classes_nor_recordings(form, tmp_path):
    files(tmp_path, *(form.format(sensor=one, label=label) for one in ("accel", "gyro") for label in ("run", "walk")))
    message = fails("inspect", tmp_path)
    found = inspected(tmp_path, *suggested(message, "--pattern")[0])
    assert (list(found["windows"]), found["recordings"]) == (["run", "walk"], 2)


def test_classes_may_be_named_as_sensors_are(tmp_path):
    files(tmp_path, "ecg/1.csv", "emg/1.csv")
    assert classes(tmp_path, *suggested(fails("inspect", tmp_path), "--pattern")[1]) == ["ecg", "emg"]
    assert classes(files(tmp_path / "ids", "a.acc9883.csv", "a.59eda.csv", "b.1.csv")) == ["a", "b"]


def test_folders_that_were_recorded_together_are_no_classes(tmp_path):
    for seed, side in enumerate(["left", "right"]):
        for label, length in {"run": 90, "walk": 137}.items():
            write_csv(tmp_path / side / f"{label}.csv", signal("slow", length, seed))
    one_side, as_classes = suggested(fails("inspect", tmp_path), "--pattern")
    assert (classes(tmp_path, *one_side), classes(tmp_path, *as_classes)) == (["run", "walk"], ["left", "right"])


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


def test_held_out_folders_are_no_classes(tmp_path):
    files(tmp_path, "train/a/1.csv", "train/b/1.csv", "val/a/2.csv", "val/b/2.csv")
    dataset, test = load_data(Config().updated({"data": tmp_path, "window": 16}))
    assert (dataset.corpus.labels, [one.name for one in test.origins]) == (("a", "b"), ["a/2.csv", "b/2.csv"])
    assert "--test" in fails("inspect", files(tmp_path / "train", "test/a/3.csv"))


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


def test_a_recording_that_nearly_fits_the_pattern(tmp_path):
    files(tmp_path, "run_1/sub_1.csv", "walk_1/sub_1.csv", "walk_1/calibration.csv")
    pattern = ["--pattern", "{label}_{trial}/sub_{group}.csv"]
    assert "calibration.csv: does not fit" in succeeds("inspect", tmp_path, *pattern).stderr
    assert "jump/sub1.csv is a recording like the others" in fails(
        "inspect", files(tmp_path, "jump/sub1.csv"), *pattern
    )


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


def test_a_switch_is_a_channel_unless_it_may_be_an_annotation(tmp_path):
    door = np.tile([0, 1], 3).repeat(100)
    for seed, name in enumerate(["run/1", "run/2", "walk/1", "walk/2"]):
        with_column(tmp_path / f"{name}.csv", "door", door, seed)
    assert inspected(tmp_path)["channels"] == ["x", "y", "z", "door"]
    for seed, name in enumerate(["walk/1", "walk/2"]):
        with_column(tmp_path / f"{name}.csv", "door", 0 * door, 7 + seed)
    with_it, without_it = suggested(fails("inspect", tmp_path), "--channels")
    assert inspected(tmp_path, *with_it)["channels"] == ["x", "y", "z", "door"]
    assert inspected(tmp_path, *without_it)["channels"] == ["x", "y", "z"]


def test_labels_that_differ_in_case(tmp_path):
    for twin in ("Walk", "walk.", "\uff57alk"):
        assert "almost alike" in fails("inspect", with_column(tmp_path / "a.csv", "label", [twin, "walk"] * 9))
    assert classes(with_column(tmp_path / "b.csv", "label", np.repeat(["A", "a"], 40))) == ["A", "a"]
    path = with_column(tmp_path / "c.csv", "label", np.repeat(["WALK", "run"], 40))
    corpus = for_model(path, ReadOptions(), Inputs(tuple("xyz")), ["run", "walk"], 16, False)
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


@pytest.fixture
def falls(tmp_path):
    """Two falls of 2 s among 30 s, and test data without any."""
    files(tmp_path / "data", "f1.csv", "f2.csv", "quiet.csv", length=500)
    write_csv(tmp_path / "later/quiet2.csv", signal("slow", 500, 9))
    return write(tmp_path / "falls.csv", "file,start,end,label\nf1,2,4,fall\nf2.csv,5,7,fall\n")


def test_a_file_without_intervals_is_background(falls, tmp_path):
    options = {"data": tmp_path / "data", "test": tmp_path / "later", "intervals": falls, "background": "none"}
    dataset, test = load_data(Config().updated(options | {"window": 16}))
    assert samples_by_class(dataset.corpus) == {"fall": 200, "none": 1300}
    assert samples_by_class(test) == {"fall": 0, "none": 500}
    succeeds("train", tmp_path / "data", "--intervals", falls, "--background", "none", "-o", tmp_path / "run")
    all_three, quiet = (
        tsedge.evaluate(tmp_path / "run", tmp_path / one, intervals=str(falls)) for one in ("data", "later")
    )
    assert all_three.windows == 3 * quiet.windows


def test_files_without_intervals_do_not_vanish(falls, tmp_path):
    write(falls, falls.read_text() + "f1,6,8,trip\n")
    message = fails("inspect", tmp_path / "data", "--intervals", falls)
    assert "no interval for" in message and "quiet.csv" in message
    as_background = ["--intervals", falls, *suggested(message, "--background")[0]]
    assert classes(tmp_path / "data", *as_background) == ["fall", "none", "trip"]
    assert classes(tmp_path / "data", *as_background, *suggested(message, "--ignore-label")[0]) == ["fall", "trip"]


@pytest.mark.parametrize("spelt", ["F2_accel", "f2_accel.txt", "f2"])
def test_a_misspelt_file_does_not_become_background(spelt, falls, tmp_path):
    (tmp_path / "data/f2.csv").rename(tmp_path / "data/f2_accel.csv")
    write(falls, falls.read_text().replace("f2.csv", spelt))
    assert "is close to" in fails("inspect", tmp_path / "data", "--intervals", falls, "--background", "none")


def two_halves(tmp_path, header, bounds, time):
    """A recording of 24 s at 50 Hz, and a table for it."""
    lines = csv_text(np.r_[signal("slow", 600), signal("fast", 600)], rate=0, header="").splitlines()
    name, step = time or ("", 0)
    rows = [f"{at * step:g},{line}" if time else line for at, line in enumerate(lines)]
    middle = bounds / 2
    table = write(tmp_path / "table.csv", f"{header},label\n0,{middle:g},slow\n{middle:g},{bounds:g},fast\n")
    return write(tmp_path / "rec.csv", f"{name},x,y,z\n".lstrip(",") + "\n".join(rows) + "\n"), table


def test_evaluate_reads_intervals_at_the_rate_of_training(tmp_path):
    path, table = two_halves(tmp_path, "start,end", 24, None)
    succeeds("train", path, "--intervals", table, "--rate", 50, "--window", 32, "-o", tmp_path / "run")
    scores = [
        json.loads(succeeds("evaluate", tmp_path / "run", path, "--intervals", table, "--json", *rate).stdout)
        for rate in ([], ["--rate", 50])
    ]
    assert scores[0] == scores[1] and scores[0]["accuracy"] > 0.98


@pytest.mark.parametrize(
    ("bounds", "unit", "time", "rate"),
    [
        (24, "s", ("time_ms", 20), None),
        (24, "s", ("time", 20), None),
        (24, "s", ("time_us", 20_000), None),
        (24_000, "ms", ("time", 0.02), None),
        (1200, "sample", ("time_ms", 20), None),
        (1200, "sample", ("time_s", 0.02), None),
        (1200, "sample", None, 50),
        (24_000, "ms", None, 50),
    ],
)
def test_intervals_in_another_unit_stop_until_the_header_states_it(bounds, unit, time, rate, tmp_path):
    path, table = two_halves(tmp_path, "start,end", bounds, time)
    reading = ReadOptions(intervals=str(table), background="rest", rate=rate)
    with pytest.raises(TsedgeError, match=f"start_{unit} and end_{unit}"):
        for_training(path, reading)
    two_halves(tmp_path, f"start_{unit},end_{unit}", bounds, time)
    assert samples_by_class(for_training(path, reading).corpus) == {"fast": 600, "slow": 600}


@pytest.mark.parametrize("header", ["start,end", "start_s,end_s"])
def test_seconds_are_not_read_as_samples(header, tmp_path):
    path, table = two_halves(tmp_path, header, 24, None)
    assert "--rate" in fails("inspect", path, "--intervals", table)


@pytest.mark.parametrize(("bounds", "time"), [(1200, None), (24, ("t", 0.02)), (24_000, ("time", 20))])
def test_intervals_in_the_unit_of_the_recording_need_no_more(bounds, time, tmp_path):
    path, table = two_halves(tmp_path, "start,end", bounds, time)
    assert samples_by_class(for_training(path, ReadOptions(intervals=str(table))).corpus) == {"fast": 600, "slow": 600}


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


def test_an_array_that_may_hold_series_or_samples(tmp_path, random):
    path, noise = tmp_path / "a.npz", random.normal(size=(2000, 16))
    for x, whole in [(noise[:400], True), (noise.cumsum(axis=0), False), (noise[:, :3], False)]:
        np.savez(path, X=x, y=np.repeat([0, 1], len(x) // 2))
        assert inspected(path)["whole_series"] == whole
    for x in (noise, noise.cumsum(axis=0)[:400]):
        np.savez(path, X=x, y=np.repeat([0, 1], len(x) // 2))
        assert "may be series or samples" in fails("inspect", path)
