"""Holds out the groups that --test-groups names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tsedge.data.label.labelling import Labelled
from tsedge.data.recordings import Recording, in_order, label_key
from tsedge.errors import TsedgeError, unknown
from tsedge.read_options import ReadOptions


@dataclass(frozen=True)
class GroupSplit:
    training: Labelled
    test: Labelled
    training_options: ReadOptions  # without the labels to ignore that only the test groups have


def hold_out_groups(labelled: Labelled, names: Sequence[str], options: ReadOptions) -> GroupSplit:
    _check_groups_exist(labelled.recordings, names)
    test_keys = set(map(_group_key, names))
    training = []
    test = []
    for recording in labelled.recordings:
        if _group_key(str(recording.group)) in test_keys:
            test.append(recording)
        else:
            training.append(recording)
    if not training:
        raise TsedgeError("--test-groups names every group, which leaves nothing to train on")

    # Training refuses to ignore a label that it lacks, as a misspelling. Here the test groups show that it is none.
    only_in_test = _label_keys(test) - _label_keys(training)
    ignored = tuple(label for label in options.ignore_labels if label_key(label) not in only_in_test)
    return GroupSplit(Labelled(training), Labelled(test), training_options=replace(options, ignore_labels=ignored))


def _check_groups_exist(recordings: Sequence[Recording], names: Sequence[str]) -> None:
    if any(recording.group is None for recording in recordings):
        raise TsedgeError("--test-groups needs groups: give --group COLUMN, or {group} in --pattern")
    groups = {str(recording.group) for recording in recordings}
    keys = set(map(_group_key, groups))
    for name in names:
        if _group_key(name) not in keys:
            raise unknown("group", name, in_order(groups))


def _group_key(name: str) -> str:
    """The same for 7, 07 and 7.0."""
    return label_key(name).lstrip("0")


def _label_keys(recordings: Sequence[Recording]) -> set[str]:
    return {label_key(name) for recording in recordings for name in recording.label_names}
