"""Works out which data file each interval belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tsedge.data.label.intervals.table import Interval
from tsedge.errors import TsedgeError, quoted
from tsedge.tables import cells

_SEPARATOR = re.compile(r"[\W_]")
_SUFFIX = re.compile(r"\.[a-z]\w*$")


@dataclass(frozen=True)
class Assignment:
    by_file: dict[Path, list[Interval]]  # for the files that have any
    unlisted: list[Path]  # the files that have none
    elsewhere: list[Interval]  # those of other files, such as the test data


def assign(intervals: Sequence[Interval], files: Sequence[Path]) -> Assignment:
    """The table may give any end of a file's path, with or without the suffix."""
    files_ending_in = _by_path_ends(files)
    by_file: dict[Path, list[Interval]] = {}
    elsewhere = []
    for interval in intervals:
        parts = _path_parts(interval)
        concerned = files_ending_in.get(parts, []) if parts else files
        if len(concerned) > 1:
            raise TsedgeError(
                f"{interval.where}: fits {len(concerned)} of the data files; its file column must name one"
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


def _by_path_ends(files: Sequence[Path]) -> dict[tuple[str, ...], list[Path]]:
    files_ending_in: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in files:
        path = file.absolute()
        for parts in {path.parts, path.with_suffix("").parts}:
            for first in range(len(parts)):
                files_ending_in[parts[first:]].append(file)
    return files_ending_in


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
