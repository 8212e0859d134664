"""Brings the cases of a data set, which are classified as a whole, to one length."""

from collections.abc import Sequence

import numpy as np

from tsedge import limits
from tsedge.data.lengths import in_samples
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.signal.conditioner import Piece, hold, is_clean


def common_length(recordings: Sequence[Recording], purpose: Purpose) -> int | None:
    """The length at which each recording is one window. None if windows are to be cut from the recordings."""
    if not all(recording.whole for recording in recordings):
        return None
    lengths = [len(recording.values) for recording in recordings]
    model = purpose.model
    if model:
        return model.window if model.whole_series or set(lengths) == {model.window} else None

    length = int(np.median(lengths))
    if purpose.lengths.window is not None:
        window = in_samples("window", purpose.lengths.window, purpose.options.rate)
        if window < length:
            return None
        length = window
    limits.check("samples in a window", length, limits.WINDOW)
    return length


def stretched(recording: Recording, length: int) -> Piece:
    """A whole series at this length. It cannot be broken at a gap, so every missing value is the last one."""
    values = recording.values
    if not is_clean(values):
        values = hold(values)
    if not len(values) or not is_clean(values):
        raise TsedgeError(f"{recording.name} has a channel without any value")
    if len(values) != length:
        old_positions = np.arange(len(values))
        new_positions = np.linspace(0, len(values) - 1, length)
        values = np.stack([np.interp(new_positions, old_positions, channel) for channel in values.T], axis=1)
    return Piece(values, counts=np.full(length, len(recording.values)), fresh=True)
