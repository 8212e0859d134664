"""A classifier's decisions as arrays of classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsedge.arrays import Array
from tsedge.tasks.results import Predictions

NO_ANSWER = -1  # in place of a class, where a decision has no label


@dataclass(frozen=True)
class ClassPredictions(Predictions):
    @staticmethod
    def of(predictions: Predictions) -> "ClassPredictions":
        return ClassPredictions(predictions.windows, predictions.decisions, predictions.step)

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
