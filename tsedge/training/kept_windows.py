"""The samples of real windows that a run keeps, for the checks of an export, and from which it takes its scale."""

import numpy as np

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.signal.scale import Scale
from tsedge.tasks.base import Task

KEPT_TRAINING_WINDOWS = 256
KEPT_HELD_OUT_WINDOWS = 1024
SCALE_WINDOWS = 1 << 16  # from which the usual size of each channel is measured
MAX_VALUES = 1 << 20  # in each sample
MIN_WINDOWS = 8  # in each sample, however long they are


def to_keep(task: Task, training: Windows, unseen: Windows | None) -> dict[str, Array]:
    """The content of windows.safetensors."""
    kept = {"train": _sample(training, KEPT_TRAINING_WINDOWS).values()}
    if unseen is not None:
        held_out = _sample(unseen, KEPT_HELD_OUT_WINDOWS)
        kept["held_out"] = held_out.values()
        kept["targets"] = np.ascontiguousarray(task.targets(held_out))
    return kept


def scale_of(training: Windows) -> Scale:
    windows = _sample(training, SCALE_WINDOWS).values()
    channels = windows.shape[1]
    return Scale.of(windows.swapaxes(1, 2).reshape(-1, channels))


def _sample(windows: Windows, most: int) -> Windows:
    """Evenly spaced, so that classes keep their shares."""
    values_per_window = windows.length * windows.corpus.samples.shape[1]
    size = min(len(windows), most, max(MIN_WINDOWS, MAX_VALUES // values_per_window))
    positions: Array = np.linspace(0, len(windows) - 1, size).astype(int)
    return windows[positions]
