"""Works out which data file each interval belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath

from tsedge.data.find.sensor_names import without_sensor
from tsedge.data.label.intervals.interval import Interval
from tsedge.errors import TsedgeError, quoted
from tsedge.tables import cells

_SEPARATOR = re.compile(r"[\W_]")
_SUFFIX = re.compile(r"\.[a-z]\w*$")
_DROPPED_IN_UPLOADS = re.compile(r"[^-\w.]")

_FilesByPath = dict[tuple[str, ...], list[Path]]


@dataclass(frozen=True)
class Assignment:
    by_file: dict[Path, list[Interval]]  # for the files that have any
    unlisted: list[Path]  # the files that have none
    elsewhere: list[Interval]  # those of other files, such as the test data


def assign(intervals: Sequence[Interval], files: Sequence[Path], root: Path) -> Assignment:
    """The table may give any end of a file's path, with or without the suffix and the name of the sensor."""
    named_files = _named_files(intervals, files, root)
    by_file: dict[Path, list[Interval]] = {}
    elsewhere = []
    for interval in intervals:
        concerned = named_files[interval.file] if interval.file else files
        if len(concerned) > 1:
            raise TsedgeError(
                f"{interval.where}: fits {len(concerned)} of the data files, such as {concerned[0]} and "
                f"{concerned[1]}; it must name one, as a file column does"
            )
        if concerned:
            by_file.setdefault(concerned[0], []).append(interval)
        else:
            elsewhere.append(interval)
    unlisted = [file for file in files if file not in by_file]
    _refuse_near_misses(elsewhere, unlisted)
    return Assignment(by_file, unlisted, elsewhere)


def missing_files(elsewhere: Sequence[Interval], root: Path, usual_suffix: str) -> list[str]:
    """The files of these intervals that are not in a folder beside the data either, where test data lies."""
    paths = {interval.file: Path(*_path_parts(interval)) for interval in elsewhere}
    if not paths:
        return []
    above = root.absolute().parent
    folders = [above, *(folder for folder in above.glob("*/") if os.access(folder, os.X_OK))]

    def is_nearby(path: Path) -> bool:
        return any((folder / path).exists() or (folder / f"{path}{usual_suffix}").exists() for folder in folders)

    return [name for name, path in paths.items() if not is_nearby(path)]


def _path_parts(interval: Interval) -> tuple[str, ...]:
    return PurePosixPath(interval.file.replace("\\", "/")).parts


def _named_files(intervals: Sequence[Interval], files: Sequence[Path], root: Path) -> dict[str, list[Path]]:
    """The files that each name in the table fits. One that is spelt exactly goes before the others."""
    exact = _by_path_ends(files, lambda file: {file.name, file.stem})
    loose = _by_path_ends(files, _other_names)
    named: dict[str, list[Path]] = {}
    for interval in {interval.file: interval for interval in intervals}.values():
        parts = _path_parts(interval)
        named[interval.file] = exact.get(parts) or loose.get(parts, [])
        if interval.file_is_remote and not named[interval.file]:
            named[interval.file] = _copies_of(parts, exact, root)
    if any(interval.file_is_remote for interval in intervals):
        return _with_one_name_a_file(named)
    return named


def _other_names(file: Path) -> set[str]:
    """Its name without the sensor's, and as a web server stores an upload."""
    shared_stem = without_sensor(file.stem)
    as_uploaded = _DROPPED_IN_UPLOADS.sub("", file.name.replace(" ", "_"))
    return {shared_stem, shared_stem + file.suffix, as_uploaded}


def _by_path_ends(files: Sequence[Path], names_of: Callable[[Path], set[str]]) -> _FilesByPath:
    files_ending_in: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in files:
        for name in names_of(file):
            parts = (*file.absolute().parent.parts, name)
            for first in range(len(parts)):
                files_ending_in[parts[first:]].append(file)
    return files_ending_in


def _copies_of(remote: tuple[str, ...], files_ending_in: _FilesByPath, root: Path) -> list[Path]:
    """The files whose whole path below the root is an end of this one."""
    for first in range(len(remote)):
        end = remote[first:]
        copies = [file for file in files_ending_in.get(end, []) if len(file.relative_to(root).parts) <= len(end)]
        if copies:
            return copies
    return []


def _with_one_name_a_file(named: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """A server may hold train/1.csv and test/1.csv. A file belongs to the path that ends most like its own."""
    names_of: defaultdict[Path, list[str]] = defaultdict(list)
    for name, files in named.items():
        for file in files:
            names_of[file].append(name)
    settled: dict[str, list[Path]] = {name: [] for name in named}
    for file, names in names_of.items():
        shared = {name: _shared_folders(name, file) for name in names}
        best, *tied = [name for name in names if shared[name] == max(shared.values())]
        if tied:
            raise TsedgeError(
                f"{file} may be {quoted(best)} or {quoted(tied[0])} of the intervals; "
                "keep the data in folders that are named as those are"
            )
        settled[best].append(file)
    return settled


def _shared_folders(name: str, file: Path) -> int:
    """How many folders two paths have in common, from their files upwards."""
    pairs = zip(reversed(PurePosixPath(name).parent.parts), reversed(file.absolute().parent.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _refuse_near_misses(elsewhere: Sequence[Interval], unlisted: Sequence[Path]) -> None:
    """A file that the table spells a little differently would lose its events, and pass for background."""
    similar = _by_folder_and_name_start(unlisted)
    for interval in elsewhere:
        *folders, name = map(cells.key, _path_parts(interval))
        folder = folders[-1] if folders else ""
        meant = similar.get((folder, name)) or similar.get((folder, _SUFFIX.sub("", name)))
        if meant is None:
            continue
        # The folder further up tells train/walk/1 from test/walk/1.
        is_in_another_part = len(folders) > 1 and folders[-2] != cells.key(meant.absolute().parent.parent.name)
        if not is_in_another_part:
            raise TsedgeError(
                f"{interval.where}: names {quoted(interval.file)}, which is no data file, but is close to {meant}; "
                "write the file's name as it is"
            )


def _by_folder_and_name_start(files: Sequence[Path]) -> dict[tuple[str, str], Path]:
    """Each file under its folder and under "", for every start of its name: f2 and f2_accel for F2_accel.csv."""
    found: dict[tuple[str, str], Path] = {}
    for file in files:
        folder = cells.key(file.absolute().parent.name)
        stem = cells.key(file.stem)
        name_starts = [stem[: separator.start()] for separator in _SEPARATOR.finditer(stem)]
        for name_start in [*name_starts, stem]:
            found.setdefault(("", name_start), file)
            found.setdefault((folder, name_start), file)
    return found
