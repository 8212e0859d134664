"""Data file formats."""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.specs import ReaderSpec

_SOUND_SUFFIXES = (
    *(".wav", ".wave", ".w64", ".rf64", ".aiff", ".aif", ".aifc", ".au", ".snd", ".caf", ".sph", ".voc"),
    *(".flac", ".ogg", ".oga", ".opus", ".mp3"),  # compressed
)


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
        ReaderSpec("npy", "One NumPy array", f"{__name__}.npy:read", suffixes=(".npy",), may_be_stray=True),
        ReaderSpec("sound", "Sound files", f"{__name__}.sound:read", suffixes=_SOUND_SUFFIXES, may_be_stray=True),
        ReaderSpec(
            "matlab", "MATLAB files up to version 7", f"{__name__}.matlab:read", suffixes=(".mat",), may_be_stray=True
        ),
        ReaderSpec(
            "xlsx",
            "Recordings as Excel workbooks",
            f"{__name__}.xlsx:read",
            suffixes=(".xlsx", ".xlsm"),
            may_be_stray=True,
        ),
    ]
