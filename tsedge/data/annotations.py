"""Finds columns of numbers that are no measurements: flags, label codes and ids, which would leak the answer."""

import logging
from dataclasses import replace

import numpy as np

from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.samples.columns import left_out

log = logging.getLogger(__name__)


def without_annotations(recordings: list[Recording], labels_from_names: bool) -> list[Recording]:
    names = recordings[0].channel_names
    marked = [] if recordings[0].whole else [at for at in range(len(names)) if _is_annotation(recordings, at)]
    kept = [channel for channel in range(len(names)) if channel not in marked]
    if not marked or not kept:
        return recordings
    if labels_from_names:
        raise TsedgeError(
            f"column {names[marked[0]]!r} looks like labels. Give --label '{names[marked[0]]}', or, "
            "if each file is one class, name the channels with --channels"
        )
    for channel in marked:
        log.warning("%s", left_out(names[channel], "it looks like an annotation"))
    return [
        replace(one, values=one.values[:, kept], channels=tuple(one.channel_names[at] for at in kept))
        for one in recordings
    ]


def _is_annotation(recordings: list[Recording], channel: int) -> bool:
    """Whole numbers that seldom change: a few small ones, or any that change where the labels do."""
    columns = [one.values[:, channel] for one in recordings]
    if any(np.any(column[::101] > column[::101].round()) for column in columns):
        return False
    changes = [np.flatnonzero(column[1:] != column[:-1]) + 1 for column in columns]
    changes = [at[np.isfinite(column[at])] for at, column in zip(changes, columns, strict=True)]
    starts = [one.labels.starts if one.labels else (0,) for one in recordings]
    if sum(map(len, changes)) >= max(0.02 * sum(map(len, columns)), sum(map(len, starts))):
        return False
    seen = np.concatenate([column[np.r_[0, at]] for at, column in zip(changes, columns, strict=True)])
    seen = np.unique(seen[np.isfinite(seen)])
    if len(seen) < 2 or np.any(seen != seen.round()):
        return False
    own = sum(len(np.setdiff1d(at, runs)) for at, runs in zip(changes, starts, strict=True))
    return bool((-1 <= seen[0] <= 1 and seen[-1] < 20) or own <= 0.1 * sum(map(len, starts)))
