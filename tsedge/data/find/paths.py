"""Finds the data files under a folder, and the fields that a pattern takes from their paths."""

import logging
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tsedge.data.recordings import in_order
from tsedge.errors import TsedgeError, quoted
from tsedge.storage.files import HIDDEN_PREFIX

log = logging.getLogger(__name__)

_HIDDEN = re.compile(r"[.~].*|__macosx", re.I)
_NEVER_DATA = re.compile(r"(read_?me|metadata)(\.\w+)?", re.I)
_DOCUMENT = re.compile(r"(read_?me|licen[cs]e|copying|notice|manual|changelog|authors|citation|metadata)\b.*", re.I)
_OTHER_DATA = re.compile(r"\.(xlsx?|ods|wav|flac|mat|npy|json|h5|hdf5|[eb]df|bin|lvm|tdms|gz|zip|pkl|feather)", re.I)
_PART = re.compile(r"(?:.*_)?(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<val>val|valid|validation))", re.I)
_RUN_SUFFIXES = {".json", ".html", ".onnx"}
_TABLES = (".csv", ".parquet", ".npz")


def official_parts(path: Path) -> tuple[Path, Path] | None:
    """The training and test parts of a folder that holds X_TRAIN and X_TEST files, or train and test folders.

    Without a test part, a validation part is that.
    """
    if not path.is_dir():
        return None
    parts: dict[str | None, list[Path]] = {"train": [], "test": [], "val": [], None: []}
    for child in sorted(path.iterdir()):
        if not _is_passed_over(child) and child.suffix != ".arff":
            part = _PART.fullmatch(child.stem)
            parts[part.lastgroup if part else None].append(child)
    train, test = parts["train"], parts["test"] or parts["val"]
    if not train or not test:
        return None
    if len({child.stem for child in train + test}) > 2:
        names = ", ".join(child.name for child in train[:2] + test[:2])
        raise TsedgeError(f"{path} holds several training or test parts ({names}); move them into train/ and test/")
    others = [child for child in parts["val"] if child not in test]
    others += filter(_may_hold_data, parts[None])
    if others:
        names = ", ".join(child.name for child in others[:5])
        log.warning("%s: left out %s, as neither the training nor the test part", path, names)
    return train[0], test[0]


def _may_hold_data(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _TABLES
    try:
        return any(_walk(path))
    except OSError:  # it is left out either way
        return True


def data_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """A name such as notice.3f2a.csv may be a class's, so the content decides whether it is a document."""
    return [
        file
        for file in _walk(folder)
        if file.suffix.lower() in suffixes and not (_DOCUMENT.fullmatch(file.name) and is_prose(file))
    ]


def foreign_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files that look like data in a format that no reader knows."""
    return [
        file for file in _walk(folder) if file.suffix.lower() not in suffixes and _OTHER_DATA.fullmatch(file.suffix)
    ]


def _walk(folder: Path) -> Iterator[Path]:
    for name in in_order(child.name for child in folder.iterdir()):
        child = folder / name
        if _is_passed_over(child):
            continue
        if not child.is_dir():
            yield child
        elif child.resolve() not in folder.resolve().parents:
            yield from _walk(child)


def _is_passed_over(path: Path) -> bool:
    if not path.is_dir():
        return bool(_HIDDEN.fullmatch(path.name) or _NEVER_DATA.fullmatch(path.name))
    is_hidden = bool(_HIDDEN.fullmatch(path.name)) and not path.name.startswith("~")
    if is_hidden or not os.access(path, os.R_OK | os.X_OK):
        return is_hidden
    of_phyphox = path.name == "meta" and (path / "device.csv").exists()  # else it may be a class
    return of_phyphox or _is_run(path)


def _is_run(folder: Path) -> bool:
    """Whether a folder holds a run, finished or not. A logger may put a run.json of its own beside its recordings."""
    if (folder / HIDDEN_PREFIX).is_dir():
        return True
    if not (folder / "run.json").exists():
        return False
    suffixes = {child.suffix for child in folder.iterdir() if not child.name.startswith(HIDDEN_PREFIX)}
    return ".safetensors" in suffixes or suffixes <= _RUN_SUFFIXES


def is_prose(file: Path) -> bool:
    """Whether a file starts with far more letters than digits, as notes do and recordings do not."""
    with file.open(encoding="utf-8", errors="replace") as opened:
        text = opened.read(4096)
    return sum(map(str.isalpha, text)) > 3 * sum(map(str.isdecimal, text))


def match_pattern(pattern: str, root: Path, files: Sequence[Path]) -> dict[Path, dict[str, str]]:
    """The fields of each file whose path ends as the pattern says."""
    parts = re.split(r"\{(\w*)\}", unicodedata.normalize("NFC", pattern))
    fields = parts[1::2]
    if fields and not {"label", "group"} & set(fields):
        raise TsedgeError(f"--pattern {quoted(pattern)} has neither {{label}} nor {{group}}")
    expression = ""
    for at, part in enumerate(parts):
        if at % 2 == 0:
            expression += re.escape(part).replace(r"\*", "[^/]*")
        elif part != "label":
            expression += "([^/]+?)"
        elif not parts[at + 1] and at + 2 < len(parts):  # `{label}{n}` leaves all of the number in `walk12`
            expression += r"([^/]*[^/\d]|[^/]+)"
        else:  # The label is greedy, so that `{label}_{trial}` keeps the underscores in `walk_up_3`.
            expression += "([^/]+)"
    matcher = re.compile(rf"(?:^|/){expression}$", re.I)
    # The names of the root and above count only if nothing fits below it, or a stray file would be labelled by them.
    below = [file for file in files if file != root]
    found = {file: match for file in below if (match := matcher.search(_text(file.relative_to(root))))}
    found = found or {file: match for file in files if (match := matcher.search(_text(file.absolute())))}
    return {file: dict(zip(fields, match.groups(), strict=True)) for file, match in found.items()}


def near_misses(pattern: str, root: Path, unfit: Sequence[Path]) -> list[Path]:
    """The files that have all the words of a pattern, and lack only its punctuation or a field."""
    pieces = re.findall(r"\{\w*\}|[^\W_]+|.", unicodedata.normalize("NFC", pattern))
    expression = "".join(
        re.escape(piece) if piece == "/" or piece.isalnum() else "[^/]*" if piece[0] in "{*" else r"[\W_]?"
        for piece in pieces
    )
    matcher = re.compile(rf"(?:^|/){expression}$", re.I)
    return [file for file in unfit if matcher.search(_text(file.relative_to(root)))]


def _text(path: Path) -> str:
    return unicodedata.normalize("NFC", path.as_posix())
