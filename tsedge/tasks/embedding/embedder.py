"""The base class of the embedding task's models."""

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.arrays import Array
from tsedge.plugin.model import Model
from tsedge.plugin.trainer import Examples
from tsedge.storage.card import EMBEDDING_TASK
from tsedge.tasks.embedding.rejection import choose_radii

_LOGITS_PER_COSINE = 8  # before calibration


class Embedder(Model):
    """Classifies by the distance from a unit-length embedding to one prototype for each class.

    Implement `embed`, and let `fit` fill the buffer `prototypes` (classes, width).
    """

    only_task = EMBEDDING_TASK
    fits_slowly = True
    prototypes: Tensor
    rejection_radii: Array | None = None  # unless `fit` sets them, they are chosen on the validation folds

    def embed(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return prototype_logits(self.embed(x), self.prototypes)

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


def prototype_logits(embedding: Tensor, prototypes: Tensor) -> Tensor:
    """Between unit vectors, the largest product is the nearest."""
    return _LOGITS_PER_COSINE * (embedding @ prototypes.T)
