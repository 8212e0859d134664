"""Finds the data files under a folder, and the labels and groups that their paths give."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from tsedge.data.recordings import in_order, label_key
from tsedge.errors import TsedgeError

log = logging.getLogger(__name__)

_NO_DATA = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|changelog|authors|citation|metadata)\b.*|[.~].*|__macosx", re.I
)
_SENSOR = re.compile(
    r"(?<![a-z])(acc|accel|accelerometer|gyr|gyro|gyroscope|mag|magnetometer|gravity|barometer)(?![a-z])", re.I
)
_KINDS = ("train", "test")
_PART = re.compile(r"(?:.*_)?(train|test)(?:ing)?", re.I)


def official_parts(path: Path) -> tuple[Path, Path] | None:
    """The training and test parts of a folder that holds X_TRAIN and X_TEST files, or train and test folders."""
    if not path.is_dir():
        return None
    inside = [child for child in sorted(path.iterdir()) if not _NO_DATA.fullmatch(child.name)]
    found = {child: _PART.fullmatch(child.stem) for child in inside if child.suffix != ".arff"}
    train, test = ([child for child, part in found.items() if part and part[1].lower() == kind] for kind in _KINDS)
    if not train or not test:
        return None
    if len({child.stem for child in train + test}) > 2:
        names = ", ".join(child.name for child in train[:2] + test[:2])
        raise TsedgeError(f"{path} holds several training or test parts ({names}); move them into train/ and test/")
    others = [child.name for child, part in found.items() if not part and (child.is_dir() or child.suffix == ".csv")]
    if others:
        log.warning("%s: left out %s, as neither the training nor the test part", path, ", ".join(others[:5]))
    return train[0], test[0]


def check_one_sensor(files: Sequence[Path]) -> None:
    """Phone apps write a file for each sensor, with the same column names in all."""
    seen: dict[Path, tuple[str, Path]] = {}
    for file in files:
        if sensor := _SENSOR.search(file.stem):
            kind, first = seen.setdefault(file.parent, (sensor[1][:3].lower(), file))
            if kind != sensor[1][:3].lower():
                raise TsedgeError(
                    f"{first} and {file.name} are different sensors. Join them as columns of one table, "
                    f"or choose one, as in --pattern '{{label}}/*/{first.name}'"
                )


def data_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    found = []
    for name in in_order(child.name for child in folder.iterdir()):
        child = folder / name
        phyphox = name == "meta" and (child / "device.csv").exists()  # else it may be a class
        if child.is_dir() and not name.startswith((".", "__MACOSX")) and not phyphox:
            found += data_files(child, suffixes) if child.resolve() not in folder.resolve().parents else []
        elif child.suffix.lower() in suffixes and not _NO_DATA.fullmatch(name):
            found.append(child)
    return found


def match_pattern(pattern: str, files: Sequence[Path]) -> dict[Path, dict[str, str]]:
    """The fields of each file whose path ends as the pattern says."""
    parts = re.split(r"\{(\w*)\}", unicodedata.normalize("NFC", pattern))
    fields = parts[1::2]
    if not {"label", "group"} & set(fields):
        raise TsedgeError(f"--pattern {pattern!r} has neither {{label}} nor {{group}}")
    expression = ""
    for at, part in enumerate(parts):
        # The label is greedy, so that `{label}_{trial}` keeps the underscores in `walk_up_3`.
        expression += (
            re.escape(part).replace(r"\*", "[^/]*") if at % 2 == 0 else "([^/]+)" if part == "label" else "([^/]+?)"
        )
    matcher = re.compile(rf"(?:^|/){expression}$", re.I)
    found = {file: matcher.search(unicodedata.normalize("NFC", file.absolute().as_posix())) for file in files}
    return {file: dict(zip(fields, match.groups(), strict=True)) for file, match in found.items() if match}


def path_labels(root: Path, files: Sequence[Path], known: Collection[str] | None) -> dict[Path, str]:
    """The class of each file, from its folder or its name. `known` are a trained model's classes."""
    if known is not None:
        keys = set(map(label_key, known))
        labels = {}
        for file in files:
            folders = file.relative_to(root).parts[:-1] if root != file else ()
            names = [*folders, _before_id(file), file.stem, file.absolute().parent.name]
            labels[file] = next((name for name in names if label_key(name) in keys), names[0] if root != file else "")
        return labels
    if files == [root]:
        return {}
    nested = {file: file.relative_to(root).parts for file in files if file.parent != root}
    if len({parts[0] for parts in nested.values()}) > 1:
        return {file: parts[0] for file, parts in nested.items()}
    if nested and len(nested) == len(files):
        return path_labels(root / nested[files[0]][0], files, None)
    labels = {file: _before_id(file) for file in files}
    if len(set(labels.values())) < len(files):
        return labels
    stems = Counter(re.sub(r"[ _.\-(]*\d+\)?$", "", file.stem) for file in files)
    if len(stems) > 1 and max(stems.values()) > 1:
        example = next(file for file in files if file.stem not in stems)
        mark = re.search(r"([ _.\-(]*)\d+(\)?)$", example.stem)
        numbering = f"{mark[1]}{{n}}{mark[2]}" if mark else "{n}"
        raise TsedgeError(
            f"the number in {example.name} may count recordings or be part of the class name; give --label COLUMN, "
            f"--pattern '{{label}}{numbering}{example.suffix}' or --pattern '{{label}}{example.suffix}'"
        )
    return {file: file.stem for file in files}


def _before_id(file: Path) -> str:
    return file.name.partition(".")[0]
