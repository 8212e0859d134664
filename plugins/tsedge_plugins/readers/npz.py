"""NumPy archives: `X` and `y` for series, or `samples` and `labels` for one recording, or one array of any name."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.cases import check_labels, check_order, from_arrays
from tsedge.data.recordings import Recording, Request, Runs, Times
from tsedge.data.tables import choose_channels, rows_are_samples
from tsedge.errors import TsedgeError
from tsedge_plugins.readers.npy import MAX_CHANNELS, NUMBER_KINDS, from_lone_array
from tsedge_plugins.readers.stated_rate import names_a_rate, with_stated_rate

_TELLING_NAMES = ("x", "samples")  # which say what a matrix holds
_MAX_ROWS_OF_SMALL_SET = 128  # an array with no more rows holds series, however narrow it is
_TALL = 100  # rows for each column, above which an array has the shape of a recording


@dataclass(frozen=True)
class _Archive:
    values: Array
    is_named_samples: bool  # which says that the values are one recording
    labels: Array | None
    groups: Array | None
    time: Array | None
    channels: Array | None


def read(request: Request) -> list[Recording]:
    arrays = _load(request.path)
    numbers = {name: array for name, array in arrays.items() if array.size == 1 and array.dtype.kind in NUMBER_KINDS}
    rates = {name: float(array.item()) for name, array in numbers.items() if names_a_rate(name)}
    others = [name for name in arrays if name not in numbers]
    if len(others) == 1 and (others[0] not in _TELLING_NAMES or arrays[others[0]].ndim == 1):
        recordings = from_lone_array(request, arrays[others[0]])
    else:
        recordings = _from_archive(request, _by_role(request.path, arrays))
    return with_stated_rate(request, recordings, rates)


def _from_archive(request: Request, archive: _Archive) -> list[Recording]:
    path = request.path
    if not request.expected:
        check_order(str(path), archive.values, channels=MAX_CHANNELS)
    if _holds_one_recording(archive, request):
        recordings = [_as_recording(archive, request)]
    else:
        labels = archive.labels if request.classes_wanted else None
        recordings = from_arrays(str(path), archive.values, labels, archive.groups)

    names = recordings[0].channel_names
    if archive.channels is not None:
        if archive.channels.size != len(names):
            raise TsedgeError(f"{path} names {archive.channels.size} channels, but has {len(names)}")
        names = tuple(archive.channels.ravel().astype(str).tolist())
    return choose_channels(request, [replace(recording, channels=names) for recording in recordings])


def _load(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return {name.lower(): archive[name] for name in archive.files}
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error):
        raise TsedgeError(f"{path} is no .npz file of plain arrays; save labels as strings or numbers") from None


def _by_role(path: Path, arrays: dict[str, Array]) -> _Archive:
    def first_of(*names: str) -> Array | None:
        return next((arrays[name] for name in names if name in arrays), None)

    values = first_of("x", "samples", "data", "arr_0")
    if values is None or values.dtype.kind not in NUMBER_KINDS or values.ndim not in (2, 3):
        raise TsedgeError(
            f"{path} needs numbers X (cases, channels, time) or samples (n, channels); it has {', '.join(arrays)}"
        )
    return _Archive(
        values=values,
        is_named_samples="samples" in arrays,
        labels=first_of("y", "labels", "label", "arr_1"),
        groups=first_of("groups", "group", "subjects"),
        time=first_of("time", "t"),
        channels=first_of("channels"),
    )


def _holds_one_recording(archive: _Archive, request: Request) -> bool:
    """Whether the values have a sample in each row, and not a series."""
    if archive.values.ndim != 2:
        return False
    if archive.is_named_samples:
        return True
    rows, width = map(int, archive.values.shape)
    if request.expected:
        return width == len(request.expected.channels)
    if width > MAX_CHANNELS or rows <= _MAX_ROWS_OF_SMALL_SET:
        return False
    is_tall = rows > _TALL * width
    if is_tall != rows_are_samples(archive.values):
        raise TsedgeError(
            f"{request.path}: the rows of its array of {rows} by {width} may be series or samples. Save series as X "
            "of shape (cases, 1, time), and a recording under the name samples"
        )
    return is_tall


def _as_recording(archive: _Archive, request: Request) -> Recording:
    name = str(request.path)
    length = len(archive.values)
    for column in (archive.labels, archive.time):
        if column is not None and column.shape != (length,):
            raise TsedgeError(f"{name}: labels and time need one value for each of the {length} samples")
    if request.classes_wanted:
        check_labels(name, archive.labels)

    labels = None
    times = None
    if archive.labels is not None:
        labels = Runs.of(archive.labels.astype(str))
    if archive.time is not None:
        # The time is in seconds, unless --time-unit gives another unit, which the host applies.
        times = Times(archive.time.astype(float), scale=None if request.reading.time_unit else 1.0)
    return Recording(name, archive.values.astype(np.float32), labels=labels, times=times)
