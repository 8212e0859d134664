"""The base class of a task's torch side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from tsedge.plugin.model import Model
from tsedge.plugin.trainer import Examples
from tsedge.storage.card import Card

Loss = Callable[[Tensor, Tensor], Tensor]  # from a model's result for a batch, and the targets, to one number


class Head(nn.Module, ABC):
    """The end of the graph: from a model to the named outputs that the task's decoder reads, and the loss.

    Its buffers are saved with the run. It does not hold the model, which is passed to each call.
    """

    loss_name: ClassVar[str]  # for the progress bar and the report

    def __init__(self, card: Card, model_kind: type[Model]) -> None:
        """`card` has the channels, the window and what the task's `describe` has added."""
        super().__init__()
        self.card = card

    @abstractmethod
    def forward(self, model: Any, x: Tensor, *inputs: Tensor) -> dict[str, Tensor]:
        """Call the model on the represented windows `x`. Each output is (batch, width), in float32.

        `inputs` are those of `graph_inputs`, in that order. They are given in an export, and else left out.
        """

    @abstractmethod
    def loss(self, data: Examples) -> Loss:
        """What `trainer.minimise` descends on."""

    def fit(self, data: Examples) -> None:
        """Learn from the training windows before the model does, such as the scale of the targets."""

    def graph_inputs(self, model: Model) -> Mapping[str, Tensor]:
        """The graph's inputs besides the window, with their defaults. A decoder may give others."""
        return {}

    def open_axes(self) -> Mapping[str, Mapping[int, str]]:
        """Names for the axes of those inputs, and of outputs, whose size a decoder may change."""
        return {}
