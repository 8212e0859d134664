"""Lists the data files under a folder."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from tsedge.data.documents import is_prose
from tsedge.data.recordings import in_order
from tsedge.storage.files import HIDDEN_PREFIX

_HIDDEN = re.compile(r"\..*|__macosx", re.I)
_LOCK_FILE_PREFIX = "~"  # office programs keep ~$table.csv beside an open table.csv
_NEVER_DATA = re.compile(r"(read_?me|metadata)(\.\w+)?|CMakeLists\.txt|.*\.html?", re.I)
_DOCUMENT = re.compile(r"(read_?me|licen[cs]e|copying|notice|manual|changelog|authors|citation|metadata)\b.*", re.I)
_DATA_SUFFIX = re.compile(r"\.(xls|ods|m4a|json|h5|hdf5|[eb]df|bin|lvm|tdms|gz|zip|pkl|feather)", re.I)
_RUN_SUFFIXES = {".json", ".html", ".onnx"}  # of the files in a run folder, besides its weights


@dataclass(frozen=True)
class Listing:
    data: list[Path]
    foreign: list[Path]  # files that look like data, in a format that no reader knows


def list_folder(folder: Path, suffixes: Collection[str]) -> Listing:
    """`suffixes` are those that the readers know."""
    data = []
    foreign = []
    for file in walk(folder):
        if file.suffix.lower() in suffixes:
            if not _is_document(file):
                data.append(file)
        elif _DATA_SUFFIX.fullmatch(file.suffix):
            foreign.append(file)
    return Listing(data, foreign)


def data_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return list_folder(folder, suffixes).data


def walk(folder: Path) -> Iterator[Path]:
    """The files in a folder and below it, in the order in which people sort them."""
    for name in in_order(child.name for child in folder.iterdir()):
        child = folder / name
        if not child.is_dir():
            if not _is_passed_over_file(child):
                yield child
        elif not _is_passed_over_folder(child) and not _links_upwards(child, folder):
            yield from walk(child)


def is_passed_over(path: Path) -> bool:
    return _is_passed_over_folder(path) if path.is_dir() else _is_passed_over_file(path)


def _is_passed_over_file(file: Path) -> bool:
    name = file.name
    return name.startswith(_LOCK_FILE_PREFIX) or bool(_HIDDEN.fullmatch(name) or _NEVER_DATA.fullmatch(name))


def _is_passed_over_folder(folder: Path) -> bool:
    if _HIDDEN.fullmatch(folder.name):
        return True
    if not os.access(folder, os.R_OK | os.X_OK):
        return False  # it may hold data, so the user is to hear that it cannot be opened
    is_phyphox_metadata = folder.name == "meta" and (folder / "device.csv").exists()
    return is_phyphox_metadata or _is_run(folder)


def _links_upwards(child: Path, folder: Path) -> bool:
    return child.resolve() in folder.resolve().parents


def _is_run(folder: Path) -> bool:
    """Whether a folder holds a run, finished or not. A logger may put a run.json of its own beside its recordings."""
    if (folder / HIDDEN_PREFIX).is_dir():
        return True
    if not (folder / "run.json").exists():
        return False
    suffixes = {child.suffix for child in folder.iterdir() if not child.name.startswith(HIDDEN_PREFIX)}
    return ".safetensors" in suffixes or suffixes <= _RUN_SUFFIXES


def _is_document(file: Path) -> bool:
    """A name such as notice.3f2a.csv may be a class's, so the content decides."""
    return bool(_DOCUMENT.fullmatch(file.name)) and is_prose(file)
