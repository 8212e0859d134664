"""Reads a file or folder through the reader plugins, and gives its recordings their labels and groups."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.data.find import paths, sensor_files
from tsedge.data.label import labelling, path_labels
from tsedge.data.read.annotations import without_annotations
from tsedge.data.read.sparse import refuse_sparse_channels
from tsedge.data.recordings import Recording, Request
from tsedge.errors import TsedgeError, quoted
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ReaderSpec
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables.cells import loose_key
from tsedge.tables.columns import MayBeChannel
from tsedge.tables.layout import NoTable

log = logging.getLogger(__name__)

_NOTES = (".txt", ".log")  # files that may hold words in place of a table
_RISES_FOR_A_FALL = 4  # a column with more of them may be a clock


def read(
    path: Path,
    reading: ReadOptions,
    expected: Inputs | None = None,
    known: Collection[str] | None = None,
    labelled: bool = True,
) -> list[Recording]:
    """Recordings with the same channels. `expected` and `known` are a trained model's inputs and classes."""
    readers = sorted(discover().all(ReaderSpec), key=lambda reader: reader.general)
    files, foreign = _files(path, reading, {suffix for reader in readers for suffix in reader.suffixes})
    chosen, fields = _select(path, files, reading, known, labelled)
    found, tableless = _read_files(path, chosen, reading, expected, readers)
    found = _with_rising_channels(path, found, reading, readers) if expected is None else found
    unfit = [file for file in files if file not in chosen]
    _refuse_near_misses(path, unfit, found, reading, expected, readers)
    # Notices wait until the labels are found, since data without any may be read again.
    notes = dict.fromkeys(note for recordings in found.values() for one in recordings for note in one.notes)
    from_paths = False
    if labelled:
        rate = reading.rate or (expected.rate if expected else None)
        result = labelling.label(path, found, fields, reading, known, rate)
        found, from_paths = result.files, result.from_paths
    if from_paths:
        _check_class_folders(path, found, [] if reading.pattern else [*foreign, *tableless])
    for note in notes:
        log.warning("%s", note)
    labelling.leave_out(unfit, "does not fit --pattern")
    labelling.leave_out(tableless, "no rows of numbers")
    labelling.leave_out(foreign, "no reader knows the format (`tsedge plugins` lists them)")

    base = path if path.is_dir() else path.parent
    recordings = [
        replace(
            one,
            name=one.name.replace(str(file), str(file.relative_to(base)), 1),
            group=fields.get(file, {}).get("group", one.group),
        )
        for file, group in found.items()
        for one in group
    ]
    recordings = align(recordings, expected)
    for channel, name in enumerate(expected.channels if expected else recordings[0].channel_names):
        if all(np.isnan(one.values[0, channel]) and np.isnan(one.values[:, channel]).all() for one in recordings):
            raise TsedgeError(f"{path}: the channel {quoted(name)} has no values; --channels chooses others")
    if expected or reading.channels:
        return recordings
    refuse_sparse_channels(path, recordings)
    return without_annotations(recordings, from_paths)


def _files(path: Path, reading: ReadOptions, suffixes: Collection[str]) -> tuple[list[Path], list[Path]]:
    """The files to read, and those in formats that no reader knows."""
    if not path.exists():
        raise TsedgeError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path], []
    files = paths.data_files(path, suffixes)
    if reading.intervals:
        table = Path(reading.intervals).resolve()
        files = [file for file in files if file.resolve() != table]
    if not files:
        raise TsedgeError(f"{path} holds no data files ({', '.join(sorted(suffixes))})")
    return files, paths.foreign_files(path, suffixes)


def _select(
    root: Path, files: list[Path], reading: ReadOptions, known: Collection[str] | None, labelled: bool
) -> tuple[dict[Path, None], dict[Path, dict[str, str]]]:
    """The files that are meant, in order, and the fields that --pattern takes from their paths."""
    fields = paths.match_pattern(reading.pattern, root, files) if reading.pattern else {}
    if reading.pattern and not fields and known is None:
        raise TsedgeError(f"--pattern {quoted(reading.pattern)} fits no file; one is {files[0]}")
    labels = {file: values["label"] for file, values in fields.items() if "label" in values}
    # Data to predict on is named as it comes, so there the pattern of training only chooses among sensors.
    predicting = known is not None and not labelled
    if fields and (not predicting or sensor_files.two_sensors(root, files, labels)):
        files = list(fields)
    if known is not None and not labels:
        labels = {file: name for file, name in path_labels.among_known(root, files, known).items() if name in known}
    if pair := sensor_files.two_sensors(root, files, labels):
        by_folder = not (reading.label or reading.intervals)
        raise sensor_files.different_sensors(root, *pair, labelled=not predicting, by_folder=by_folder)
    return dict.fromkeys(files), fields


