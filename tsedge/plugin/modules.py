"""The base classes of representation and model plugins."""

from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.errors import TsedgeError

if TYPE_CHECKING:
    from tsedge.fitting.examples import Examples
    from tsedge.fitting.loop import Trainer


class Representation(nn.Module):
    """Maps raw windows (batch, channels, time) to (batch, *shape).

    `shape` is (channels, time) for a series, (planes, height, width) for an image, (count, width) for tokens.
    Parameters that still require a gradient after `fit` are trained along with the model.
    """

    mixed_precision: bool = False  # whether bfloat16 is safe in training; its three digits are few for sensor units
    replayable: bool = True  # whether training steps have no effects in Python, which a CUDA graph would miss

    def __init__(self, settings: Any, channels: int, window: int) -> None:
        super().__init__()
        self.settings, self.channels, self.window = settings, channels, window
        self.shape: tuple[int, ...] = (channels, window)

    def fit(self, trainer: "Trainer") -> None:
        """Learn from the raw training windows. Keep what is learnt in buffers or parameters."""


class Model(nn.Module):
    """Maps a representation (batch, *shape) to logits (batch, classes).

    Buffers may change shape in `fit`; loading gives them the stored one.
    """

    calibrated: ClassVar[bool] = False  # whether `fit` calibrates the probabilities itself
    mixed_precision: bool = False  # whether bfloat16 is safe in training
    batch_steps: ClassVar[int] = 2048  # time steps in a batch of predictions, few enough to stay in the cache
    replayable: bool = True  # whether training steps have no effects in Python, which a CUDA graph would miss

    def __init__(self, settings: Any, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        self.settings, self.shape, self.classes = settings, shape, classes

    @classmethod
    def tune_representation(cls, settings: Any, trainer: "Trainer") -> Any:
        """The representation's settings, with those filled in that this model chooses from the raw data."""
        return settings

    def fit(self, trainer: "Trainer") -> None:
        """By default, gradient descent on the cross-entropy."""
        trainer.classify(self)


class Network(Model):
    """A body that yields (batch, width) features, and a linear head. Its body can serve as an encoder."""

    mixed_precision = True
    body: nn.Module
    head: nn.Linear

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(x))
        return logits


class Embedder(Model):
    """Classifies by the distance from a unit-length embedding to one prototype for each class."""

    prototypes: Tensor
    reaches: Array | None = None  # where `fit` cross-validates them itself; else they come from the validation fit

    def embed(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def score(self, embedding: Tensor, prototypes: Tensor) -> Tensor:
        """Between unit vectors, the largest product is the nearest. Calibration adjusts the factor."""
        return 8 * (embedding @ prototypes.T)

    @torch.no_grad()
    def place_prototypes(self, data: "Examples") -> None:
        """Each is the direction of its class's mean embedding."""
        sums = torch.zeros_like(self.prototypes)
        for chosen in data.batches():
            sums += nn.functional.one_hot(data.targets[chosen], self.classes).T.float() @ self.embed(data[chosen])
        self.prototypes = nn.functional.normalize(sums)

    def forward(self, x: Tensor) -> Tensor:
        return self.score(self.embed(x), self.prototypes)


def need_length(length: int, needed: int, what: str) -> None:
    if length < needed:
        raise TsedgeError(f"{what} needs a length of at least {needed} steps, but gets {length}")
