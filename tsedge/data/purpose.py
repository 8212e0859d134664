"""What data is loaded for. Every stage is given this beside the last stage's result."""

from dataclasses import dataclass, field

from tsedge.data.lengths import Lengths
from tsedge.data.needs import ModelNeeds
from tsedge.read_options import Inputs, ReadOptions


@dataclass(frozen=True)
class Purpose:
    options: ReadOptions
    lengths: Lengths = field(default_factory=Lengths)  # as asked for, in training
    model: ModelNeeds | None = None  # None for training data, which decides the channels, rate and classes itself
    labelled: bool = True  # whether every sample that is used needs a label
    predicting: bool = False  # data to predict on is named as it comes, and need not fit the --pattern of training

    @property
    def expected(self) -> Inputs | None:
        """The channels and rate of the trained model, if there is one."""
        return self.model.inputs if self.model else None
