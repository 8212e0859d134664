"""Reads a file or folder through the reader plugins, and gives its recordings their labels and groups."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tsedge.data import intervals, paths
from tsedge.data.recordings import Recording, Request, Runs
from tsedge.errors import TsedgeError
from tsedge.registry import discover
from tsedge.samples import limits
from tsedge.samples.cells import loose_key
from tsedge.samples.reading import Inputs, Reading
from tsedge.specs import ReaderSpec

log = logging.getLogger(__name__)


class NoLabels(TsedgeError):
    pass


def read(
    path: Path,
    reading: Reading,
    expected: Inputs | None = None,
    known: Collection[str] | None = None,
    labelled: bool = True,
) -> list[Recording]:
    """Recordings with the same channels. `expected` and `known` are a trained model's inputs and classes."""
    readers = sorted(discover().all(ReaderSpec), key=lambda reader: reader.general)
    files = _files(path, reading, {suffix for reader in readers for suffix in reader.suffixes})
    fields = paths.match_pattern(reading.pattern, files) if reading.pattern else {}
    if reading.pattern and not fields and known is None:
        raise TsedgeError(f"--pattern {reading.pattern!r} fits no file; one is {files[0]}")
    if fields and labelled:
        _leave_out([str(file) for file in files if file not in fields], "does not fit --pattern")
        files = list(fields)
    found = {file: _read_file(Request(file, reading, expected, file == path), readers) for file in files}
    found = {file: recordings for file, recordings in found.items() if recordings}
    if not found:
        raise TsedgeError(f"{path} holds no samples")
    for note in dict.fromkeys(note for recordings in found.values() for one in recordings for note in one.notes):
        log.warning("%s", note)
    by_name = False
    if labelled:
        found, by_name = _label(path, found, fields, reading, known)
    recordings = [
        replace(one, name=_short(one.name, path), group=fields.get(file, {}).get("group", one.group))
        for file, group in found.items()
        for one in group
    ]
    recordings = align(recordings, expected)
    for channel, name in enumerate(expected.channels if expected else recordings[0].channel_names):
        if all(np.isnan(one.values[0, channel]) and np.isnan(one.values[:, channel]).all() for one in recordings):
            raise TsedgeError(f"{path}: the channel {name!r} has no values; --channels chooses others")
    return recordings if expected or reading.channels else _without_annotations(recordings, by_name)


def _files(path: Path, reading: Reading, suffixes: Collection[str]) -> list[Path]:
    if not path.exists():
        raise TsedgeError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    table = reading.intervals and Path(reading.intervals).resolve()
    files = [file for file in paths.data_files(path, suffixes) if not table or file.resolve() != table]
    if not files:
        raise TsedgeError(f"{path} holds no data files ({', '.join(sorted(suffixes))})")
    return files


def _read_file(request: Request, readers: Sequence[ReaderSpec]) -> list[Recording]:
    suffix = request.path.suffix.lower()
    for reader in [reader for reader in readers if suffix in reader.suffixes] or [r for r in readers if r.general]:
        recordings: list[Recording] | None = reader.load()(request)
        if recordings is not None:
            return recordings
    raise TsedgeError(f"{request.path}: no reader knows this file")


def _short(name: str, root: Path) -> str:
    return (
        name.removeprefix(str(root if root.is_dir() else root.parent)).lstrip("/\\")
        if root.parent != Path() or root.is_dir()
        else name
    )


def _leave_out(names: Sequence[str], reason: str) -> None:
    if names:
        more = f" (and {len(names) - 3} more)" if len(names) > 3 else ""
        log.warning("left out %s%s: %s", ", ".join(names[:3]), more, reason)


def _label(
    root: Path,
    found: dict[Path, list[Recording]],
    fields: dict[Path, dict[str, str]],
    reading: Reading,
    known: Collection[str] | None,
) -> tuple[dict[Path, list[Recording]], bool]:
    """The labelled recordings of each file, and whether their labels were taken from file names."""
    own = [one.labels is not None or one.whole for recordings in found.values() for one in recordings]
    names: dict[Path, str] = {}
    by_name = False
    if reading.intervals:
        table = intervals.read_intervals(Path(reading.intervals))
        for interval in table:
            concerned = sum(intervals.concerns(interval, file) for file in found)
            if concerned != 1:
                raise TsedgeError(
                    f"{interval.where}: fits {concerned} of the data files; its file column must name one"
                )
        for file, recordings in found.items():
            rows = [interval for interval in table if intervals.concerns(interval, file)]
            found[file] = [
                replace(one, labels=intervals.label_runs(one, rows, reading) if rows else None) for one in recordings
            ]
    elif any("label" in values for values in fields.values()):
        names = {file: values["label"] for file, values in fields.items()}
    elif not any(own) and (not reading.label or known is not None):
        names = paths.path_labels(root, list(found), known)
        by_name = all(name == file.stem for file, name in names.items())
        names = names if not reading.label or set(names.values()) <= set(known or ()) else {}
    for file, name in names.items():
        found[file] = [replace(one, labels=Runs.constant(name)) for one in found.get(file, [])]
    kept = {file: [one for one in group if one.labels and any(one.labels.names)] for file, group in found.items()}
    if not any(kept.values()):
        columns = ", ".join(next(iter(found.values()))[0].channel_names[:20])
        if reading.label:
            raise TsedgeError(f"{root} has no label column {reading.label!r}; its channels are {columns}")
        raise NoLabels(f"{root} has no labels; give a folder per class, --label COLUMN, --pattern or --intervals")
    _leave_out([str(file) for file in found if not kept[file]], "no labels")
    return kept, by_name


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


def _without_annotations(recordings: list[Recording], by_name: bool) -> list[Recording]:
    """Leave out columns of a few small whole numbers that seldom change, as labels and flags are."""
    names = recordings[0].channel_names
    if recordings[0].whole:
        return recordings

    def is_annotation(channel: int) -> bool:
        seen: set[float] = set()
        changes = 0
        for stride in (101, 1):  # a quick look rules out nearly every channel
            for one in recordings:
                column = one.values[::stride, channel]
                seen |= set(np.unique(column[~np.isnan(column)]).tolist())
                if not seen <= set(range(-1, 20)):
                    return False
                changes += int(np.count_nonzero(np.diff(column))) if stride == 1 else 0
        return len(seen) > 1 and min(seen) <= 1 and changes < 0.02 * sum(len(one.values) for one in recordings)

    marked = list(filter(is_annotation, range(len(names))))
    kept = [channel for channel in range(len(names)) if channel not in marked]
    if not marked or not kept:
        return recordings
    if by_name:
        raise TsedgeError(
            f"column {names[marked[0]]!r} looks like labels. Give --label '{names[marked[0]]}', or, "
            "if each file is one class, name the channels with --channels"
        )
    for channel in marked:
        log.warning("column %r is left out: it looks like an annotation (--channels can name it)", names[channel])
    return [
        replace(one, values=one.values[:, kept], channels=tuple(one.channel_names[at] for at in kept))
        for one in recordings
    ]
