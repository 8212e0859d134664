"""Excel workbooks."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest
from helpers import signal
from loading import read

from tsedge import TsedgeError
from tsedge.read_options import ReadOptions

VALUES = signal("slow", 60)
TABLE = [["x", "y", "z"], *VALUES.tolist()]


def from_sheets(folder, hidden=(), options=None, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(folder / "a.xlsx")
    (recording,) = read(folder / "a.xlsx", options or ReadOptions(), labelled=False)
    return recording


def test_titles_dates_over_midnight_and_labels(tmp_path):
    start = datetime(2024, 3, 1, 23, 59, 59, 500_000)
    rows = [[None, start + timedelta(milliseconds=20 * row), *VALUES[row].tolist(), row // 30] for row in range(60)]
    recording = from_sheets(tmp_path, log=[[], [None, "Pump 4"], [None, "time", "x", "y\n(g)", "z", "label"], *rows])
    assert (recording.channels, recording.label_names) == (("x", "y (g)", "z"), ("0", "1"))
    np.testing.assert_array_equal(recording.values, VALUES)
    np.testing.assert_allclose(np.diff(recording.times.ticks), 0.02, atol=1e-5)


def test_the_decimal_comma_of_other_tables_does_not_apply(tmp_path):
    np.testing.assert_array_equal(from_sheets(tmp_path, options=ReadOptions(decimal=","), log=TABLE).values, VALUES)


@pytest.mark.parametrize("mark", ".,")
def test_numbers_that_are_held_as_text(mark, tmp_path):
    rows = [[str(cell).replace(".", mark) for cell in row] for row in TABLE]
    np.testing.assert_array_equal(from_sheets(tmp_path, about=[["By Ann"]], log=rows).values, VALUES)


def test_the_sheet_with_numbers_is_the_recording(tmp_path):
    recording = from_sheets(tmp_path, hidden=["old"], about=[["By Ann"]], old=TABLE, Metadata=[["id", 7]], log=TABLE)
    np.testing.assert_array_equal(recording.values, VALUES)
    assert [note.split("'")[1] for note in recording.notes] == ["about", "Metadata"]
    with pytest.raises(TsedgeError, match=r"several sheets \('walk', 'run'\)"):
        from_sheets(tmp_path, walk=TABLE, run=TABLE)


def test_a_bad_cell_is_named_by_its_row(tmp_path):
    with pytest.raises(TsedgeError, match=r"a\.xlsx, line 63: .*oops"):
        from_sheets(tmp_path, options=ReadOptions(channels=("x", "y")), log=[[], *TABLE, [1, "oops", 3], [1, 2, 3]])


def test_a_sheet_past_the_limits(tmp_path):
    with pytest.raises(TsedgeError, match="limit is 1,024 channels"):
        from_sheets(tmp_path, log=[[0.5] * 1100])
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(TsedgeError, match=r"a\.xlsx .*limit"):
        read(tmp_path / "a.xlsx", ReadOptions())
