"""Gives each sample the label of its interval. An interval holds its start and not its end."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.join.joining import Joined
from tsedge.data.label.intervals import file_column, time_axis
from tsedge.data.label.intervals.file_column import Assignment
from tsedge.data.label.intervals.interval import Interval
from tsedge.data.label.intervals.reading import read_intervals
from tsedge.data.label.intervals.time_axis import Annotated
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import RecordingsByFile, Runs, label_key
from tsedge.data.renames import Renames
from tsedge.data.wording import shortened
from tsedge.errors import TsedgeError
from tsedge.read_options import ReadOptions
from tsedge.signal import dates

log = logging.getLogger(__name__)

_BETWEEN_INTERVALS = 0  # the code of a sample that no interval holds
_UNNAMED_LABEL = "event"  # of intervals to which neither their table nor --pattern gives one


def with_interval_labels(joined: Joined, purpose: Purpose) -> RecordingsByFile | None:
    """One table may serve the training and the test data, so a row need not concern these files.

    None for later data that the table does not list, and that has labels of its own or in its paths.
    """
    options = purpose.options
    intervals = read_intervals(options)
    assignment = file_column.assign(intervals, list(joined.files), joined.root)
    if not assignment.by_file:
        # Paths that name a table's events, such as F01/, do not name the class of a file without any.
        paths_name_events = intervals[0].label is None and options.background
        if not paths_name_events and _is_later_data_with_labels(joined, purpose):
            return None
        is_later_background = purpose.model and options.background
        if not is_later_background:
            example = assignment.unlisted[0]
            raise TsedgeError(f"{options.intervals} names none of the data files, such as {example.name}")
    _account_for_unlisted(joined, assignment, options)

    if intervals[0].label is None:
        assignment = _with_labels_from_paths(assignment, joined.names.labels, options)
    runs_of_listed = iter(_label_runs(joined.files, assignment, purpose))
    all_background = Runs.constant(options.background or "")
    labelled: RecordingsByFile = {}
    for file, recordings in joined.files.items():
        if file in assignment.by_file:
            labelled[file] = [replace(recording, labels=next(runs_of_listed)) for recording in recordings]
        else:
            labelled[file] = [replace(recording, labels=all_background) for recording in recordings]
    return labelled


def _is_later_data_with_labels(joined: Joined, purpose: Purpose) -> bool:
    if purpose.model is None:
        return False
    renames = Renames(purpose)
    known = set(map(label_key, purpose.model.labels))
    if joined.names.labels:
        return any(label_key(renames.class_of(label)) in known for label in joined.names.labels.values())
    if any(recording.labels for recordings in joined.files.values() for recording in recordings):
        return True
    in_paths = {label_key(renames.class_of(joined.names.model_classes[file])) for file in joined.files}
    return in_paths <= known


def _with_labels_from_paths(assignment: Assignment, labels: dict[Path, str], options: ReadOptions) -> Assignment:
    """For a table without labels, which says only when the event of each file happens."""
    if not labels and not options.rename:
        log.info(
            "%s has no labels, so its intervals are all %r; to name them, give --rename %s=NAME",
            options.intervals,
            _UNNAMED_LABEL,
            _UNNAMED_LABEL,
        )
    by_file: dict[Path, list[Interval]] = {}
    for file, intervals in assignment.by_file.items():
        by_file[file] = [replace(interval, label=labels.get(file, _UNNAMED_LABEL)) for interval in intervals]
    return replace(assignment, by_file=by_file)


def _account_for_unlisted(joined: Joined, assignment: Assignment, options: ReadOptions) -> None:
    """Refuse or report the files that the table lacks, and report those that only the table has."""
    unlisted = assignment.unlisted
    if unlisted and not options.background:
        raise TsedgeError(
            f"{options.intervals} has no interval for {shortened(unlisted)}. If nothing happens in such a file, name "
            "that class, as in --background none; to leave out all that the table does not cover, give "
            "--background none --ignore-label none"
        )
    example = unlisted[0] if unlisted else next(iter(joined.files))
    missing = file_column.missing_files(assignment.elsewhere, joined.root, example.suffix)
    if missing:
        level = logging.WARNING if unlisted else logging.INFO  # a misspelt name makes its file background
        log.log(level, "%s also lists files that are not among these: %s", options.intervals, shortened(missing))
    if unlisted:
        log.info(
            "%d of %d files have no interval, and are all %r", len(unlisted), len(joined.files), options.background
        )


def _label_runs(files: RecordingsByFile, assignment: Assignment, purpose: Purpose) -> list[Runs]:
    """The labels of each recording of the listed files, in their order."""
    annotated = [
        time_axis.annotate(recording, assignment.by_file[file])
        for file, recordings in files.items()
        if file in assignment.by_file
        for recording in recordings
    ]
    if not annotated:
        return []
    options = purpose.options
    model_rate = purpose.model.inputs.rate if purpose.model else None
    axes = time_axis.axes_of(annotated, options.rate or model_rate, options.time_unit)
    _report_points(annotated)
    return [_runs(one, axis, options.background or "") for one, axis in zip(annotated, axes, strict=True)]


def _report_points(annotated: Sequence[Annotated]) -> None:
    """A mark at a point in time does not say which samples belong to its event."""
    points = []
    for one in annotated:
        points += [interval for interval, (start, end) in zip(one.intervals, one.bounds, strict=True) if start == end]
    if len(points) == sum(len(one.intervals) for one in annotated):
        raise TsedgeError(f"{points[0].where}: this label, like all others, marks a point in time; give each an end")
    if points:
        places = list(dict.fromkeys(point.where for point in points))
        log.warning("left out the labels that mark a point in time, and so hold no sample: %s", shortened(places))


def _runs(annotated: Annotated, axis: Array, background: str) -> Runs:
    labels = dict.fromkeys(interval.label or "" for interval in annotated.intervals)
    code_of = {label: code for code, label in enumerate(labels, _BETWEEN_INTERVALS + 1)}
    codes = np.full(len(axis), _BETWEEN_INTERVALS, np.int32)
    for position, interval in enumerate(annotated.intervals):
        start, end = annotated.bounds[position]
        if start == end:
            continue
        inside = (axis >= start) & (axis < end)
        if not inside.any():
            raise _holds_no_sample(annotated, position, axis)
        code = code_of[interval.label or ""]
        earlier_codes = codes[inside]
        if np.any((earlier_codes != _BETWEEN_INTERVALS) & (earlier_codes != code)):
            raise TsedgeError(f"{interval.where}: overlaps an interval with another label")
        codes[inside] = code

    label_of_code = [background, *labels]
    runs = Runs.of(codes)
    return Runs(runs.starts, tuple(label_of_code[int(code)] for code in runs.names))


def _holds_no_sample(annotated: Annotated, position: int, axis: Array) -> TsedgeError:
    interval = annotated.intervals[position]
    first = dates.shown_time(float(axis[0]), annotated.date_form)
    last = dates.shown_time(float(axis[-1]), annotated.date_form)
    span = f"{interval.start} {'plus' if interval.duration_unit else 'to'} {interval.end}"
    message = (
        f"{interval.where}: {span} holds no sample of {annotated.recording.name}, which runs from {first} to {last}"
    )
    unit_is_known = annotated.date_form or interval.unit.is_stated or interval.unit.is_as_plotted
    bounds_are_numbers = not math.isnan(annotated.bounds[position].sum())
    if bounds_are_numbers and not unit_is_known:
        message += f". If the table is in another unit, name its columns {time_axis.HEADERS_WITH_UNITS}"
    if interval.unit.is_as_plotted and annotated.recording.times and not annotated.date_form:
        message += f". {time_axis.IF_DRAWN_OVER_ROWS}"
    return TsedgeError(message)
