"""The conformance check for reader plugins. The built-in readers pass it too."""

import contextlib
import dataclasses
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from tsedge.data.recordings import Recording, Request, Runs
from tsedge.errors import TsedgeError
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ReaderSpec
from tsedge.read_options import Inputs, ReadOptions
from tsedge.testing.assertions import require

Reader = Callable[[Request], list[Recording] | None]

_KEPT_SHARES = (0.1, 0.5, 0.9)  # of the sample's bytes, in the copies that are cut short
_FOREIGN_FILES = {
    "a file of random bytes": Random(0).randbytes(4096),
    "a file of prose": b"These are notes on the recordings.\nThey were made in the garden.\n",
}
_ABSENT_CHANNEL = "a channel that no file has"
_OPEN_FILES = Path("/dev/fd")  # Windows has no such list


def check_reader(
    name: str, sample: str | Path | Callable[[Path], object], reading: ReadOptions | None = None
) -> list[Recording]:
    """Try an installed reader on a file of its format, and on damaged copies. Raises AssertionError on a fault.

    `sample` is such a file, or a function that writes one to the path that it is given. `reading` holds any options
    that the file needs. Returns its recordings, so that the caller can compare them with what the file holds.
    """
    spec = discover().get(ReaderSpec, name)
    read: Reader = spec.load()
    with tempfile.TemporaryDirectory() as folder:
        request = Request(_place_sample(sample, spec, Path(folder)), reading or ReadOptions())
        recordings = _read_sample(read, request)
        require(_are_equal(_read_sample(read, request), recordings), "a second reading gives other recordings")
        if not request.reading.row_channels:  # with that option, --channels names columns and not channels
            _check_channel_choice(read, request, recordings)
        _check_damaged_files(read, request, recordings)
    return recordings


def _place_sample(sample: str | Path | Callable[[Path], object], spec: ReaderSpec, folder: Path) -> Path:
    """The check works on a copy. Files of the same stem come along, since some formats keep a header in one."""
    if callable(sample):
        path = folder / f"sample{spec.suffixes[0] if spec.suffixes else ''}"
        sample(path)
        require(path.is_file(), f"the function that makes the sample wrote no {path.name}")
    else:
        original = Path(sample)
        for file in original.parent.iterdir():
            if file.stem == original.stem and file != original and file.is_file():
                shutil.copyfile(file, folder / file.name)
        path = Path(shutil.copyfile(original, folder / original.name))
    is_offered = spec.general or path.suffix.lower() in spec.suffixes
    require(is_offered, f"the host would not offer {path.name} to a reader with the suffixes {spec.suffixes}")
    return path


def _read_sample(read: Reader, request: Request) -> list[Recording]:
    result = _read_watched(read, request, "the sample")
    if isinstance(result, TsedgeError):
        raise AssertionError(f"the sample is refused: {result}") from result
    if not result:
        raise AssertionError("the reader declines the sample, or finds no recording in it")
    _check_recordings(result, request.path)
    return result


def _read_watched(read: Reader, request: Request, what: str) -> list[Recording] | TsedgeError | None:
    """What the reader returns, or the TsedgeError that it raises. It must leave the files unchanged and closed."""
    folder = request.path.parent
    before = _contents(folder)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        try:
            result: list[Recording] | TsedgeError | None = read(request)
        except TsedgeError as error:
            result = error
        except Exception as error:
            raise AssertionError(f"{what} raises {type(error).__name__}, where users need a TsedgeError") from error
    dropped_open = any(one.category is ResourceWarning and folder.name in str(one.message) for one in caught)
    require(not dropped_open and not _has_open_file(folder), f"after reading {what}, a file is left open")
    require(_contents(folder) == before, f"reading {what} changes it, or writes a file beside it")
    return result


def _contents(folder: Path) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def _has_open_file(folder: Path) -> bool:
    """This sees the files of native libraries too, which give no ResourceWarning."""
    if not _OPEN_FILES.is_dir():
        return False
    files = [file.stat() for file in folder.rglob("*")]
    for descriptor in list(_OPEN_FILES.iterdir()):
        with contextlib.suppress(OSError):  # the descriptor of the listing itself is closed by now
            opened = os.fstat(int(descriptor.name))
            if any(os.path.samestat(opened, file) for file in files):
                return True
    return False


def _check_recordings(recordings: object, path: Path) -> None:
    if not isinstance(recordings, list) or not all(isinstance(one, Recording) for one in recordings):
        raise AssertionError("a reader must return a list of Recording, or None")
    for recording in recordings:
        require(str(recording.name).startswith(str(path)), "a recording's name must start with str(request.path)")
        _check_values(recording)
        _check_times(recording)
        require(recording.rate is None or 0 < recording.rate < np.inf, "rate must be in Hz and above 0, or None")
        if recording.labels is not None:
            _check_labels(recording.labels, len(recording.values))
        require(recording.group is None or isinstance(recording.group, str), "group must be a string, or None")
        require(_are_strings(recording.notes), "notes must be a tuple of strings")
    names = {recording.name for recording in recordings}
    has_groups = any(recording.group is not None for recording in recordings)  # a group may come back under its name
    require(has_groups or len(names) == len(recordings), "the recordings of a file must have different names")
    require(len({one.values.shape[1] for one in recordings}) <= 1, "the recordings differ in their number of channels")


