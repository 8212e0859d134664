"""The label stage. Labels come from a table of intervals, from --pattern, from a column, or from the paths."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge import limits
from tsedge.data.join.joining import Joined
from tsedge.data.label import path_labels, rival_labels, unusable_channels
from tsedge.data.label.annotations import without_annotations
from tsedge.data.label.intervals.labels import with_interval_labels
from tsedge.data.label.renaming import renamed
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording, RecordingsByFile, Runs
from tsedge.data.renames import Renames
from tsedge.data.wording import short_name, shortened
from tsedge.errors import TsedgeError, for_shell, quoted

log = logging.getLogger(__name__)

_MANY_CHANNELS = 32  # a table with more may hold a series in each row
_SHOWN_CHANNELS = 20


class NoLabels(TsedgeError):
    """The data has no labels, and no option says where they are."""


@dataclass(frozen=True)
class Labelled:
    """Recordings with the same channels. All have labels, if the purpose needs them."""

    recordings: list[Recording]


@dataclass(frozen=True)
class _Assigned:
    files: RecordingsByFile
    guessed_from_paths: bool = False  # the paths gave the labels, though no option said so


def label_files(joined: Joined, purpose: Purpose) -> Labelled:
    assigned = _Assigned(joined.files)
    if purpose.labelled:
        assigned = _assign_labels(joined, purpose)
        assigned = _without_unlabelled(assigned, joined.root, purpose)
    if assigned.guessed_from_paths:
        path_labels.check_class_folders(joined, assigned.files, purpose.options)

    # Notices have waited until here, so that an error about the labels comes alone.
    _give_notices(joined)

    _check_same_channels(joined, assigned.files)
    recordings = _with_names_and_groups(joined, assigned.files)
    names = joined.channels if purpose.model else recordings[0].channel_names
    unusable_channels.refuse_empty(joined.root, recordings, names)
    channels_were_chosen = purpose.model or purpose.options.channels
    if not channels_were_chosen:
        unusable_channels.refuse_sparse(joined.root, recordings)
        recordings = without_annotations(recordings, assigned.guessed_from_paths)
    return Labelled(renamed(recordings, purpose))


def _assign_labels(joined: Joined, purpose: Purpose) -> _Assigned:
    """From the first source that has labels. Recordings that it does not cover stay as they are."""
    root = joined.root
    files = joined.files
    options = purpose.options
    if options.intervals:
        from_intervals = with_interval_labels(joined, purpose)
        if from_intervals is not None:
            return _Assigned(from_intervals)

    if joined.names.labels:
        return _Assigned(_with_labels(files, joined.names.labels))

    with_label_column = [file for file, recordings in files.items() if _has_label_column(recordings)]
    if with_label_column:
        if not options.label:
            rival_labels.refuse_files_without_column(files, with_label_column)
            if purpose.model is None:
                rival_labels.refuse_rival_folders(root, files, options.pattern)
        return _Assigned(files)

    if purpose.model:
        classes = {file: joined.names.model_classes[file] for file in files}
        # The --label of training does not stand in the way of later data that is sorted into the model's classes.
        all_are_known = set(map(Renames(purpose).class_of, classes.values())) <= set(purpose.model.labels)
        if all_are_known or not options.label:
            return _Assigned(_with_labels(files, classes))
    elif not options.label:
        classes = path_labels.guess(root, list(files), purpose)
        rival_labels.refuse_rival_columns(root, files, classes, options.pattern)
        return _Assigned(_with_labels(files, classes), guessed_from_paths=True)
    return _Assigned(files)


def _has_label_column(recordings: Sequence[Recording]) -> bool:
    return any(recording.labels is not None for recording in recordings)


def _with_labels(files: RecordingsByFile, labels: dict[Path, str]) -> RecordingsByFile:
    labelled = dict(files)
    for file, recordings in files.items():
        if file in labels:
            runs = Runs.constant(labels[file])
            labelled[file] = [replace(recording, labels=runs) for recording in recordings]
    return labelled


def _without_unlabelled(assigned: _Assigned, root: Path, purpose: Purpose) -> _Assigned:
    kept: RecordingsByFile = {}
    unlabelled = []
    for file, recordings in assigned.files.items():
        with_labels = [recording for recording in recordings if recording.has_labels]
        if with_labels:
            kept[file] = with_labels
        else:
            unlabelled.append(file)
    if not kept:
        raise _no_labels(root, assigned.files[unlabelled[0]][0].channel_names, purpose.options.label)
    if unlabelled and assigned.guessed_from_paths:
        in_class_folders = path_labels.pattern_at(root, next(iter(kept)), level=0, given=purpose.options.pattern)
        raise TsedgeError(
            f"{shortened(unlabelled)} lies beside the folders of the classes; move it into one, or leave it out with "
            f"--pattern {for_shell(in_class_folders)}"
        )
    _report_left_out(unlabelled, "no labels")
    return replace(assigned, files=kept)


def _no_labels(root: Path, channels: Sequence[str], label_column: str | None) -> TsedgeError:
    if label_column:
        shown = ", ".join(channels[:_SHOWN_CHANNELS])
        return TsedgeError(f"{root} has no label column {quoted(label_column)}; its channels are {shown}")
    message = f"{root} has no labels; give a folder per class, --label COLUMN, --pattern or --intervals"
    if len(channels) > _MANY_CHANNELS:
        message += ". For a whole series in each row, give --row-channels N too"
    return NoLabels(message)


def _give_notices(joined: Joined) -> None:
    """Each note of the readers once, and the files that gave no recordings."""
    notes = [note for recordings in joined.files.values() for recording in recordings for note in recording.notes]
    for note in dict.fromkeys(notes):
        log.warning("%s", note)
    _report_left_out(joined.skipped.unfit, "does not fit --pattern")
    _report_left_out(joined.skipped.tableless, "no rows of numbers")
    _report_left_out(joined.skipped.foreign, "no reader knows the format (`tsedge plugins` lists them)")
    _report_left_out(joined.skipped.stray, "the folder's recordings have another format (--pattern can choose one)")


def _report_left_out(files: Sequence[Path], reason: str) -> None:
    if files:
        log.warning("left out %s: %s", shortened(files), reason)


def _check_same_channels(joined: Joined, kept: RecordingsByFile) -> None:
    limits.check("channels", len(joined.channels), limits.CHANNELS)
    misfits = [message for file, message in joined.misfits.items() if file in kept]
    if misfits:
        raise TsedgeError(misfits[0])


def _with_names_and_groups(joined: Joined, files: RecordingsByFile) -> list[Recording]:
    """One list, in which names lack the root, and a {group} in the path goes before that of a column."""
    named = []
    for file, recordings in files.items():
        for recording in recordings:
            name = short_name(recording, file, joined.root)
            group = joined.names.groups.get(file, recording.group)
            named.append(replace(recording, name=name, group=group))
    return named
