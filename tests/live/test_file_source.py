"""A file as a source."""

from helpers import fails

from tsedge.testing import check_source


def test_the_file_source_passes_the_conformance_check(tmp_path):
    path = tmp_path / "samples.csv"
    bad = [str(tmp_path / "absent.csv"), str(tmp_path), str(tmp_path / "table.parquet")]
    with path.open("wb", buffering=0) as file:
        check_source(str(path), file.write, bad_addresses=bad)


def test_a_file_that_is_missing_is_named(model_file, tmp_path):
    assert fails("stream", model_file, tmp_path / "a.csv") == f"Error: {tmp_path}/a.csv: No such file or directory"
