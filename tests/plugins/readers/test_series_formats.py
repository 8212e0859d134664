"""The readers of series take cells and delimiters as the reader of tables does."""

import numpy as np
import pytest
from helpers import write

from tsedge import TsedgeError
from tsedge.data.recordings import Request
from tsedge.read_options import ReadOptions
from tsedge_plugins.readers import ts, ucr


def read_ucr(tmp_path, text, **options):
    recordings = ucr.read(Request(write(tmp_path / "a_TRAIN.txt", text), ReadOptions(**options)))
    return [(one.labels.names[0], one.values.ravel().tolist()) for one in recordings]


@pytest.mark.parametrize(
    ("delimiter", "decimal"),
    [("\t", "."), (",", "."), (", ", "."), (";", "."), ("|", "."), ("  ", "."), ("\t", ","), (";", ","), (" ", ",")],
)
def test_the_delimiters_and_decimal_marks_of_tables(delimiter, decimal, tmp_path):
    text = "1_0.5_-2.25_NaN\n2_1.5_3_4\n".replace(".", decimal).replace("_", delimiter)
    assert read_ucr(tmp_path, text) == [("1", [0.5, -2.25]), ("2", [1.5, 3, 4])]


def test_one_decimal_mark_holds_for_a_whole_file(tmp_path):
    assert read_ucr(tmp_path, "1\t0.5\t1,250\n2\t1,250\t3\n") == [("1", [0.5, 1250]), ("2", [1250, 3])]
    assert read_ucr(tmp_path, "1;0,5;1.250\n2;1.250;3\n") == [("1", [0.5, 1250]), ("2", [1250, 3])]


def test_a_comma_that_can_be_either_mark_needs_the_option(tmp_path):
    text = "1\t1,250\t2,500\n"
    with pytest.raises(TsedgeError, match=r"a_TRAIN.txt: the comma in '1,250'.*--decimal"):
        read_ucr(tmp_path, text)
    assert read_ucr(tmp_path, text, decimal=",") == [("1", [1.25, 2.5])]
    assert read_ucr(tmp_path, text, decimal=".") == [("1", [1250, 2500])]


def test_what_is_no_number_in_a_table_is_none_in_a_series(tmp_path):
    with pytest.raises(TsedgeError, match="line 2: '1_000' is not a number"):
        read_ucr(tmp_path, "1\t2\t3\n1\t2\t1_000\n")
    with pytest.raises(TsedgeError, match="line 2: '1_000' is not a number"):
        ts.read(Request(write(tmp_path / "a.ts", "@data\n1,1_000\n"), ReadOptions()))


def test_missing_values_in_a_ts_file(tmp_path):
    (case,) = ts.read(Request(write(tmp_path / "a.ts", "@data\n1, ?,-nan:4,5\n"), ReadOptions()))
    np.testing.assert_array_equal(case.values, [[1, 4], [np.nan, 5], [np.nan, np.nan]])


def test_ts_cases_without_labels_may_end_in_a_colon(tmp_path):
    path = write(tmp_path / "a.ts", "@dimensions 2\n@classLabel false\n@data\n1,2:3,4:\n5,6:7,8\n")
    cases = ts.read(Request(path, ReadOptions()))
    assert [case.values.tolist() for case in cases] == [[[1, 3], [2, 4]], [[5, 7], [6, 8]]]
