"""From a ridge classifier's scores to an embedding, and the distances that unseen windows will have in it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tsedge.arrays import Array

_SHRINKAGE = 0.02  # of the mean variance, so that whitening amplifies no noise
_FOLDS = 10


@dataclass(frozen=True)
class Scores:
    """Each is (windows, all classes). The real windows and classes come first, then the invented ones."""

    wanted: Tensor
    fitted: Tensor
    held_out: Tensor
    real: int  # windows
    classes: int  # real ones

    def whitener(self, among: Tensor | slice = slice(None)) -> Tensor:
        """Takes out the mean over the classes, and evens out the scatter within the invented ones, which are many."""
        wanted, scores = self.wanted[self.real :], self.held_out[self.real :]
        rest = (scores - wanted @ (wanted.T @ scores / wanted.sum(dim=0).clamp(min=1)[:, None]))[among]
        variances, directions = torch.linalg.eigh(rest.T @ rest / max(1, len(rest)))
        gains = (variances + _SHRINKAGE * variances.mean() + 1e-9).rsqrt()
        result: Tensor = (directions - directions.mean(dim=0)) * gains
        return result

    def sums(self, whitener: Tensor) -> Tensor:
        """Of each real class's embeddings."""
        return self.wanted[: self.real, : self.classes].T @ normalize(self.fitted[: self.real] @ whitener)

    def distances(self, blocks: Array) -> Array:
        """(real windows, classes): to each prototype, with a window's block held out of the whitening too."""
        folds = torch.from_numpy(np.unique(blocks, return_inverse=True)[1] % _FOLDS).to(self.wanted.device)
        result = self.wanted.new_empty(self.real, self.classes)
        for fold in folds[: self.real].unique():
            whitener, rows = self.whitener(folds[self.real :] != fold), (folds[: self.real] == fold).nonzero()[:, 0]
            sums, unseen = self.sums(whitener), normalize(self.held_out[rows] @ whitener)
            targets = self.wanted[rows].argmax(dim=1)
            others = normalize(sums[targets] - normalize(self.fitted[rows] @ whitener))
            own = (unseen - others).norm(dim=1, keepdim=True)
            result[rows] = torch.cdist(unseen, normalize(sums)).scatter(1, targets[:, None], own)
        return result.cpu().numpy()
