"""The base classes of model plugins."""

from typing import Any, ClassVar

from torch import Tensor, nn

from tsedge.errors import TsedgeError
from tsedge.plugin.inputs import Input, construct
from tsedge.plugin.trainer import Trainer


class Model(nn.Module):
    """Maps a representation (batch, *shape) to (batch, classes): logits, or as many values as the task asks for.

    Buffers may change shape in `fit`; loading gives them the stored one.
    """

    input: Input  # the represented windows; the constructor may read it
    only_task: ClassVar[str | None] = None  # for a base class that belongs to one task, such as `Embedder`
    calibrated: ClassVar[bool] = False  # whether `fit` calibrates the probabilities itself
    fits_slowly: ClassVar[bool] = False  # whether a fit takes long even on little data, so that folds are few
    takes_overlapping: ClassVar[bool] = False  # whether `forward` also takes an `Overlapping`
    batch_steps: ClassVar[int] = 2048  # time steps in a batch of predictions, few enough to stay in the cache
    mixed_precision: bool = False  # whether bfloat16 is safe in training
    replayable: bool = True  # whether training steps have no effects in Python, which a CUDA graph would miss

    def __init__(self, settings: Any, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.shape = shape
        self.classes = classes
        if not hasattr(self, "input"):  # it was not made by `create`
            self.input = Input(shape)

    @classmethod
    def create(cls, settings: Any, represented: Input, classes: int) -> "Model":
        """An instance that knows its input."""
        return construct(cls, represented, settings, represented.shape, classes)

    @classmethod
    def tune_representation(cls, settings: Any, trainer: Trainer) -> Any:
        """The representation's settings, with those filled in that this model chooses from the raw data."""
        return settings

    def fit(self, trainer: Trainer) -> None:
        """By default, gradient descent on the task's loss."""
        trainer.minimise(self)


class Network(Model):
    """A body that yields (batch, width) features, and a linear head. Its body can serve as an encoder."""

    fits_slowly = True
    mixed_precision = True
    body: nn.Module
    head: nn.Linear

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.body(x))
        return outputs


def need_length(length: int, needed: int, what: str) -> None:
    """Refuse a series that is too short for `what`, in the words that the conformance check looks for."""
    if length < needed:
        raise TsedgeError(f"{what} needs a length of at least {needed} steps, but gets {length}")
