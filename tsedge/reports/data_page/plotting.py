"""What the plots of several sections share."""

from itertools import pairwise

import numpy as np

from tsedge.arrays import Array

# Widths in pixels.
WHOLE_PAGE = 1100
HALF_PAGE = 530
THIRD_OF_PAGE = 348


def width_for(plots: int) -> int:
    """The width at which this many plots fill the rows of a gallery best."""
    if plots == 1:
        return WHOLE_PAGE
    return HALF_PAGE if plots in (2, 4) else THIRD_OF_PAGE


def outline(signal: Array, most_points: int) -> tuple[Array, Array]:
    """The positions and values of a line that looks like the signal, and loses none of its peaks."""
    if len(signal) <= most_points:
        return np.arange(len(signal)), signal
    edges = np.linspace(0, len(signal), most_points // 2 + 1).astype(int)
    positions = []
    for start, stop in pairwise(edges):
        column = signal[start:stop]
        positions += sorted([start + column.argmin(), start + column.argmax()])
    return np.array(positions), signal[positions]
