"""Applies --rename to recordings, wherever their labels came from."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording, Runs, in_order, is_label, label_key
from tsedge.data.renames import Renames
from tsedge.data.wording import listed
from tsedge.errors import TsedgeError, for_shell, quoted

log = logging.getLogger(__name__)


def renamed(recordings: list[Recording], purpose: Purpose) -> list[Recording]:
    if not purpose.labelled or not purpose.options.rename:
        return recordings
    renames = Renames(purpose)
    labels = in_order({name for recording in recordings for name in recording.label_names})
    class_of = {label: renames.class_of(label) for label in labels}
    _refuse_old_names(class_of, purpose)
    _check_all_are_used(renames, class_of, purpose)
    return [
        replace(recording, labels=_renamed_runs(recording.labels, class_of)) if recording.labels else recording
        for recording in recordings
    ]


def _renamed_runs(runs: Runs, class_of: dict[str, str]) -> Runs:
    return Runs(runs.starts, tuple(class_of[name] for name in runs.names))


def _refuse_old_names(class_of: dict[str, str], purpose: Purpose) -> None:
    """--background and --ignore-label come after the renames, so they cannot name a label that has gone."""
    options = purpose.options
    class_keys = set(map(label_key, class_of.values()))
    gone = {label_key(label): new for label, new in class_of.items() if label_key(label) not in class_keys}
    named = [("--ignore-label", label) for label in options.ignore_labels]
    if options.background:
        named.append(("--background", options.background))
    for option, label in named:
        if label_key(label) in gone:
            raise TsedgeError(
                f"the label {quoted(label)} is renamed, and {option} takes the new name: "
                f"give {option} {for_shell(gone[label_key(label)])} in its place"
            )


def _check_all_are_used(renames: Renames, class_of: dict[str, str], purpose: Purpose) -> None:
    """Later data may lack any class, so there an unused rename is suspect only where the model lacks a class."""
    used = {rename for label in class_of for rename in renames.claiming(label)}
    unused = [rename for rename in renames.all if rename not in used]
    if not unused:
        return
    labels = list(filter(is_label, class_of))
    message = f"{unused[0]} renames no label of this data, which has {listed(labels)}"
    if purpose.model is None:
        raise TsedgeError(message)
    expected = [*purpose.model.labels, *purpose.options.ignore_labels]
    classes = [class_of[label] for label in labels] + [unused[0].new]
    if not _keys(classes) <= _keys(expected):
        log.warning("%s; a glob passes over the model's own classes", message)


def _keys(labels: Sequence[str]) -> set[str]:
    return set(map(label_key, labels))
