"""From a ridge classifier's scores to an embedding, and the distances that unseen windows will have in it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tsedge.arrays import Array

_SHRINKAGE = 0.02  # as a share of the mean variance, added to each so that whitening amplifies no noise
_TINY = 1e-9
_FOLDS = 10


@dataclass(frozen=True)
class RidgeScores:
    """The scores of some windows. Each tensor is (windows, all classes), with the real classes first."""

    one_hot: Tensor  # the targets
    fitted: Tensor  # from the fit on all windows
    held_out: Tensor  # from a fit without the window's block
    blocks: Array  # (windows,)

    def __getitem__(self, rows: slice) -> "RidgeScores":
        return RidgeScores(self.one_hot[rows], self.fitted[rows], self.held_out[rows], self.blocks[rows])


def within_class_deviations(scores: RidgeScores) -> Tensor:
    """(windows, all classes): each window's held-out scores, less the mean of those of its class."""
    class_sizes = scores.one_hot.sum(dim=0).clamp(min=1)
    class_means = scores.one_hot.T @ scores.held_out / class_sizes[:, None]
    return scores.held_out - scores.one_hot @ class_means


def fit_whitener(deviations: Tensor) -> Tensor:
    """A square matrix that takes the mean over the classes out of scores, and evens out the scatter of `deviations`."""
    covariance = deviations.T @ deviations / max(1, len(deviations))
    variances, directions = torch.linalg.eigh(covariance)
    gains = (variances + _SHRINKAGE * variances.mean() + _TINY).rsqrt()
    whitener: Tensor = (directions - directions.mean(dim=0)) * gains
    return whitener


def embedding_sums(real: RidgeScores, whitener: Tensor, classes: int) -> Tensor:
    """(classes, width): the sum of each real class's embeddings, whose direction is its prototype."""
    return real.one_hot[:, :classes].T @ normalize(real.fitted @ whitener)


def held_out_distances(real: RidgeScores, invented: RidgeScores, classes: int) -> Array:
    """(real windows, classes): the distance to each prototype, with a window's block held out of the whitening too."""
    device = real.one_hot.device
    _, block_numbers = np.unique(np.concatenate([real.blocks, invented.blocks]), return_inverse=True)
    folds = torch.from_numpy(block_numbers % _FOLDS).to(device)
    real_folds, invented_folds = folds.split([len(real.blocks), len(invented.blocks)])
    deviations = within_class_deviations(invented)

    distances = real.one_hot.new_empty(len(real.blocks), classes)
    for fold in real_folds.unique():
        in_fold = real_folds == fold
        whitener = fit_whitener(deviations[invented_folds != fold])
        sums = embedding_sums(real, whitener, classes)
        embeddings = normalize(real.held_out[in_fold] @ whitener)
        to_prototypes = torch.cdist(embeddings, normalize(sums))

        # A window is part of its own class's prototype, so that one is placed again without it.
        targets = real.one_hot[in_fold].argmax(dim=1)
        own_prototypes = normalize(sums[targets] - normalize(real.fitted[in_fold] @ whitener))
        to_own_prototype = (embeddings - own_prototypes).norm(dim=1, keepdim=True)
        distances[in_fold] = to_prototypes.scatter(1, targets[:, None], to_own_prototype)
    return distances.cpu().numpy()
