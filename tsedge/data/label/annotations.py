"""Finds columns of numbers that are no measurements: flags, label codes and ids, which would leak the answer."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import is_numbered
from tsedge.tables import cells
from tsedge.tables.columns import channels_option, left_out

log = logging.getLogger(__name__)

_SELDOM = 0.02  # changes for each sample
_LARGEST_CODE = 19
_TELLING = 0.25  # by how much one value of a column may shift the shares of the classes


class _Kind(Enum):
    MEASUREMENT = auto()
    RESTATEMENT = auto()  # changes only where the label or the recording does
    FLAG = auto()  # a few small numbers that change by themselves: a switch, or labels


def without_annotations(recordings: list[Recording], labels_from_paths: bool) -> list[Recording]:
    """Leave out the columns that restate the labels, and stop at those that may be labels as well as switches."""
    names = recordings[0].channel_names
    if recordings[0].whole:
        return recordings
    kinds = [_kind(recordings, channel) for channel in range(len(names))]
    if _Kind.MEASUREMENT not in kinds:
        return recordings
    kept = [channel for channel, kind in enumerate(kinds) if kind is not _Kind.RESTATEMENT]
    flags = [channel for channel, kind in enumerate(kinds) if kind is _Kind.FLAG]
    for channel in flags:
        may_be_the_labels = labels_from_paths and (is_numbered(names[channel]) or _one_file_a_class(recordings))
        if may_be_the_labels or _tells_the_class(recordings, channel):
            raise _ambiguous(names, channel, kept, flags, labels_from_paths)
    if len(kept) == len(names):
        return recordings
    for channel, kind in enumerate(kinds):
        if kind is _Kind.RESTATEMENT:
            if labels_from_paths and _one_file_a_class(recordings):
                raise _ambiguous(names, channel, range(len(names)), [channel], labels_from_paths)
            log.warning("%s", left_out(names[channel], "it changes only where the label or the recording does"))
    return [
        replace(one, values=one.values[:, kept], channels=tuple(one.channel_names[at] for at in kept))
        for one in recordings
    ]


def _kind(recordings: Sequence[Recording], channel: int) -> _Kind:
    columns = [one.values[:, channel] for one in recordings]
    if any(np.any(column[::101] > column[::101].round()) for column in columns):
        return _Kind.MEASUREMENT
    changes = list(map(_changes, columns))
    label_starts = [np.array(one.labels.starts if one.labels else [0]) for one in recordings]
    runs = sum(map(len, label_starts))
    if sum(map(len, changes)) >= max(_SELDOM * sum(map(len, columns)), 2 * runs):
        return _Kind.MEASUREMENT
    seen = np.concatenate([column[np.r_[0, at]] for at, column in zip(changes, columns, strict=True)])
    seen = np.unique(seen[np.isfinite(seen)])
    if len(seen) < 2 or np.any(seen != seen.round()):
        return _Kind.MEASUREMENT
    # A mark on the first sample of a run ends one sample later.
    own = sum(
        len(np.setdiff1d(at, np.r_[starts, starts + 1])) for at, starts in zip(changes, label_starts, strict=True)
    )
    if own <= 0.1 * runs:
        return _Kind.RESTATEMENT
    return _Kind.FLAG if -1 <= seen[0] <= 1 and seen[-1] <= _LARGEST_CODE else _Kind.MEASUREMENT


def _changes(column: Array) -> Array:
    at = np.flatnonzero(column[1:] != column[:-1]) + 1
    found: Array = at[np.isfinite(column[at])]
    return found


def _one_file_a_class(recordings: Sequence[Recording]) -> bool:
    return len({one.labels for one in recordings}) == len(recordings)


def _tells_the_class(recordings: Sequence[Recording], channel: int) -> bool:
    """Whether the classes have other shares where the column has one of its values than they have in all."""
    by_value: defaultdict[float, Counter[str]] = defaultdict(Counter)
    for one in recordings:
        if one.labels:
            column = one.values[:, channel]
            starts = np.union1d(_changes(column), one.labels.starts)
            runs = np.searchsorted(one.labels.starts, starts, "right") - 1
            for start, length, run in zip(starts, np.diff(starts, append=len(column)), runs, strict=True):
                by_value[float(np.nan_to_num(column[start]))][one.labels.names[run]] += int(length)
    overall: Counter[str] = sum(by_value.values(), Counter())
    for counts in by_value.values():
        shift = sum(abs(counts[name] / counts.total() - overall[name] / overall.total()) for name in overall) / 2
        if shift > _TELLING:
            return True
    return False


def _ambiguous(
    names: Sequence[str], channel: int, kept: Sequence[int], flags: Sequence[int], labels_from_paths: bool
) -> TsedgeError:
    with_it = channels_option([names[at] for at in kept])
    without_it = channels_option([names[at] for at in kept if at not in flags])
    as_labels = (
        f"If these are the labels, give --label {cells.for_shell(names[channel])}. " if labels_from_paths else ""
    )
    return TsedgeError(
        f"column {quoted(names[channel])} looks like labels: it holds a few whole numbers that seldom change. "
        f"{as_labels}If a sensor gives it, give {with_it}; "
        f"if it is an annotation, which would give the answer away, {without_it}"
    )
