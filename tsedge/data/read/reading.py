"""The read stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data.binary_files import is_binary, why_unread
from tsedge.data.documents import is_prose, may_be_notes
from tsedge.data.find.finding import Found, PathNames
from tsedge.data.purpose import Purpose
from tsedge.data.read.rising_channels import channels_to_read_again
from tsedge.data.recordings import Recording, RecordingsByFile, Request
from tsedge.errors import TsedgeError, quoted
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ReaderSpec
from tsedge.tables.layout import NoTable


@dataclass(frozen=True)
class SkippedFiles:
    """The files that give no recordings."""

    unfit: list[Path]  # they do not fit --pattern
    tableless: list[Path]  # they hold no rows of numbers
    foreign: list[Path]  # no reader knows their format
    stray: list[Path]  # their format is not that of the folder's recordings


@dataclass(frozen=True)
class ReadFiles:
    root: Path  # the file or folder that the user gave
    files: RecordingsByFile  # each has at least one recording
    names: PathNames
    skipped: SkippedFiles


def read_files(found: Found, purpose: Purpose) -> ReadFiles:
    readers = sorted(discover().all(ReaderSpec), key=lambda reader: reader.general)

    def request_for(file: Path) -> Request:
        return Request(
            file, purpose.options, purpose.expected, alone=file == found.root, classes_wanted=purpose.labelled
        )

    files: RecordingsByFile = {}
    tableless = []
    for file in found.files:
        recordings = _read_unless_notes(request_for(file), readers)
        if recordings:
            files[file] = recordings
        else:
            tableless.append(file)
    if not files:
        raise TsedgeError(f"{found.root} holds no samples")

    if purpose.model is None:
        for file, channels in channels_to_read_again(files).items():
            with_channels = replace(purpose.options, channels=channels)
            files[file] = _read(replace(request_for(file), reading=with_channels), readers)

    first_recording = next(iter(files.values()))[0]
    for file in found.near_misses:
        _refuse_near_miss(request_for(file), first_recording, readers)
    return ReadFiles(found.root, files, found.names, SkippedFiles(found.unfit, tableless, found.foreign, found.stray))


def _read(request: Request, readers: Sequence[ReaderSpec]) -> list[Recording]:
    """Ask the readers of the file's suffix in turn, or the general ones if it has none."""
    suffix = request.path.suffix.lower()
    candidates = [reader for reader in readers if suffix in reader.suffixes]
    if not candidates:
        candidates = [reader for reader in readers if reader.general]
    for reader in candidates:
        try:
            recordings: list[Recording] | None = reader.load()(request)
        except TsedgeError:
            if reader.general and request.path.is_file() and is_binary(request.path):
                raise TsedgeError(why_unread(request.path)) from None
            raise
        if recordings is not None:
            return recordings
    raise TsedgeError(f"{request.path}: no reader knows this file")


def _read_unless_notes(request: Request, readers: Sequence[ReaderSpec]) -> list[Recording]:
    """A folder may hold text files that are empty or have only words. These give no recordings."""
    file = request.path
    try:
        return _read(request, readers)
    except NoTable:
        if not request.alone and may_be_notes(file) and (file.stat().st_size == 0 or is_prose(file)):
            return []
        raise


def _refuse_near_miss(request: Request, example: Recording, readers: Sequence[ReaderSpec]) -> None:
    """A pattern may leave files out, but not a recording like the others whose name is only spelt differently."""
    try:
        recordings = _read(request, readers)
    except TsedgeError:
        return
    if recordings and recordings[0].channel_names == example.channel_names:
        raise TsedgeError(
            f"{request.path} is a recording like the others, but does not quite fit --pattern "
            f"{quoted(request.reading.pattern)}; rename it, move it away, or change the pattern"
        )
