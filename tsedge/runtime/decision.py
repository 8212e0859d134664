"""A model's answer for one window."""

from dataclasses import dataclass, field

import numpy as np

from tsedge.arrays import Array

_NO_PROBABILITIES = np.empty(0, np.float32)


@dataclass(slots=True, eq=False)
class Decision:
    """The answer for `samples[index - window : index]`. A decoder fills in what its task has, and a stream the rest."""

    index: int = 0
    label: str | None = None  # None for input far from every class, for a fault, and in a task without labels
    probabilities: Array = field(default_factory=lambda: _NO_PROBABILITIES)  # in the order of the model's labels
    embedding: Array | None = None
    fresh: bool = False  # the first decision, or the first after a gap
    time: float | str | None = None  # of the window's last sample, where the source has times
    fault: str | None = None  # which channels have failed, and how
    values: dict[str, float] | None = None  # the numbers of a task that has any, by the card's `value_names`
