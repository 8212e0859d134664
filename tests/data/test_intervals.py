"""Labels from a table of intervals."""

import json

import loading
import numpy as np
import pytest
from helpers import csv_text, fails, signal, succeeds, write, write_csv
from loading import for_training
from pasting import suggested
from small_data import (
    classes,
    files,
    load,
    plain_files,
    samples_by_class,
    summary,
    table,
)

import tsedge
from tsedge import TsedgeError
from tsedge.read_options import ReadOptions


def test_labels_from_intervals(tmp_path):
    write_csv(tmp_path / "day1.csv", signal("slow", 100))
    table = write(tmp_path / "labels.csv", "File;Start;End;Label\nday1;0,2;0,6;a\nday1.csv;1;2;b\n")
    assert summary(tmp_path, intervals=str(table)).windows == {"a": 2, "b": 5}
    assert summary(tmp_path, intervals=str(table), background="rest").windows == {"a": 2, "b": 5, "rest": 3}
    for row, message in {
        "day1,200,600,a": "holds no sample",
        "day2,0,1,a": "names none of the data files",
        "day1,0,1,a\nday1,0.5,2,b": "overlaps",
    }.items():
        with pytest.raises(TsedgeError, match=message):
            summary(tmp_path, intervals=str(write(table, f"file,start,end,label\n{row}\n")))


def test_one_table_of_intervals_serves_training_and_test(tmp_path):
    for seed, part in enumerate(["train", "test"]):
        write_csv(tmp_path / part / f"day{seed}.csv", signal("slow", 100, seed))
    rows = "".join(f"day{day},{at},{at + 1},{'ab'[at]},{7 + at},99\n" for day in range(2) for at in range(2))
    table = write(tmp_path / "labels.csv", "file,start_s,end_s,label,event_id,total\n" + rows)
    dataset, test = load(tmp_path, intervals=str(table))
    for corpus in (dataset.corpus, test):
        assert (corpus.labels, corpus.run_starts.tolist()) == (("a", "b"), [0, 50])


def test_intervals_may_name_a_file_that_starts_with_a_hash(tmp_path):
    data = plain_files(tmp_path / "data", "#1.csv", "b.csv")
    rows = ["#1.csv,0,400,fall", "#b.csv,0,200,fall", "b.csv,0,400,walk"]
    intervals = write(tmp_path / "intervals.csv", table("file,start_sample,end_sample,label", rows))
    found = loading.read(data, ReadOptions(intervals=str(intervals), background="none"))
    assert {one.name: one.labels.names[0] for one in found} == {"#1.csv": "fall", "b.csv": "walk"}


@pytest.fixture
def falls(tmp_path):
    """Two falls of 2 s among 30 s, and test data without any."""
    files(tmp_path / "data", "f1.csv", "f2.csv", "quiet.csv", length=500)
    write_csv(tmp_path / "later/quiet2.csv", signal("slow", 500, 9))
    return write(tmp_path / "falls.csv", "file,start,end,label\nf1,2,4,fall\nf2.csv,5,7,fall\n")


def test_a_file_without_intervals_is_background(falls, tmp_path):
    dataset, test = load(tmp_path / "data", test=tmp_path / "later", intervals=str(falls), background="none")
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


@pytest.mark.parametrize("spelt", ["F2_accel", "f2_accel.txt", "F2"])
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
