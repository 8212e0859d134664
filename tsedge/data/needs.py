"""What data is read for, where a model has been trained already."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsedge.read_options import Inputs
from tsedge.storage.card import Card


@dataclass(frozen=True)
class ModelNeeds:
    """What a trained model needs of its data."""

    inputs: Inputs
    labels: tuple[str, ...]  # its classes, in the order of its outputs
    window: int  # samples
    whole_series: bool  # it was trained on whole series, so others are stretched to its window

    @staticmethod
    def of(card: Card, labels: Sequence[str]) -> "ModelNeeds":
        """`labels` are the card's own, and then any enrolled ones."""
        return ModelNeeds(card.inputs, tuple(labels), card.window, card.whole_series)
