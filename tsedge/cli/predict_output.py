"""Where `tsedge predict -o` may write: to a new file, a stream, or over its own earlier output."""

import csv
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tsedge.cli.decision_lines import FIRST_COLUMNS, LAST_COLUMN, NUMBER_COLUMN
from tsedge.errors import TsedgeError
from tsedge.storage import files, locks

_JSON_KEYS = {"recording", "index", "label"}  # that every prediction has
_OTHER_JSON_KEYS = {"probabilities", "values", "time", "fault", "embedding"}
_SUFFIXES = ("", ".csv", ".jsonl", ".ndjson", ".json", ".txt")
_MAX_FIRST_LINE = 1 << 22  # characters


@contextmanager
def reserved(output: Path, data: Path) -> Iterator[None]:
    """Refuse an output that would cost the user a file, and keep other predictions from it while the block runs."""
    if files.is_stream(output):
        yield
        return
    if output.suffix.lower() not in _SUFFIXES:
        raise TsedgeError(f"cannot write {output.suffix} files; let -o end in .csv or .jsonl")
    if files.same_file(output, data):
        raise TsedgeError(f"that would overwrite {output}, which is being read; choose another -o")
    _check_replaceable(output)
    _check_name_is_free(output)
    if data.is_dir():
        _check_outside(output, data)
    target = files.real_path(output)
    refusal = f"another tsedge predict is writing {output}; wait for it, or choose another -o"
    with locks.claimed(target.parent, f"predict-{zlib.crc32(bytes(target)):08x}", refusal):
        yield


def write(output: Path, text: str) -> None:
    _check_replaceable(output)  # again, since something may have appeared there meanwhile
    if output.exists() and not files.holds_data(output):
        files.append(output, text.encode())  # whoever made an empty file may have it open
    else:
        files.replace_files({output: text.encode()})


def _check_replaceable(output: Path) -> None:
    if output.is_dir():
        raise TsedgeError(f"{output} is a folder; let -o name a file, as in {output / 'predictions.csv'}")
    if files.holds_data(output) and not _is_earlier_output(output):
        raise TsedgeError(
            f"that would overwrite {output}, which is no earlier output of tsedge predict; choose another -o"
        )


def _is_earlier_output(path: Path) -> bool:
    """A table to which the user has added a column, such as the true label, is theirs."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        first_line = file.readline(_MAX_FIRST_LINE)
    try:
        if first_line.startswith("{"):
            keys = set(json.loads(first_line))
            return _JSON_KEYS <= keys <= _JSON_KEYS | _OTHER_JSON_KEYS
        header = next(csv.reader([first_line]))
    except (ValueError, csv.Error):
        return False
    other_columns = [column for column in header if not NUMBER_COLUMN.fullmatch(column)]
    has_an_answer = len(other_columns) < len(header) or header == [*FIRST_COLUMNS, LAST_COLUMN]
    has_only_ours = set(other_columns) <= {*FIRST_COLUMNS, LAST_COLUMN}
    return header[:2] == list(FIRST_COLUMNS[:2]) and has_an_answer and has_only_ours


def _check_name_is_free(output: Path) -> None:
    """A new file under one of tsedge's own names would be taken for an enrolment, or for part of a run."""
    from tsedge.runs.record import RECORD, RUN_FILES
    from tsedge.storage import enrolment

    target = files.real_path(output)
    is_in_run = target.with_name(RECORD).exists() and target.name != RECORD
    if target.name.endswith(enrolment.SUFFIX) or (is_in_run and target.name in RUN_FILES):
        raise TsedgeError(f"tsedge keeps a file of its own under the name {output}; choose another -o")


def _check_outside(output: Path, data: Path) -> None:
    from tsedge.data.find.paths import data_files
    from tsedge.plugin.registry import discover
    from tsedge.plugin.specs import ReaderSpec

    suffixes = {suffix for reader in discover().all(ReaderSpec) for suffix in reader.suffixes}
    recordings = data_files(data, suffixes)
    # Folders that are linked into the data folder belong to it.
    folders = {files.real_path(folder) for folder in {data, *(recording.parent for recording in recordings)}}
    # If the output is a link, both the link and its target could be read.
    places = [files.real_path(output.parent) / output.name, files.real_path(output)]
    is_inside = any(place.suffix.lower() in suffixes and not folders.isdisjoint(place.parents) for place in places)
    if is_inside or (output.exists() and any(files.same_file(output, recording) for recording in recordings)):
        raise TsedgeError(
            f"{output} lies in the data folder {data}, where it would be read as a recording; "
            "choose an -o outside that folder"
        )
