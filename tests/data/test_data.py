"""Labels, file formats, windows and splits."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import csv_text, signal, write, write_csv

from tsedge import TsedgeError
from tsedge.data import loading
from tsedge.data.corpus import assemble
from tsedge.data.dataset import for_model, for_training
from tsedge.data.recordings import Recording, Runs, Times
from tsedge.data.split.folds import default_folds, make_folds
from tsedge.data.split.units import find_units
from tsedge.data.summary import summarise
from tsedge.data.windows import cut
from tsedge.read_options import ReadOptions


def summary(path, window=10, **reading):
    return summarise(for_training(path, ReadOptions(**reading), window, stride=window))


def labelled(labels, extra="", header="time_s,x,y,z,state"):
    rows = csv_text(signal("slow", len(labels)), header="").splitlines()
    return (
        header
        + "\n"
        + "".join(
            f"{row},{label}{extra and f',{extra(at)}'}\n"
            for at, (row, label) in enumerate(zip(rows, labels, strict=True))
        )
    )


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


def test_labels_from_a_column_stay_as_typed(tmp_path, caplog):
    names = ["Maintenance", "NA", "007", "0", "1,5"]
    write(tmp_path / "a.csv", labelled([f'"{name}"' for name in np.repeat(names, 20)]) + "2.000,1,2,3,Maint")
    write_csv(tmp_path / "b.csv", signal("slow", 30))
    assert summary(tmp_path, label="State", ignore_labels=("0",)).windows == dict.fromkeys(
        ["1,5", "007", "Maintenance", "NA"], 2
    )
    assert "b.csv: no labels" in caplog.text
    assert "cut short" in caplog.text
    with pytest.raises(TsedgeError, match="no label column 'stat'"):
        summary(tmp_path / "b.csv", label="stat")


@pytest.mark.parametrize("name", ["changepoint", "marker"])
def test_a_second_annotation_is_no_channel_unless_named(name, tmp_path, caplog):
    path = write(
        tmp_path / "a.csv", labelled(["0.0"] * 150 + ["1.0"] * 150, lambda at: int(at == 150), f"t,x,y,z,state,{name}")
    )
    assert summary(path, label="state").channels == ("x", "y", "z")
    assert f"'{name}' is left out" in caplog.text
    assert summary(path, label="state", channels=(name, "2")).channels == (name, "x")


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


def test_parquet_and_npz(tmp_path):
    values, labels = signal("slow", 60), np.repeat(["a", "b"], 30)
    times = np.datetime64("2024-01-01") + np.arange(60) * np.timedelta64(20, "ms")
    columns = {"at": times, "x": values[:, 0], "y": values[:, 1], "label": labels, "who": np.repeat([1, 2, 3], 20)}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    found = summary(tmp_path / "a.parquet", group="who")
    assert (found.channels, found.rate, found.groups, found.windows) == (
        ("x", "y"),
        50,
        ("1", "2", "3"),
        {"a": 3, "b": 3},
    )
    np.savez(tmp_path / "long.npz", samples=values, labels=labels, channels=list("xyz"))
    np.savez(tmp_path / "cases.npz", X=values.reshape(6, 10, 3).swapaxes(1, 2), y=labels[::10], channels=list("xyz"))
    for name in ("long.npz", "cases.npz"):
        np.testing.assert_array_equal(for_training(tmp_path / name, ReadOptions(), 10).corpus.samples, values)
    assert summary(tmp_path / "long.npz", channels=("z", "x")).channels == ("z", "x")
    np.savez(tmp_path / "pickled.npz", X=np.array([{}]))
    with pytest.raises(TsedgeError, match="plain arrays"):
        summary(tmp_path / "pickled.npz")


def test_ts_with_timestamps_holes_and_unequal_lengths(tmp_path):
    header = "% about\n@problemName p\n@timeStamps True\n@classLabel true Maintenance b\n@data\n"
    cases = "(2007-01-01 00:00:00,1),(2007-01-01 00:01:00,?),(2007-01-01 00:02:00,3):Maintenance\n"
    cases += "(0,0),(1,4):b\n(0,1),(1,2),(2,3),(3,4),(4,5):b\n"
    dataset = for_training(write(tmp_path / "a.ts", header + cases), ReadOptions())
    assert dataset.corpus.labels == ("Maintenance", "b")
    assert dataset.windows.values()[:, 0].tolist() == [[1, 1, 3], [0, 2, 4], [1, 3, 5]]
    unlabelled = write(tmp_path / "b.ts", "@classLabel false\n@data\n0,8\n")
    assert for_model(
        unlabelled, ReadOptions(), dataset.corpus.inputs, [], 3, True, labelled=False
    ).samples.T.tolist() == [[0, 4, 8]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ts", "@targetLabel true\n@data\n1,2:0.5\n", "regression target"),
        ("a.ts", "@classLabel false\n@data\n1,2:3,4\n", "has no labels"),
        ("a.ts", "@classLabel true a\n@data\n1,2:a\n1,x:a\n", "line 4: 'x' is not a number"),
        ("a.ts", "@classLabel true a\n@data\n1,2:a\n1,2:3,4:a\n", "line 4: has 2 channels"),
        ("a.ts", "@classLabel true a\n@data\n1,2:c\n", "line 3: .*not among the labels"),
        ("a.ts", "", "empty"),
        ("a.tsv", "1\t2\t3\n2\t4\tx\n", "line 2: 'x' is not a number"),
    ],
)
def test_bad_series_files(name, text, message, tmp_path):
    with pytest.raises(TsedgeError, match=message):
        loading.read(write(tmp_path / name, text), ReadOptions())


def test_ucr_padding_is_dropped(tmp_path):
    first, second = loading.read(
        write(tmp_path / "A_TRAIN.tsv", "Run of 7\n-1\t1\t2\tNaN\n1\t3\t4\t5\n"), ReadOptions()
    )
    assert (first.labels.names, first.values.T.tolist(), second.values.T.tolist()) == (("-1",), [[1, 2]], [[3, 4, 5]])


def test_a_class_without_windows_says_why(tmp_path):
    path = write(tmp_path / "a.csv", labelled(["a"] * 50 + ["blip"] * 3 + ["a"] * 50))
    with pytest.raises(TsedgeError, match="'blip' gets no windows: its longest run has 3 samples"):
        for_training(path, ReadOptions(label="state"), 16).check()
    with pytest.raises(TsedgeError, match="103 samples, fewer than --window 200"):
        for_training(path, ReadOptions(label="state"), 200).check()


def test_durations_and_limits(recordings, tmp_path):
    dataset = for_training(recordings, ReadOptions(), "2s", "100ms")
    assert (dataset.window, dataset.hop, dataset.stride) == (100, 5, 25)
    assert for_training(recordings, ReadOptions(), 64, 1).stride == 16
    for window, message in {"0": "above 0", "1.5": "write 1.5s", 100_000: "limit of 65,536"}.items():
        with pytest.raises(TsedgeError, match=message):
            for_training(recordings, ReadOptions(), window)
    with pytest.raises(TsedgeError, match="1,001 classes are more than the limit"):
        summary(write(tmp_path / "a.csv", labelled(range(1001))), label="state")


def test_recordings_at_different_rates_are_brought_to_one(tmp_path):
    for name, rate in {"a/1": 50, "a/2": 51, "b/1": 200}.items():
        write_csv(tmp_path / f"{name}.csv", signal("slow", 4 * rate, rate=rate), rate=rate)
    found = summary(tmp_path)
    assert (found.resampled, found.rate) == (1, pytest.approx(50.5, abs=0.1))
    assert found.windows == {"a": 40, "b": 20}


def random_corpus(random):
    """Each sample's value is its own number, with a leap wherever no window may pass."""
    recordings, number, grouped = [], 0, random.integers(2)
    for at in range(random.integers(1, 7)):
        length = int(random.integers(150, 900))
        leaps = np.zeros(length)
        leaps[random.integers(1, length, random.integers(3))] = random.choice([50, -50])
        values = number + np.arange(length) + 1000 * np.cumsum(leaps != 0)
        number = values[-1] + 1000
        starts = np.unique(np.r_[0, random.integers(1, length, random.integers(2) * 6)])
        labels = Runs(
            tuple(starts.tolist()), tuple(random.choice(["a", "b", "c", ""], len(starts), p=[0.4, 0.3, 0.2, 0.1]))
        )
        times = Times(np.arange(length) + leaps.cumsum(), 0.01)
        recordings.append(
            Recording(str(at), values[:, None].astype(np.float32), (), labels, str(at // 2) if grouped else None, times)
        )
    truth = {
        value: name
        for one in recordings
        for value, name in zip(
            one.values[:, 0], np.repeat(one.labels.names, np.diff([*one.labels.starts, len(one.values)])), strict=True
        )
    }
    return assemble(recordings, ReadOptions()), truth


@pytest.mark.parametrize("seed", range(40))
def test_windows_are_unbroken_and_take_the_majority_label(seed):
    random = np.random.default_rng(seed)
    corpus, truth = random_corpus(random)
    window = int(random.integers(2, 60))
    windows = cut(corpus, window, int(random.integers(1, 70)))
    for values, target in zip(windows.values()[:, 0], windows.targets, strict=True):
        assert (np.diff(values) == 1).all()
        names = [truth[value] for value in values]
        assert "" not in names
        assert corpus.labels[target] == max(corpus.labels, key=names.count)
    numbers = {value for value, name in truth.items() if name}
    assert len(cut(corpus, window, 1)) == sum(all(first + at in numbers for at in range(window)) for first in numbers)


@pytest.mark.parametrize("folds", [None, 3])
def test_no_sample_is_on_both_sides_of_any_split(folds):
    kinds = set()
    for seed in range(80):
        corpus, _ = random_corpus(np.random.default_rng(seed))
        if not len(cut(corpus, 16, 1)):
            continue
        if folds:
            units = find_units(corpus, 16, folds)
            made = make_folds(corpus, units, 16, folds, seed)
        else:
            units, made = default_folds(corpus, 16, 5, seed)
        for fold in made:
            kinds.add(units.by)
            train, held_out = (cut(corpus, 16, 1, spans) for spans in (fold.train, fold.held_out))
            seen, unseen = np.unique(train.values()), np.unique(held_out.values())
            assert np.abs(seen[:, None] - unseen).min() > 16
            assert set(train.targets) >= set(cut(corpus, 16, 4).targets)
            sides = [{corpus.origins[at] for at in corpus.recording_at(side.starts)} for side in (train, held_out)]
            if units.by in ("group", "recording"):
                first, second = (
                    {origin.group if units.by == "group" else origin.name for origin in side} for side in sides
                )
                assert not first & second
    assert kinds == {"group", "recording", "time", "recording and time"}


def test_a_split_keeps_every_class_on_both_sides(tmp_path):
    for seed, name in enumerate(("a/1", "a/2", "a/3", "a/4", "a/5", "b/1", "b/2", "c/1")):
        write_csv(tmp_path / f"{name}.csv", signal("slow", 200, seed))
    corpus = for_training(tmp_path, ReadOptions()).corpus
    for seed in range(10):
        _, folds = default_folds(corpus, 16, 5, seed)
        assert all(cut(corpus, 16, 4, fold.train).class_counts().all() for fold in folds)
        assert cut(corpus, 16, 4, folds[0].held_out).class_counts().all()
