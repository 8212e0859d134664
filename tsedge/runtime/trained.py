"""What a run and an exported model have in common: both decide on batches of windows."""

import numpy as np
from numpy.typing import ArrayLike

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.base import Decoder
from tsedge.signal.conditioner import is_clean
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import PROBABILITIES


class Trained:
    """Windows are (batch, channels, time), in raw sensor units."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.card: Card = decoder.card
        self.labels = decoder.labels

    def outputs(self, windows: ArrayLike) -> dict[str, Array]:
        """Every output of the graph, by name."""
        return self._compute(self._checked(windows))

    def outputs_of_cut(self, windows: Array, starts: Array) -> dict[str, Array]:
        """The same for clean windows that were cut from one long series, at `starts`, and so may share work."""
        return self._compute(windows)

    def decide(self, windows: ArrayLike) -> list[Decision]:
        """The decision that a stream would make on each window."""
        return self.decoder.decide(self.outputs(windows))

    def predict(self, windows: ArrayLike) -> list[str | None]:
        """The label of each window; None where it is far from every class, or shows a failed sensor."""
        return [decision.label for decision in self.decide(windows)]

    def predict_proba(self, windows: ArrayLike) -> Array:
        """Probabilities (batch, classes)."""
        outputs = self.outputs(windows)
        if PROBABILITIES not in outputs:
            raise TsedgeError(f"a model for the task {self.card.task} gives no probabilities; use decide")
        return outputs[PROBABILITIES]

    def _compute(self, windows: Array) -> dict[str, Array]:
        raise NotImplementedError

    def _checked(self, windows: ArrayLike) -> Array:
        channels = len(self.card.channels)
        steps = self.card.window
        try:
            batch = np.ascontiguousarray(windows, np.float32)
        except (TypeError, ValueError) as error:
            raise TsedgeError(f"windows must be numbers of shape (batch, {channels}, {steps}): {error}") from None
        if batch.ndim == 2 and channels == 1:
            batch = batch[:, None]
        if batch.shape[1:] != (channels, steps):
            raise TsedgeError(f"the model takes (batch, {channels} channels, {steps} steps), but got {batch.shape}")
        if not is_clean(batch):
            raise TsedgeError("the windows hold NaN, infinite or huge values; a stream fills or skips those")
        return batch
