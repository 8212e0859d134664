"""What data is read for, where a model has been trained already."""

from dataclasses import dataclass

from tsedge.read_options import Inputs


@dataclass(frozen=True)
class ModelNeeds:
    """What a trained model needs of its data."""

    inputs: Inputs
    labels: tuple[str, ...]  # its classes, in the order of its outputs
    window: int  # samples
    whole_series: bool  # it was trained on whole series, so others are stretched to its window
