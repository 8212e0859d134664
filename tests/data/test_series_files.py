"""Parquet, NumPy archives, and the files of the archives of series."""

import loading
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import fails, signal, write
from loading import for_training
from pasting import inspected
from small_data import summary

from tsedge import TsedgeError
from tsedge.data.stages import load_for_scoring
from tsedge.read_options import ReadOptions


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
    assert load_for_scoring(unlabelled, ReadOptions(), dataset.model_needs, labelled=False).samples.T.tolist() == [
        [0, 4, 8]
    ]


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


def test_an_array_that_may_hold_series_or_samples(tmp_path, random):
    path, noise = tmp_path / "a.npz", random.normal(size=(2000, 16))
    for x, whole in [(noise[:400], True), (noise.cumsum(axis=0), False), (noise[:, :3], False)]:
        np.savez(path, X=x, y=np.repeat([0, 1], len(x) // 2))
        assert inspected(path)["whole_series"] == whole
    for x in (noise, noise.cumsum(axis=0)[:400]):
        np.savez(path, X=x, y=np.repeat([0, 1], len(x) // 2))
        assert "may be series or samples" in fails("inspect", path)
