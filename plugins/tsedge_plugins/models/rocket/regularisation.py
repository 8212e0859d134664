"""Chooses a ridge regression's penalty, and a scale for the features of each tag, with whole blocks held out.

Level, say, is all that tells postures or temperatures apart, and a trap where each wearer's sensor sits differently.
Only held-out groups can tell which it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tsedge_plugins.models.rocket.dual import LeaveBlockOut, lower_gram, penalised_cholesky

_PENALTIES = np.logspace(-3, 1, 7).tolist()  # for features with a total variance of 1
_TAG_FACTORS = (0.3, 3.0)  # by which the scale of a tag's features is tried smaller and larger
_PENALTY_FACTOR = 4  # by which the penalty is tried smaller and larger, once the scales have changed


@dataclass(frozen=True)
class Regularisation:
    penalty: float
    scales: Tensor  # (features,): a feature with a larger scale is in effect penalised less


def choose_regularisation(
    x: Tensor, y: Tensor, *, tags: Tensor, sqrt_weights: Tensor, held_out: LeaveBlockOut
) -> Regularisation:
    """A greedy search: first the penalty, then the tags one after the other, then the penalty again.

    `x` (windows, features) is standardised. It and `y` (windows, outputs) are weighted by `sqrt_weights` (windows, 1).
    `tags` (features, tags) says which tags each feature has.
    """
    # Features with the same tags are a family, and have one scale.
    family_tags, family_of_feature = tags.unique(dim=0, return_inverse=True)
    search = _Search(x, y, family_of_feature, sqrt_weights, held_out)
    unscaled = search.best([torch.ones(len(family_tags), device=x.device)], _PENALTIES)

    luck = len(x) ** -0.5  # the share by which the error may well fall by chance
    best = unscaled
    for has_tag in family_tags.T:
        if has_tag.all() or not has_tag.any():
            continue
        rescaled = [torch.where(has_tag, best.scales * factor, best.scales) for factor in _TAG_FACTORS]
        trial = search.best(rescaled, [best.penalty])
        if trial.error < (1 - luck) * best.error:
            best = trial

    if best is not unscaled:
        nearby_penalties = [best.penalty / _PENALTY_FACTOR, best.penalty, best.penalty * _PENALTY_FACTOR]
        best = search.best([best.scales], nearby_penalties)
    return Regularisation(penalty=max(best.penalty, min(_PENALTIES)), scales=best.scales[family_of_feature])


@dataclass(frozen=True)
class _Trial:
    penalty: float
    scales: Tensor  # (families,)
    error: float  # the sum of the squared held-out residuals


class _Search:
    """Keeps a Gram matrix for each family of features. That of any scales is then a weighted sum of them."""

    def __init__(
        self, x: Tensor, y: Tensor, family_of_feature: Tensor, sqrt_weights: Tensor, held_out: LeaveBlockOut
    ) -> None:
        family_sizes = family_of_feature.bincount()
        self._family_shares = family_sizes / len(family_of_feature)
        self._grams = torch.stack(
            [lower_gram(x[:, family_of_feature == family]) for family in range(len(family_sizes))]
        )
        self._y = y.double()
        self._sqrt_weights = sqrt_weights
        self._held_out = held_out

    def best(self, candidate_scales: Sequence[Tensor], penalties: Sequence[float]) -> _Trial:
        """Of all their combinations, the first with the least error."""
        trials = []
        for candidate in candidate_scales:
            total_variance = candidate.square() @ self._family_shares
            scales = candidate / total_variance.sqrt()
            gram = torch.tensordot(scales.square(), self._grams, dims=1)
            trials += [_Trial(penalty, scales, self._error(gram, penalty)) for penalty in penalties]
        return min(trials, key=lambda trial: trial.error)

    def _error(self, gram: Tensor, penalty: float) -> float:
        cholesky = penalised_cholesky(gram, self._sqrt_weights, penalty)
        return float(self._held_out.residuals(cholesky, self._y).square().sum())
