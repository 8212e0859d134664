"""Notices folders that hold different sensors of the same recordings, as left/ and right/ do."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tsedge.data.recordings import Recording, RecordingsByFile
from tsedge.errors import for_shell


@dataclass(frozen=True)
class _Extent:
    """What two sensors of one recording have in common."""

    samples: int
    start: float  # the first timestamp, or 0 without any


def why_folders_are_sensors(root: Path, files: RecordingsByFile) -> str | None:
    """The message for top folders that were recorded together.

    Files of one name then have the same length and start in every folder, and files of other names have others.
    """
    extents: defaultdict[Path, dict[str, _Extent]] = defaultdict(dict)  # by the path within a folder, then by folder
    for file, recordings in files.items():
        if root in (file, file.parent):
            return None
        folder, *within = file.relative_to(root).parts
        extents[Path(*within)][folder] = _extent(recordings[0])
    folders = sorted({folder for by_folder in extents.values() for folder in by_folder})
    if len(folders) < 2:
        return None

    shared_extents = {}
    for name, by_folder in extents.items():
        if len(by_folder) < len(folders) or len(set(by_folder.values())) > 1:
            return None
        shared_extents[name] = by_folder[folders[0]]

    # A protocol may give sub_1 the same length in every class, but it gives no two recordings the same start.
    of_unnumbered_files = {extent for name, extent in shared_extents.items() if not re.search(r"\d", name.stem)}
    starts = {extent.start for extent in shared_extents.values()}
    if len(of_unnumbered_files) > 1 or len(starts) > 1:
        return _message(root, folders, example=next(iter(extents)))
    return None


def _extent(recording: Recording) -> _Extent:
    if recording.times and len(recording.values):
        return _Extent(len(recording.values), start=float(recording.times.ticks[0]))
    return _Extent(len(recording.values), start=0.0)


def _message(root: Path, folders: list[str], example: Path) -> str:
    below = "/*" * len(example.parts)
    return (
        f"{root / folders[0] / example} and {Path(folders[1], example)} were recorded together, so their folders seem "
        "to be sensors. Join them as columns of one table, "
        f"or choose one, as in --pattern {for_shell(folders[0] + below)}; "
        f"if they are the classes, give --pattern {for_shell('{label}' + below)}"
    )
