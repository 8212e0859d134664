"""Notices files whose names say that they hold different sensors, which would pass for recordings or classes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tsedge.data.find import narrowing
from tsedge.data.purpose import Purpose
from tsedge.errors import TsedgeError, for_shell
from tsedge.read_options import LABEL, ReadOptions

_SENSORS = {
    "accelerometer": r"acc|accl|accel|acceleration|accelerometer",
    "gyroscope": r"gyr|gyro|gyroscope",
    "magnetometer": r"mag|magn|magnetometer|compass",
    "orientation": r"orientation|quaternion",
    "gravity": r"gravity",
    "barometer": r"baro|barometer",
    "pulse": r"ppg|bvp",
    "skin": r"eda|gsr",
    "ecg": r"ecg|ekg",
    "eeg": r"eeg",
    "emg": r"emg",
}
_ANY_SENSOR = "|".join(f"(?P<{kind}>{names})" for kind, names in _SENSORS.items())
_SENSOR = re.compile(rf"(?<![a-z\d])(?:{_ANY_SENSOR})(?=\d?(?![a-z\d]))", re.I)  # not within an id such as 3facc91


def refuse_different_sensors(root: Path, files: Sequence[Path], labels: Mapping[Path, str], purpose: Purpose) -> None:
    pair = two_sensors(root, files, labels)
    if pair is None:
        return
    first, second = pair
    if purpose.predicting:
        remedy = "give a file or folder that holds only one"
    else:
        remedy = _how_to_choose_one(root, files, labels, first, purpose.options)
    raise TsedgeError(
        f"{first} and {second.relative_to(root)} are different sensors. Join them as columns of one table, or {remedy}"
    )


def two_sensors(root: Path, files: Sequence[Path], labels: Mapping[Path, str]) -> tuple[Path, Path] | None:
    """Two files whose paths name different sensors. A name that is the file's label, in `labels`, names none."""
    if not root.is_dir():
        return None
    first_file_with: dict[frozenset[str], Path] = {}
    for file in files:
        sensors = _sensors_in(file.relative_to(root), labels.get(file, ""))
        if not sensors or sensors in first_file_with:
            continue
        for other_sensors, other_file in first_file_with.items():
            if sensors.isdisjoint(other_sensors):
                return other_file, file
        first_file_with[sensors] = file
    return None


def without_sensor(stem: str) -> str:
    """The name that the files of all sensors of one recording share: take_1 for take_1_accel."""
    found = _SENSOR.search(stem)
    if found is None:
        return stem
    before = stem[: found.start()]
    after = stem[found.end() :]
    return before[:-1] + after if before else after[1:]


def _sensors_in(path: Path, label: str) -> frozenset[str]:
    text = path.as_posix()
    if _SENSOR.fullmatch(label):
        text = text.replace(label, "", 1)
    return frozenset(str(found.lastgroup) for found in _SENSOR.finditer(text))


def _how_to_choose_one(
    root: Path, files: Sequence[Path], labels: Mapping[Path, str], example: Path, options: ReadOptions
) -> str:
    """Advice with the pattern that takes all files of the example's sensor, and keeps the fields of the user's own."""
    sensors = {file: _sensors_in(file.relative_to(root), labels.get(file, "")) for file in files}
    wanted = [file for file in files if sensors[file] == sensors[example]]
    parts = example.relative_to(root).parts
    level, in_name = _first_sensor(parts)
    sensor = in_name[0]
    needs_path_labels = not (options.label or options.intervals or options.labels_in_paths)

    candidates = []
    if needs_path_labels and not options.pattern:
        candidates += _patterns_with_labels(parts, level, sensor)
    candidates += narrowing.narrower_patterns(options.pattern or "*", parts, level, in_name)
    pattern = narrowing.first_that_selects(candidates, root, files, wanted)
    advice = f"choose one, as in --pattern {for_shell(pattern)}" if pattern else "keep each in a folder of its own"
    if pattern and needs_path_labels and len(parts) == 1:
        advice += f", and write {LABEL} in it where the names hold the class"

    is_top_folder = len(parts) > 1 and parts[0] == sensor
    if needs_path_labels and is_top_folder:
        by_top_folder = [LABEL] + ["*"] * (len(parts) - 1)
        advice += f"; if they are the classes, give --pattern {for_shell('/'.join(by_top_folder))}"
    return advice


def _patterns_with_labels(parts: Sequence[str], level: int, sensor: str) -> list[str]:
    """Where a name is the sensor's alone, as in walk/monday/accel.csv, the top folder is the class."""
    if level == 0 or Path(parts[level]).stem != sensor:
        return []
    names = [LABEL] + ["*"] * (len(parts) - 1)
    names[level] = parts[level]
    return ["/".join(names)]


def _first_sensor(parts: Sequence[str]) -> tuple[int, re.Match[str]]:
    """The first level of a path that names a sensor, and where it does."""
    matches = [_SENSOR.search(part) for part in parts]
    return next((level, found) for level, found in enumerate(matches) if found)
