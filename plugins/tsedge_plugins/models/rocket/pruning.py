"""Makes a small edge-rocket from a large one: the kernels that matter least go, and the others make up for them.

Each round drops half of the kernels, those with the smallest weights. A ridge regression then corrects the remaining
weights, so that they give the large model's logits again. Its calibration thus carries over. A new fit to the labels
would be too sure of itself, since windows that the kernels were chosen on cannot be held out.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models.rocket.dual import lower_gram
from tsedge_plugins.models.rocket.ridge import BATCH_WINDOWS, Features, RidgeHead

_MAX_WINDOWS = 3072  # on which the large model's logits are matched
_KEPT_SHARE = 0.5  # of the kernels, in each round
_PENALTY = 3e-4  # for each window, with features that had a total variance of 1 before any was dropped


@dataclass(frozen=True)
class Pruned:
    is_kept: Tensor  # (features of the large model,)
    weights: Tensor  # (kept features, classes)
    bias: Tensor  # (classes,)


def prune(
    head: RidgeHead, features_of: Features, kernel_features: Tensor, kernel_count: int, trainer: Trainer
) -> Pruned:
    """The `kernel_count` kernels that serve `head` best, and a head for them alone.

    `kernel_features` (kernels, thresholds) has the numbers of each kernel's features.
    """
    positions = trainer.data.sample(_MAX_WINDOWS)
    counts = _counts_after_each_round(len(kernel_features), kernel_count)
    batches = positions.split(BATCH_WINDOWS)
    with trainer.progress(f"choosing the best {kernel_count} kernels", len(batches) + len(counts)) as advance:
        x = head.weights.new_empty(len(positions), len(head.weights))
        for rows, batch in zip(x.split(BATCH_WINDOWS), batches, strict=True):
            rows.copy_(features_of(batch))
            advance()

        # Features get the scale that the head was fitted in, where the sizes of their weights compare.
        mean = x.mean(dim=0)
        x.sub_(mean).mul_(head.gain)
        weights = head.weights / head.gain[:, None]
        logits = x @ weights  # less their mean

        remaining = kernel_features
        for count in counts:
            importance = weights[remaining].square().sum(dim=(1, 2))
            remaining = remaining[importance.topk(count).indices]
            kept = remaining.flatten().sort().values
            kept_x = x.index_select(1, kept)
            weights[kept] += _ridge_weights(kept_x, logits - kept_x @ weights[kept], _PENALTY * len(x))
            advance()

    kept_weights = weights[kept] * head.gain[kept, None]
    mean_logits = mean @ head.weights + head.bias
    is_kept = torch.zeros_like(mean, dtype=torch.bool).index_fill_(0, kept, True)
    return Pruned(is_kept, kept_weights, bias=mean_logits - mean[kept] @ kept_weights)


def _counts_after_each_round(first: int, last: int) -> list[int]:
    counts = []
    count = first
    while count > last:
        count = max(last, math.floor(count * _KEPT_SHARE))
        counts.append(count)
    return counts


def _ridge_weights(x: Tensor, y: Tensor, penalty: float) -> Tensor:
    """Ridge regression without an intercept, in the dual form or the primal: whichever has the smaller matrix."""
    windows, features = x.shape
    if windows < features:
        return x.T @ _solve_penalised(lower_gram(x), y, penalty)
    return _solve_penalised(lower_gram(x.T), x.T @ y, penalty)


def _solve_penalised(gram: Tensor, right_side: Tensor, penalty: float) -> Tensor:
    penalised = gram.double()
    penalised.diagonal().add_(penalty)
    return torch.cholesky_solve(right_side.double(), torch.linalg.cholesky(penalised)).float()
