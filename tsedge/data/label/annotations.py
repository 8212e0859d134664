"""Finds columns of numbers that are no measurements: flags, label codes and ids, which would leak the answer."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.read_options import is_numbered
from tsedge.tables.columns import channels_option, left_out

log = logging.getLogger(__name__)

_PROBE_STEP = 101  # samples between those that are first tried for fractions; a prime, to miss a signal's period

# A column that reaches both of these numbers of changes is a measurement.
_CHANGES_PER_SAMPLE = 0.02
_CHANGES_PER_LABEL_RUN = 2

_MOST_OWN_CHANGES_PER_RUN = 0.1  # a column with no more changes apart from the labels' only restates those
_FIRST_CODES = (-1, 0, 1)  # where the codes of a flag start
_LARGEST_CODE = 19
_MOST_CLASS_SHIFT = 0.25  # by which one value of a flag may shift the shares of the classes


class _Kind(Enum):
    MEASUREMENT = auto()
    RESTATEMENT = auto()  # changes only where the label or the recording does
    FLAG = auto()  # a few small numbers that change by themselves: a switch, or labels


def without_annotations(recordings: list[Recording], labels_from_paths: bool) -> list[Recording]:
    """Leave out the columns that restate the labels, and stop at those that may be labels as well as switches."""
    if recordings[0].whole:
        return recordings
    names = recordings[0].channel_names
    channels = range(len(names))
    kinds = [_kind(recordings, channel) for channel in channels]
    if _Kind.MEASUREMENT not in kinds:
        return recordings
    flags = [channel for channel in channels if kinds[channel] is _Kind.FLAG]
    restatements = [channel for channel in channels if kinds[channel] is _Kind.RESTATEMENT]
    if not flags and not restatements:
        return recordings
    kept = [channel for channel in channels if channel not in restatements]

    # Where each file would be a class of its own, a column is as likely to hold the labels as the paths are.
    paths_are_doubtful = labels_from_paths and _one_file_a_class(recordings)
    for flag in flags:
        may_be_the_labels = paths_are_doubtful or (labels_from_paths and is_numbered(names[flag]))
        if may_be_the_labels or _tells_the_class(recordings, flag):
            raise _ambiguous(
                names[flag],
                with_it=[names[channel] for channel in kept],
                without_it=[names[channel] for channel in kept if channel not in flags],
                suggest_as_label=labels_from_paths,
            )
    if not restatements:
        return recordings
    if paths_are_doubtful:
        others = [names[channel] for channel in channels if channel != restatements[0]]
        raise _ambiguous(names[restatements[0]], with_it=names, without_it=others, suggest_as_label=True)

    for channel in restatements:
        log.warning("%s", left_out(names[channel], "it changes only where the label or the recording does"))
    return [_with_channels(recording, kept) for recording in recordings]


def _with_channels(recording: Recording, channels: list[int]) -> Recording:
    names = recording.channel_names
    return replace(recording, values=recording.values[:, channels], channels=tuple(names[at] for at in channels))


def _kind(recordings: Sequence[Recording], channel: int) -> _Kind:
    columns = [recording.values[:, channel] for recording in recordings]
    if any(map(_shows_fractions, columns)):
        return _Kind.MEASUREMENT

    changes = list(map(_changes, columns))
    label_starts = [np.array(recording.labels.starts if recording.labels else [0]) for recording in recordings]
    sample_count = sum(map(len, columns))
    change_count = sum(map(len, changes))
    run_count = sum(map(len, label_starts))
    if change_count >= max(_CHANGES_PER_SAMPLE * sample_count, _CHANGES_PER_LABEL_RUN * run_count):
        return _Kind.MEASUREMENT

    values = _distinct_values(columns, changes)
    if len(values) < 2 or np.any(values != values.round()):
        return _Kind.MEASUREMENT
    own_change_count = sum(map(_count_own_changes, changes, label_starts))
    if own_change_count <= _MOST_OWN_CHANGES_PER_RUN * run_count:
        return _Kind.RESTATEMENT
    if values[0] in _FIRST_CODES and values[-1] <= _LARGEST_CODE:
        return _Kind.FLAG
    return _Kind.MEASUREMENT


def _shows_fractions(column: Array) -> bool:
    """A quick look that settles most columns. NaN is greater than nothing, so it counts as no fraction."""
    probes = column[::_PROBE_STEP]
    return bool(np.any(probes > probes.round()))


def _changes(column: Array) -> Array:
    """The positions at which a column takes a new value."""
    positions = np.flatnonzero(column[1:] != column[:-1]) + 1
    finite: Array = positions[np.isfinite(column[positions])]
    return finite


def _distinct_values(columns: Sequence[Array], changes: Sequence[Array]) -> Array:
    """In rising order. Each stands at the start of a column, or where that changes."""
    values = np.concatenate([column[np.r_[0, at]] for column, at in zip(columns, changes, strict=True)])
    return np.unique(values[np.isfinite(values)])


def _count_own_changes(changes: Array, label_starts: Array) -> int:
    """The changes that come with no new label. A mark on the first sample of a run ends one sample later."""
    with_labels = np.r_[label_starts, label_starts + 1]
    return len(np.setdiff1d(changes, with_labels))


def _one_file_a_class(recordings: Sequence[Recording]) -> bool:
    return len({recording.labels for recording in recordings}) == len(recordings)


def _tells_the_class(recordings: Sequence[Recording], channel: int) -> bool:
    """Whether the classes have other shares where the column has one of its values than they have in all."""
    by_value = _class_samples_by_value(recordings, channel)
    overall: Counter[str] = sum(by_value.values(), Counter())
    return any(_total_variation(counts, overall) > _MOST_CLASS_SHIFT for counts in by_value.values())


def _class_samples_by_value(recordings: Sequence[Recording], channel: int) -> dict[float, Counter[str]]:
    """For each value of a column, how many samples of each class have it."""
    by_value: defaultdict[float, Counter[str]] = defaultdict(Counter)
    for recording in recordings:
        if recording.labels is None:
            continue
        column = recording.values[:, channel]
        # Neither the value nor the label changes between two of these starts.
        starts = np.union1d(_changes(column), recording.labels.starts)
        lengths = np.diff(starts, append=len(column))
        runs = np.searchsorted(recording.labels.starts, starts, "right") - 1
        for start, length, run in zip(starts, lengths, runs, strict=True):
            value = float(np.nan_to_num(column[start]))
            by_value[value][recording.labels.names[run]] += int(length)
    return by_value


def _total_variation(part: Counter[str], whole: Counter[str]) -> float:
    """The share of samples that would have to change their class to make two distributions the same."""
    differences = [abs(part[name] / part.total() - whole[name] / whole.total()) for name in whole]
    return sum(differences) / 2


def _ambiguous(column: str, with_it: Sequence[str], without_it: Sequence[str], suggest_as_label: bool) -> TsedgeError:
    message = f"column {quoted(column)} looks like labels: it holds a few whole numbers that seldom change. "
    if suggest_as_label:
        message += f"If these are the labels, give --label {for_shell(column)}. "
    return TsedgeError(
        f"{message}If a sensor gives it, give {channels_option(with_it)}; "
        f"if it is an annotation, which would give the answer away, {channels_option(without_it)}"
    )