def _read_files(
    root: Path, files: Collection[Path], reading: ReadOptions, expected: Inputs | None, readers: Sequence[ReaderSpec]
) -> tuple[labelling.Files, list[Path]]:
    """The recordings of each file, and the text files of a folder that hold no table."""
    found, tableless = {}, []
    for file in files:
        try:
            recordings = _read_file(Request(file, reading, expected, file == root), readers)
        except NoTable:
            may_be_notes = file != root and file.suffix.lower() in _NOTES
            if not may_be_notes or (file.stat().st_size and not paths.is_prose(file)):
                raise
            recordings = []
        if recordings:
            found[file] = recordings
        else:
            tableless.append(file)
    if not found:
        raise TsedgeError(f"{root} holds no samples")
    return found, tableless


def _with_rising_channels(
    root: Path, found: labelling.Files, reading: ReadOptions, readers: Sequence[ReaderSpec]
) -> labelling.Files:
    """Read again the files in which a column passed for a clock, where other files show it to be a measurement."""
    doubted = {
        file: {note.column for note in recordings[0].notes if isinstance(note, MayBeChannel)}
        | set(recordings[0].doubted_channels)
        for file, recordings in found.items()
    }
    names = set().union(*doubted.values())
    if not names:
        return found
    measured = {
        name
        for first, *_ in found.values()
        for name, column in zip(first.channel_names, first.values.T, strict=True)
        if name in names and not _mostly_rises(column)
    }
    widest = max((first.channel_names for first, *_ in found.values()), key=len)
    again = {}
    for file, (first, *_) in found.items():
        regained = doubted[file] & measured
        if regained and {*first.channel_names, *regained} == set(widest):
            again[file] = _read_file(Request(file, replace(reading, channels=widest), None, file == root), readers)
    return found | again


def _mostly_rises(column: Array) -> bool:
    steps = np.diff(column)
    return bool(np.count_nonzero(steps > 0) > _RISES_FOR_A_FALL * np.count_nonzero(steps < 0))


def _refuse_near_misses(
    root: Path,
    unfit: Sequence[Path],
    found: labelling.Files,
    reading: ReadOptions,
    expected: Inputs | None,
    readers: Sequence[ReaderSpec],
) -> None:
    """A pattern may leave files out, but not a recording like the others whose name is only spelt differently."""
    first = next(iter(found.values()))[0]
    for file in paths.near_misses(reading.pattern or "", root, unfit):
        try:
            recordings = _read_file(Request(file, reading, expected, alone=False), readers)
        except TsedgeError:
            continue
        if recordings and recordings[0].channel_names == first.channel_names:
            raise TsedgeError(
                f"{file} is a recording like the others, but does not quite fit --pattern {quoted(reading.pattern)}; "
                "rename it, move it away, or change the pattern"
            )


def _check_class_folders(root: Path, found: labelling.Files, unread: Sequence[Path]) -> None:
    """Where the folders are the classes, none may vanish, and they must not be sensors."""
    classes = {name for group in found.values() for one in group if one.labels for name in one.labels.names}
    by_folder = {file.relative_to(root).parts[0] for file in found} == classes
    if not by_folder:
        return
    sensor_files.refuse_simultaneous(root, found, classes)
    for file in unread:
        folder, *rest = file.relative_to(root).parts
        if rest and folder not in classes and not (file.suffix.lower() in _NOTES and paths.is_prose(file)):
            raise TsedgeError(
                f"the class {quoted(folder)} would be lost, since none of its files can be read, such as {file}; "
                "save them in a format that `tsedge plugins` lists, or move the folder away"
            )


def _read_file(request: Request, readers: Sequence[ReaderSpec]) -> list[Recording]:
    suffix = request.path.suffix.lower()
    for reader in [reader for reader in readers if suffix in reader.suffixes] or [r for r in readers if r.general]:
        recordings: list[Recording] | None = reader.load()(request)
        if recordings is not None:
            return recordings
    raise TsedgeError(f"{request.path}: no reader knows this file")


def align(recordings: list[Recording], expected: Inputs | None) -> list[Recording]:
    """Put every recording's channels in one order: the model's, or that of the first recording with names."""
    first = next((one for one in recordings if Inputs(one.channel_names).named), recordings[0])
    inputs = expected or Inputs(first.channel_names)
    limits.check("channels", len(inputs.channels), limits.CHANNELS)
    wanted, owner = list(map(loose_key, inputs.channels)), "the model takes" if expected else f"{first.name} has"
    aligned = []
    for one in recordings:
        names = list(map(loose_key, one.channels))
        if one.values.shape[1] != len(wanted):
            found = f" ({', '.join(one.channels[:12])})" if one.channels else ""
            raise TsedgeError(f"{one.name} has {one.values.shape[1]} channels{found}, but {owner} {len(wanted)}")
        if names != wanted and set(names) == set(wanted):
            one = replace(one, values=one.values[:, [names.index(name) for name in wanted]], channels=inputs.channels)
        elif names != wanted and not expected and inputs.named and Inputs(one.channel_names).named:
            raise TsedgeError(
                f"{one.name} has the channels {', '.join(one.channels)}, but {owner} {', '.join(first.channels)}; "
                "choose them with --channels"
            )
        aligned.append(one)
    return aligned
