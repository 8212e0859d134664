"""A model's probabilities for windows of a corpus."""

from dataclasses import dataclass

from tsedge.data.windows import Windows
from tsedge.samples import Array


@dataclass(frozen=True)
class Predictions:
    windows: Windows
    probabilities: Array
    step: int  # between neighbouring windows of a stretch
    rejected: Array | None = None  # which windows are far from every class

    @property
    def guesses(self) -> Array:
        guesses: Array = self.probabilities.argmax(axis=1)
        return guesses