def _check_values(recording: Recording) -> None:
    values = recording.values
    channels = recording.channels
    require(isinstance(values, np.ndarray) and values.dtype == np.float32, "values must be a numpy array of float32")
    require(values.ndim == 2 and values.size, f"values must have the shape (samples, channels), not {values.shape}")
    require(_are_strings(channels), "channels must be a tuple of strings")
    require(
        len(channels) in (0, values.shape[1]),
        f"{len(channels)} channels are named, but values have the shape {values.shape}, read as (samples, channels)",
    )
    require(len(set(channels)) == len(channels), "the channels must have different names")


def _check_times(recording: Recording) -> None:
    if recording.times is None:
        return
    ticks = recording.times.ticks
    scale = recording.times.scale
    is_float64 = isinstance(ticks, np.ndarray) and ticks.dtype == np.float64
    require(is_float64, "times.ticks must be a numpy array of float64, since float32 cannot tell close times apart")
    require(ticks.shape == (len(recording.values),), "times.ticks must have one time for each sample")
    require(np.isfinite(ticks).all(), "times.ticks must all be finite")
    require(scale is None or scale > 0, "times.scale must be the seconds in a tick, or None")


def _check_labels(labels: Runs, length: int) -> None:
    require(isinstance(labels, Runs) and _are_strings(labels.names), "labels must be Runs of strings, or None")
    require(len(labels.starts) == len(labels.names), "labels must have a name for each start")
    rise = all(start < stop for start, stop in pairwise([*labels.starts, length]))
    require(rise and labels.starts[:1] == (0,), "the starts of the labels must rise from 0, within the samples")


def _are_strings(texts: object) -> bool:
    return isinstance(texts, tuple) and all(isinstance(text, str) for text in texts)


def _are_equal(first: Sequence[Recording], second: Sequence[Recording]) -> bool:
    try:
        np.testing.assert_equal(list(map(dataclasses.asdict, first)), list(map(dataclasses.asdict, second)))
    except AssertionError:
        return False
    return True


def _check_channel_choice(read: Reader, request: Request, recordings: Sequence[Recording]) -> None:
    """As when a model is trained on some of the channels in another order, and then given the same file."""
    names = recordings[0].channel_names
    positions = list(reversed(range(len(names))))
    if len(positions) > 2:
        positions.pop()
    chosen = tuple(names[position] for position in positions)

    trained_on = recordings
    if len(names) > 1:
        options = dataclasses.replace(request.reading, channels=chosen)
        trained_on = _read_sample(read, dataclasses.replace(request, reading=options))
        require(
            _have_channels(trained_on, recordings, positions) and trained_on[0].channel_names == chosen,
            "the channels are not those of request.reading.channels, in that order; choose_channels does that",
        )

    inputs = Inputs(chosen, columns=trained_on[0].columns)
    for_model = Request(request.path, request.reading.lasting(), inputs)
    require(
        _have_channels(_read_sample(read, for_model), recordings, positions),
        "the channels are not those of request.expected, in that order; choose_channels does that",
    )
    if inputs.named:
        other_model = dataclasses.replace(for_model, expected=Inputs((_ABSENT_CHANNEL, *chosen[1:])))
        what = "a file that lacks a channel of request.expected"
        _check_refusal(_read_watched(read, other_model, what), request.path, what)


def _have_channels(found: Sequence[Recording], whole: Sequence[Recording], positions: Sequence[int]) -> bool:
    if len(found) != len(whole):
        return False
    pairs = zip(found, whole, strict=True)
    return all(np.array_equal(part.values, one.values[:, positions], equal_nan=True) for part, one in pairs)


def _check_damaged_files(read: Reader, request: Request, recordings: Sequence[Recording]) -> None:
    path = request.path
    sample = path.read_bytes()
    for what, content in {"an empty file": b"", **_FOREIGN_FILES}.items():
        path.write_bytes(content)
        _check_refusal(_read_watched(read, request, what), path, what)

    what = "a file that is cut short"
    for share in _KEPT_SHARES:
        path.write_bytes(sample[: int(share * len(sample))])
        result = _read_watched(read, request, what)
        if not isinstance(result, list):
            _check_refusal(result, path, what)
            continue
        # Some formats, such as text, cannot always show that they are cut. What is left of them is still good.
        _check_recordings(result, path)
        is_a_part = _count_values(result) < _count_values(recordings)
        require(is_a_part or _are_equal(result, recordings), f"{what} gives values that it does not hold")


def _count_values(recordings: Sequence[Recording]) -> int:
    return sum(int(np.count_nonzero(~np.isnan(recording.values))) for recording in recordings)


def _check_refusal(result: list[Recording] | TsedgeError | None, path: Path, what: str) -> None:
    """Declining will do, since the host then asks the next reader, or says that none knows the file."""
    if result is None:
        return
    require(isinstance(result, TsedgeError), f"{what} is read without a TsedgeError")
    require(path.name in str(result), f"the error for {what} does not name it: {result}")
