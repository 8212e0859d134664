"""Reads a file or folder through the reader plugins, and gives its recordings their labels and groups."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tsedge.data import labelling, paths
from tsedge.data.annotations import without_annotations
from tsedge.data.recordings import Recording, Request
from tsedge.errors import TsedgeError
from tsedge.registry import discover
from tsedge.samples import limits
from tsedge.samples.cells import loose_key
from tsedge.samples.reading import Inputs, Reading
from tsedge.specs import ReaderSpec

log = logging.getLogger(__name__)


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
        labelling.leave_out([file for file in files if file not in fields], "does not fit --pattern")
        files = list(fields)
    paths.check_one_sensor(files)
    found = {file: _read_file(Request(file, reading, expected, file == path), readers) for file in files}
    found = {file: recordings for file, recordings in found.items() if recordings}
    if not found:
        raise TsedgeError(f"{path} holds no samples")
    for note in dict.fromkeys(note for recordings in found.values() for one in recordings for note in one.notes):
        log.warning("%s", note)
    by_name = False
    if labelled:
        found, by_name = labelling.label(path, found, fields, reading, known)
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
            raise TsedgeError(f"{path}: the channel {name!r} has no values; --channels chooses others")
    return recordings if expected or reading.channels else without_annotations(recordings, by_name)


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
