"""Windows to check a graph on where there are no real ones."""

import math

import numpy as np

from tsedge.arrays import Array

_WINDOWS = 64
_WHITE_NOISE_SIZES = (0.1, 1.5)  # the range of its standard deviation


def noise(channels: int, window: int) -> Array:
    """White noise of several sizes, on a level that wanders by about 1 within a window."""
    random = np.random.default_rng(0)
    white, steps = random.standard_normal((2, _WINDOWS, channels, window))
    sizes = random.uniform(*_WHITE_NOISE_SIZES, (_WINDOWS, 1, 1))
    level = steps.cumsum(axis=2) / math.sqrt(window)
    windows: Array = (white * sizes + level).astype(np.float32)
    return windows
