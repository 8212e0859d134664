"""Data file formats."""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.specs import ReaderSpec


@hookimpl
def tsedge_readers() -> list[ReaderSpec]:
    return [
        ReaderSpec("ts", "Series in the .ts format of sktime and aeon", f"{__name__}.ts:read", suffixes=(".ts",)),
        ReaderSpec(
            "ucr", "UCR archive files: a series a line, label first", f"{__name__}.ucr:read", suffixes=(".tsv", ".txt")
        ),
        ReaderSpec(
            "csv",
            "Recordings as text tables: a sample a line",
            f"{__name__}.delimited:read",
            suffixes=(".csv", ".tsv", ".txt", ".dat", ".log", ".jsonl", ".ndjson"),
            general=True,
        ),
        ReaderSpec("parquet", "Recordings as Parquet tables", f"{__name__}.parquet:read", suffixes=(".parquet", ".pq")),
        ReaderSpec("npz", "NumPy arrays of series, or of one recording", f"{__name__}.npz:read", suffixes=(".npz",)),
    ]
