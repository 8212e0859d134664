"""Where recordings go: FOLDER/LABEL/GROUP.SENSOR.TIME.csv, less the group and the sensor where there is none."""

import glob
import hashlib
import itertools
import re
import unicodedata
from datetime import datetime
from pathlib import Path

from tsedge.errors import TsedgeError, for_shell, quoted

# The first part of a file's name is its group. Without a group that is the sensor, and without both it is the time.
_PATTERN = "{label}/{group}.*"

_MAX_NAME_BYTES = 100  # so that a group, a sensor and a time fit into the 255 bytes of a file's name
_HASH_DIGITS = 8

_FORBIDDEN = re.compile(r'[/\\:*?"<>|]')  # on Windows, and on a memory card
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)  # on Windows
_NO_CLASS_FOLDER = re.compile(r"(.*_)?(test|testing|val|valid|validation)|__macosx", re.I)  # to training
_RECORDING = re.compile(r"\d{8}-\d{6}(-\d+)?\.(csv|wav)$")  # the end of the names that `create` gives
_NOT_PLAIN = re.compile(r"[^\w-]")


class Places:
    def __init__(self, folder: Path, label: str, group: str | None) -> None:
        """Refuses a label or a group that training would not read back as it is."""
        _refuse("--label", label, _name_problem(label) or _label_problem(label))
        if group is not None:
            _refuse("--group", group, _name_problem(group) or _group_problem(group))
        _check_folder(folder, label)
        self._folder = folder / label
        self._group = group

    def create(self, sensor: str | None, suffix: str, content: bytes) -> Path:
        """Write a file under a name that no other has, even if another recorder asks at the same moment."""
        self._folder.mkdir(parents=True, exist_ok=True)
        parts = [self._group, None if sensor is None else _plain(sensor), datetime.now().strftime("%Y%m%d-%H%M%S")]
        stem = ".".join(part for part in parts if part)
        for number in itertools.count(1):
            path = self._folder / (stem + (f"-{number}" if number > 1 else "") + suffix)
            if any(self._folder.glob(glob.escape(path.name) + ".*")):  # a recording of this name was set aside
                continue
            try:
                with path.open("xb") as file:
                    file.write(content)
            except FileExistsError:
                continue
            break
        return path

    def training_command(self) -> list[str]:
        """For all that the folder holds. Training needs the pattern for groups, and for classes that are numbered."""
        root = self._folder.parent
        files = [file for file in root.glob("*/*") if _RECORDING.search(file.name)]
        has_groups = any(file.name.count(".") > 1 for file in files)
        has_numbers = any(re.search(r"\d", file.parent.name) for file in files)
        pattern = ["--pattern", _PATTERN] if has_groups or has_numbers else []
        return ["tsedge", "train", str(root), *pattern, "-o", "run"]


def _refuse(option: str, name: str, problem: str | None) -> None:
    if problem:
        raise TsedgeError(f"{option} {quoted(name)} becomes part of a path, so it {problem}; choose another name")


def _name_problem(name: str) -> str | None:
    forbidden = _FORBIDDEN.search(name)
    if forbidden:
        return f"cannot hold {quoted(forbidden[0])}"
    if not name or not name.isprintable():
        return "cannot be empty, or hold characters that do not print"
    if name != name.strip(". ") or name.startswith("~"):
        return "cannot start or end with a dot or a space, or start with ~"
    if _DEVICE_NAME.fullmatch(name):
        return "cannot be a name that Windows keeps for a device"
    if len(name.encode()) > _MAX_NAME_BYTES:
        return f"cannot be longer than {_MAX_NAME_BYTES} bytes"
    return None


def _label_problem(label: str) -> str | None:
    if _NO_CLASS_FOLDER.fullmatch(label) or label.lower() == "nan":
        return "cannot be one that training takes for no class, such as that of a folder of test data"
    return None


def _group_problem(group: str) -> str | None:
    return "cannot hold a dot, which ends the group in a file's name" if "." in group else None


def _check_folder(folder: Path, label: str) -> None:
    if not folder.exists():
        return
    for other in folder.iterdir():
        if other.name == label and not other.is_dir():
            raise TsedgeError(f"{other} is a file, where the folder of the class would be; move it away")
        is_spelt_otherwise = _composed(other.name) != _composed(label)
        if is_spelt_otherwise and other.is_dir() and _composed(other.name).casefold() == _composed(label).casefold():
            raise TsedgeError(
                f"{folder} already has the class {quoted(other.name)}, which differs from {quoted(label)} only in "
                f"case; give --label {for_shell(other.name)}, or another name"
            )


def _composed(name: str) -> str:
    """Some file systems keep a letter and its accent apart."""
    return unicodedata.normalize("NFC", name)


def _plain(sensor: str) -> str:
    """A sensor's name, which may be any text, as part of a file's. A hash keeps apart those that are changed."""
    plain = _NOT_PLAIN.sub("-", sensor)
    if plain == sensor and not _name_problem(sensor):
        return sensor
    digest = hashlib.sha256(sensor.encode(errors="backslashreplace")).hexdigest()[:_HASH_DIGITS]
    shortened = plain.encode()[: _MAX_NAME_BYTES - _HASH_DIGITS].decode(errors="ignore")
    return f"{shortened}-{digest}"
