"""The base class of the embedding task's models, and the end of their graph."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.plugin.model import Model
from tsedge.plugin.trainer import Examples
from tsedge.storage.card import Card
from tsedge.tasks.classification.head import ClassHead
from tsedge.tasks.embedding.rejection import choose_radii

_LOGITS_PER_COSINE = 8  # before calibration


class Embedder(Model):
    """Classifies by the distance from a unit-length embedding to one prototype for each class.

    Implement `embed`, and let `fit` fill the buffer `prototypes` (classes, width).
    """

    fits_slowly = True
    prototypes: Tensor
    rejection_radii: Array | None = None  # unless `fit` sets them, they are chosen on the validation folds

    def embed(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return _logits(self.embed(x), self.prototypes)

    @torch.no_grad()
    def place_prototypes(self, data: Examples) -> None:
        """Each is the direction of its class's mean embedding."""
        sums = torch.zeros_like(self.prototypes)
        for positions in data.batches():
            membership = functional.one_hot(data.targets[positions], self.classes).T.float()
            sums += membership @ self.embed(data[positions])
        self.prototypes = functional.normalize(sums)

    def set_rejection_radii(self, held_out_distances: Array, targets: Array) -> None:
        """For a fit that cross-validates by itself: from the distances (windows, classes) of windows it did not see."""
        self.rejection_radii = choose_radii(held_out_distances, targets, held_out_distances.argmin(axis=1))


class PrototypeHead(ClassHead):
    """The prototypes are an input of the graph, so that a device can add enrolled classes to them."""

    def __init__(self, card: Card, model_kind: type[Model]) -> None:
        super().__init__(card, model_kind)
        if not issubclass(model_kind, Embedder):
            raise TsedgeError(f"a model for the task {card.task} must be a subclass of tsedge.Embedder")

    def forward(self, model: Any, x: Tensor, *inputs: Tensor) -> dict[str, Tensor]:
        embedding = model.embed(x)
        prototypes = inputs[0] if inputs else model.prototypes
        logits = self.calibrated(_logits(embedding, prototypes))
        return {"probabilities": logits.softmax(dim=1), "embedding": embedding, "logits": logits}

    def graph_inputs(self, model: Model) -> Mapping[str, Tensor]:
        return {"prototypes": model.get_buffer("prototypes")}

    def open_axes(self) -> Mapping[str, Mapping[int, str]]:
        return {"prototypes": {0: "classes"}, "probabilities": {1: "classes"}, "logits": {1: "classes"}}


def _logits(embedding: Tensor, prototypes: Tensor) -> Tensor:
    """Between unit vectors, the largest product is the nearest."""
    return _LOGITS_PER_COSINE * (embedding @ prototypes.T)
