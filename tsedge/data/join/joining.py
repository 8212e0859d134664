"""The join stage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tsedge import limits
from tsedge.data.find.finding import PathNames
from tsedge.data.join.channel_order import ChannelOrder
from tsedge.data.join.sensor_folders import why_folders_are_sensors
from tsedge.data.purpose import Purpose
from tsedge.data.read.reading import ReadFiles, SkippedFiles
from tsedge.data.recordings import Recording, RecordingsByFile
from tsedge.data.wording import short_name
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs


@dataclass(frozen=True)
class Joined:
    """Recordings with their channels in one order, and two objections that only the labels can settle."""

    root: Path  # the file or folder that the user gave
    files: RecordingsByFile
    names: PathNames
    skipped: SkippedFiles
    channels: tuple[str, ...]
    misfits: dict[Path, str]  # the error for each file with other channels, unless it is left out for lack of labels
    folders_are_sensors: str | None  # the error if the top folders are taken for the classes


def join_files(read: ReadFiles, purpose: Purpose) -> Joined:
    order = _channel_order(read, purpose)
    files: RecordingsByFile = {}
    misfits: dict[Path, str] = {}
    for file, recordings in read.files.items():
        files[file] = []
        for recording in recordings:
            misfit = order.why_unfit(recording)
            if misfit:
                misfits.setdefault(file, f"{short_name(recording, file, read.root)} {misfit}")
                files[file].append(recording)
            else:
                files[file].append(order.apply(recording))
    return Joined(
        root=read.root,
        files=files,
        names=read.names,
        skipped=read.skipped,
        channels=order.channels,
        misfits=misfits,
        folders_are_sensors=None if purpose.model else why_folders_are_sensors(read.root, files),
    )


def join_arrays(cases: Sequence[Recording], purpose: Purpose) -> list[Recording]:
    """The cases of an array name no channels, so all that they must share is their number."""
    if purpose.model:
        order = ChannelOrder(purpose.model.inputs.channels, example=None)
    else:
        order = ChannelOrder(cases[0].channel_names, example=cases[0].name)
    limits.check("channels", len(order.channels), limits.CHANNELS)
    for case in cases:
        misfit = order.why_unfit(case)
        if misfit:
            raise TsedgeError(f"{case.name} {misfit}")
    return list(cases)


def _channel_order(read: ReadFiles, purpose: Purpose) -> ChannelOrder:
    """That of the model, or else of the first recording that names its channels."""
    if purpose.model:
        return ChannelOrder(purpose.model.inputs.channels, example=None)
    candidates = [(file, recording) for file, recordings in read.files.items() for recording in recordings]
    if purpose.labelled and not purpose.options.intervals and not purpose.options.labels_in_paths:
        # Where some files bring their own labels, the others will not be used, and may be any kind of table.
        candidates = [(file, recording) for file, recording in candidates if recording.has_labels] or candidates
    file, example = _first_with_names(candidates) or candidates[0]
    return ChannelOrder(example.channel_names, example=short_name(example, file, read.root))


def _first_with_names(candidates: Iterable[tuple[Path, Recording]]) -> tuple[Path, Recording] | None:
    for file, recording in candidates:
        if Inputs(recording.channels).named:
            return file, recording
    return None
