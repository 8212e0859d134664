"""The type of a numpy array whose shape and element type a comment gives, and what several layers do with arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def run_starts(cells: Array) -> Array:
    """The rows at which a column takes a new value, the first among them."""
    is_new = np.ones(len(cells), bool)
    is_new[1:] = cells[1:] != cells[:-1]
    return np.flatnonzero(is_new)


def concatenated(batches: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """The named outputs of several batches as those of one."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
