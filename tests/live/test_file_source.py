"""A file as a source."""

from helpers import fails, write

from tsedge.testing import check_source


def test_the_file_source_passes_the_conformance_check(tmp_path):
    path = tmp_path / "samples.csv"
    bad = [str(tmp_path / "absent.csv"), str(tmp_path), str(tmp_path / "table.parquet")]
    with path.open("wb", buffering=0) as file:
        check_source(str(path), file.write, bad_addresses=bad)


def test_a_file_that_is_missing_is_named(model_file, tmp_path):
    assert fails("stream", model_file, tmp_path / "a.csv") == f"Error: {tmp_path}/a.csv: No such file or directory"


def test_a_file_whose_only_row_is_bad_is_not_called_empty(model_file, tmp_path):
    path = write(tmp_path / "a.jsonl", '{"device": "A", "x": 1, "y": 2, "z": 3}')
    assert "has no row that fits" in fails("stream", model_file, path, "--channels", "1,2,3")
