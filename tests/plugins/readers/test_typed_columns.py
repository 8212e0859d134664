"""Columns with types, from Parquet or from any reader's arrays and lists, read as the same table does as text."""

from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import signal

from tsedge import TsedgeError
from tsedge.data.recordings import Request, Runs
from tsedge.data.tables import from_columns
from tsedge.read_options import ReadOptions
from tsedge_plugins.readers import parquet

X = signal("slow", 40)[:, 0]
MILLISECONDS = 20 * np.arange(40)
START = datetime(1970, 1, 2)
REQUEST = Request(Path("a.bin"), ReadOptions())


def read_parquet(tmp_path, columns, **options):
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    return parquet.read(Request(tmp_path / "a.parquet", ReadOptions(**options)))


@pytest.mark.parametrize(
    "time",
    [
        86_400 + MILLISECONDS / 1000,
        np.datetime64(START, "ns") + MILLISECONDS.astype("m8[ms]"),
        np.timedelta64(1, "D") + MILLISECONDS.astype("m8[ms]").astype("m8[ns]"),
        [START + timedelta(milliseconds=int(step)) for step in MILLISECONDS],
        [f"1970-01-02T00:00:{step / 1000:06.3f}" for step in MILLISECONDS],
    ],
    ids=["numbers", "datetime64", "timedelta64", "datetime", "text"],
)
def test_times_of_any_type(time, tmp_path):
    (from_arrays,) = from_columns(REQUEST, ["time_s", "x"], [[time[:25], X[:25]], [time[25:], X[25:]]])
    (from_file,) = read_parquet(tmp_path, {"time_s": time, "x": X})
    for recording in (from_arrays, from_file):
        np.testing.assert_allclose(recording.times.ticks, 86_400 + MILLISECONDS / 1000, rtol=0, atol=1e-6)
        assert (recording.channels, recording.times.scale) == (("x",), 1)


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (" a", "b", ("a", "b")),
        (b"a", b"b", ("a", "b")),
        (1.0, 2.0, ("1", "2")),
        (True, None, ("true", "")),
        ("a", None, ("a", "")),
        (2**60 + 1, None, (str(2**60 + 1), "")),
    ],
)
def test_labels_of_any_type(first, second, names, tmp_path):
    labels = [first] * 30 + [second] * 10
    (from_lists,) = from_columns(REQUEST, ["x", "label"], [[X[:25], labels[:25]], [X[25:], labels[25:]]])
    (from_file,) = read_parquet(tmp_path, {"x": X, "label": labels})
    (from_categories,) = read_parquet(tmp_path, {"x": X, "label": pa.array(labels).dictionary_encode()})
    assert from_lists.labels == from_file.labels == from_categories.labels == Runs((0, 30), names)


def test_numbers_of_any_type(tmp_path):
    columns = {"a": ["1.5", "n/a", "−2"], "b": [Decimal("1.5"), None, Decimal(-2)], "c": [1.5, None, -2]}
    for (recording,) in (read_parquet(tmp_path, columns), from_columns(REQUEST, "abc", [list(columns.values())])):
        np.testing.assert_array_equal(recording.values.T, [[1.5, np.nan, -2]] * 3)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([], "is empty"),
        ([[[], []]], "is empty"),
        ([[MILLISECONDS, X[:-1]]], "the same length"),
        ([[MILLISECONDS, X], [[None], [1.5]]], "has no time"),
        ([[MILLISECONDS, X], [[800], ["oops"]]], "'oops' is not a number"),
    ],
)
def test_bad_columns_get_a_message_that_names_the_file(blocks, message):
    with pytest.raises(TsedgeError, match=f"a.bin.*{message}"):
        from_columns(REQUEST, ["time_ms", "x"], blocks)
