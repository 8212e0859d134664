"""From a model's outputs to decisions, and decisions beside the windows that they are for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.errors import TsedgeError
from tsedge.runtime.classes import Classes
from tsedge.runtime.stream import Decision

NO_ANSWER = -1  # in place of a class, where a decision has no label
OVERFLOW = "the model overflows on this data; are its units those of the training data?"


def decisions_from(outputs: Mapping[str, Array], classes: Classes) -> list[Decision]:
    """A decision for each window of a batch. `predict`, `evaluate` and the scores in training all come this way."""
    probabilities = outputs["probabilities"]
    if not np.isfinite(probabilities).all():
        raise TsedgeError(OVERFLOW)
    embeddings = outputs.get("embedding")
    return [
        Decision(0, label, probabilities[row], None if embeddings is None else embeddings[row], fault=fault)
        for row, (label, fault) in enumerate(classes.judge_all(outputs))
    ]


@dataclass(frozen=True)
class Predictions:
    windows: Windows
    decisions: Sequence[Decision]  # one for each window
    step: int  # between neighbouring windows of a stretch

    @cached_property
    def probabilities(self) -> Array:
        """(windows, the model's classes). The corpus lists those classes first, then any that the model lacks."""
        return np.array([decision.probabilities for decision in self.decisions])

    @cached_property
    def nearest(self) -> Array:
        """The most probable class of each window, whether or not it was given as the label."""
        nearest: Array = self.probabilities.argmax(axis=1)
        return nearest

    @cached_property
    def answers(self) -> Array:
        """The class of each decision's label, or NO_ANSWER."""
        labelled = np.array([decision.label is not None for decision in self.decisions])
        return np.where(labelled, self.nearest, NO_ANSWER)
