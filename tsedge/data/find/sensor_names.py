"""Notices files that hold different sensors of one recording, which would pass for recordings or classes."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.tables.cells import for_shell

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
_JOIN = "Join them as columns of one table"


def two_sensors(root: Path, files: Sequence[Path], labels: Mapping[Path, str]) -> tuple[Path, Path] | None:
    """Two files whose paths name different sensors. A name that is the file's label, in `labels`, names none."""
    seen: dict[frozenset[str], Path] = {}
    for file in files if root.is_dir() else ():
        path = file.relative_to(root).as_posix()
        if _SENSOR.fullmatch(labels.get(file, "")):
            path = path.replace(labels[file], "", 1)
        kinds = frozenset(str(found.lastgroup) for found in _SENSOR.finditer(path))
        if kinds and kinds not in seen:
            for other_kinds, other in seen.items():
                if not kinds & other_kinds:
                    return other, file
            seen[kinds] = file
    return None


def different_sensors(root: Path, first: Path, second: Path, labelled: bool, by_folder: bool) -> TsedgeError:
    """The error for these files. `by_folder` says that nothing but the paths can give their labels."""
    problem = f"{first} and {second.relative_to(root)} are different sensors. {_JOIN}"
    if not labelled:
        return TsedgeError(f"{problem}, or give a file or folder that holds only one")
    parts = first.relative_to(root).parts
    level, sensor = next((at, found) for at, part in enumerate(parts) if (found := _SENSOR.search(part)))
    chosen = ["*"] * len(parts)
    chosen[level] = parts[level] if sensor[0] in (parts[level], Path(parts[level]).stem) else f"*{sensor[0]}*"
    if by_folder and level > 0 and Path(parts[level]).stem == sensor[0]:
        chosen[0] = "{label}"
    as_classes = "; if they are the classes, give --pattern " + for_shell(
        "/".join(["{label}"] + ["*"] * (len(parts) - 1))
    )
    is_top_folder = by_folder and len(parts) > 1 and parts[0] == sensor[0]
    return TsedgeError(
        f"{problem}, or choose one, as in --pattern {for_shell('/'.join(chosen))}{as_classes if is_top_folder else ''}"
    )


def refuse_simultaneous(root: Path, found: Mapping[Path, Sequence[Recording]], classes: Collection[str]) -> None:
    """Stop where the folders that would be classes hold the same recordings, as left/ and right/ do.

    Files of one name then have the same length or start in every folder, and files of other names have others.
    """
    spans: defaultdict[Path, dict[str, tuple[int, float]]] = defaultdict(dict)
    for file, recordings in found.items():
        folder, *rest = file.relative_to(root).parts
        if rest and folder in classes and recordings:
            times = recordings[0].times
            spans[Path(*rest)][folder] = (len(recordings[0].values), float(times.ticks[0]) if times else 0.0)
    if any(len(by_folder) < len(classes) or len(set(by_folder.values())) > 1 for by_folder in spans.values()):
        return
    # A protocol may give sub_1 the same length in every class; it gives no two recordings the same start.
    named = {
        span for name, by_folder in spans.items() if not re.search(r"\d", name.stem) for span in by_folder.values()
    }
    starts = {start for by_folder in spans.values() for _, start in by_folder.values()}
    if len(classes) > 1 and (len(named) > 1 or len(starts) > 1):
        name, folders = next(iter(spans)), sorted(classes)
        rest = ["*"] * len(name.parts)
        raise TsedgeError(
            f"{root / folders[0] / name} and {Path(folders[1], name)} were recorded together, so their folders seem to "
            f"be sensors. {_JOIN}, or choose one, as in --pattern {for_shell('/'.join([folders[0], *rest]))}; "
            f"if they are the classes, give --pattern {for_shell('/'.join(['{label}', *rest]))}"
        )
