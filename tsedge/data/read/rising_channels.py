"""Finds the files in which a channel passed for a clock, as a temperature does while it rises evenly."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, RecordingsByFile

_RISES_PER_FALL = 4  # a column with more rises than this for each fall may be a clock


def channels_to_read_again(files: RecordingsByFile) -> dict[Path, tuple[str, ...]]:
    """The files that lack only columns which other files show to be measurements, and the channels to ask of them."""
    first_recordings = {file: recordings[0] for file, recordings in files.items()}
    doubted = {file: set(recording.doubted_channels) for file, recording in first_recordings.items()}
    all_doubted = set().union(*doubted.values())
    if not all_doubted:
        return {}

    measured = _measured(all_doubted, first_recordings.values())
    all_channels = max((recording.channel_names for recording in first_recordings.values()), key=len)
    again = {}
    for file, recording in first_recordings.items():
        regained = doubted[file] & measured
        if regained and regained.union(recording.channel_names) == set(all_channels):
            again[file] = all_channels
    return again


def _measured(names: Collection[str], recordings: Iterable[Recording]) -> set[str]:
    """Those of these columns that do not rise like a clock in some recording."""
    measured = set()
    for recording in recordings:
        for name, column in zip(recording.channel_names, recording.values.T, strict=True):
            if name in names and not _mostly_rises(column):
                measured.add(name)
    return measured


def _mostly_rises(column: Array) -> bool:
    steps = np.diff(column)
    return bool(np.count_nonzero(steps > 0) > _RISES_PER_FALL * np.count_nonzero(steps < 0))
