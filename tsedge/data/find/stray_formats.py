"""Tells a folder's recordings from files that only lie beside them, such as a voice memo or a workbook of notes."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from tsedge.data.binary_files import is_binary
from tsedge.data.documents import is_prose, may_be_notes, mentions
from tsedge.plugin.specs import ReaderSpec

_MOST_STRAYS_PER_TABLE = 10  # with more files of one other format, those are the recordings, and the tables are not


def stray_files(files: Sequence[Path], meant: Sequence[Path], readers: Sequence[ReaderSpec]) -> list[Path]:
    """Those of a folder's `files` that are not in the format of its recordings.

    The `meant` files, which are those that fit --pattern, decide that format. It is either that of one reader whose
    files `may_be_stray`, or those of all other readers together, which are called tables here.
    """
    usual_suffixes = {suffix for reader in readers if not reader.may_be_stray for suffix in reader.suffixes}
    reader_of = {suffix: one.name for one in readers for suffix in one.suffixes if suffix not in usual_suffixes}

    def format_of(file: Path) -> str | None:
        return reader_of.get(file.suffix.lower())

    counts = Counter(name for name in map(format_of, meant) if name)
    chosen = None
    if counts:
        commonest, count = counts.most_common(1)[0]
        suffixes = {file.suffix.lower() for file in meant if format_of(file) == commonest}
        tables = [file for file in meant if format_of(file) is None]
        if _outnumbers(count, suffixes, tables):
            chosen = commonest
    return [file for file in files if format_of(file) != chosen]


def _outnumbers(count: int, suffixes: Collection[str], tables: Sequence[Path]) -> bool:
    """Whether so many files with these suffixes are the recordings, and the tables only lie beside them."""
    if count < len(tables):
        return False
    return count > _MOST_STRAYS_PER_TABLE * sum(_may_be_recording(table, suffixes) for table in tables)


def _may_be_recording(table: Path, rival_suffixes: Collection[str]) -> bool:
    """Not notes, and not a list of the other files, such as sound data sets bring."""
    if is_binary(table):
        return True
    is_notes = may_be_notes(table) and is_prose(table)
    return table.stat().st_size > 0 and not is_notes and not mentions(table, rival_suffixes)
