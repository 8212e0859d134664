"""NumPy archives: `X` and `y` for series, or `samples` and `labels` for one recording."""

import zipfile
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.read.arrays import check_labels, check_order, from_arrays
from tsedge.data.recordings import Recording, Request, Runs, Times
from tsedge.errors import TsedgeError
from tsedge.read_options import numbered
from tsedge.signal.time_units import SECONDS
from tsedge.tables import wide
from tsedge_plugins.readers.series import with_channels

_MOST_CHANNELS = 32  # of an array whose shape is taken for (samples, channels)


def read(request: Request) -> list[Recording]:
    path = request.path
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {name.lower(): archive[name] for name in archive.files}
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile):
        raise TsedgeError(f"{path} is no .npz file of plain arrays; save labels as strings or numbers") from None

    def find(*names: str) -> Array | None:
        return next((arrays[name] for name in names if name in arrays), None)

    values, labels = find("x", "samples", "data", "arr_0"), find("y", "labels", "label", "arr_1")
    if values is None or values.dtype.kind not in "fiub" or values.ndim not in (2, 3):
        raise TsedgeError(
            f"{path} needs numbers X (cases, channels, time) or samples (n, channels); it has {', '.join(arrays)}"
        )
    if not request.expected:
        check_order(str(path), values, channels=_MOST_CHANNELS)
    if values.ndim == 3 or not ("samples" in arrays or _is_recording(values, request)):
        recordings = from_arrays(str(path), values, labels, find("groups", "group", "subjects"))
    else:
        time = find("time", "t")
        if any(column is not None and column.shape != (len(values),) for column in (labels, time)):
            raise TsedgeError(f"{path}: labels and time need one value for each of the {len(values)} samples")
        times = None if time is None else Times(time.astype(float), SECONDS[request.reading.time_unit or "s"])
        check_labels(str(path), labels)
        runs = None if labels is None else Runs.of(labels.astype(str))
        recordings = [Recording(str(path), values.astype(np.float32), labels=runs, times=times)]
    named = find("channels")
    names = list(map(numbered, range(recordings[0].values.shape[1]))) if named is None else named.astype(str).tolist()
    if len(names) != recordings[0].values.shape[1]:
        raise TsedgeError(f"{path} names {len(names)} channels, but has {recordings[0].values.shape[1]}")
    return with_channels([replace(one, channels=tuple(names)) for one in recordings], request)


def _is_recording(values: Array, request: Request) -> bool:
    """Whether a table that is not named `samples` has a sample in each row, and not a series."""
    rows, width = map(int, values.shape)
    if request.expected:
        return width == len(request.expected.channels)
    if width > _MOST_CHANNELS or rows <= 4 * _MOST_CHANNELS:
        return False
    is_tall = rows > 100 * width
    like_samples = wide.are_like_samples(values)
    if is_tall != like_samples:
        raise TsedgeError(
            f"{request.path}: the rows of its array of {rows} by {width} may be series or samples. Save series as X "
            "of shape (cases, 1, time), and a recording under the name samples"
        )
    return is_tall
