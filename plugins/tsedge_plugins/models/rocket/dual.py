"""What a ridge classifier gets wrong when whole blocks of windows are held out, and the prior that minimises it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsedge.arrays import Array
from tsedge_plugins.layers.product import product

INTERCEPT = 10.0  # the square of a constant feature, large enough to go unpenalised
_PENALTIES = np.logspace(-3, 1, 7).tolist()  # for features scaled to a total variance of 1
_BAND = 384  # rows
_EMPHASES = (0.3, 3.0)


class Blocks:
    def __init__(self, blocks: Array, device: torch.device) -> None:
        members = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
        by_size = [[rows for rows in members if len(rows) == size] for size in {len(rows) for rows in members}]
        self._stacks = [torch.from_numpy(np.stack(stack)).to(device) for stack in by_size]

    def errors(self, factor: Tensor, wanted: Tensor) -> Tensor:
        """`factor` is the Cholesky factor of the penalised Gram matrix.

        With G that matrix's inverse, the errors on block b are inv(G[b, b]) (G y)[b], so nothing is refitted.
        """
        inverse = torch.cholesky_inverse(factor)
        dual, errors = inverse @ wanted, torch.empty_like(wanted)
        for rows in self._stacks:
            errors[rows] = torch.linalg.solve(inverse[rows[:, :, None], rows[:, None]], dual[rows])
        return errors


def lower_gram(x: Tensor) -> Tensor:
    """`x @ x.T` on and below the diagonal, which is all that `factorise` reads, in little over half the time."""
    x, gram = x.contiguous(), x.new_zeros(len(x), len(x))  # one copy, not one for each band
    for start in range(0, len(x), _BAND):
        gram[start : start + _BAND, : start + _BAND] = product(x[start : start + _BAND], x[: start + _BAND].T)
    return gram


def factorise(gram: Tensor, root: Tensor, penalty: float) -> Tensor:
    """Add the intercept and the penalty. `root` (windows, 1) is the root of each window's weight."""
    gram = gram.double().addmm(root.double(), root.double().T, alpha=INTERCEPT)
    gram.diagonal().add_(penalty)
    factor: Tensor = torch.linalg.cholesky(gram)
    return factor


class _Prior(NamedTuple):
    error: float
    penalty: float
    factors: Tensor  # for each kind of feature


def choose_prior(x: Tensor, traits: Tensor, root: Tensor, wanted: Tensor, blocks: Blocks) -> tuple[Tensor, float]:
    """A factor for each feature, and the penalty. Traits are tried one after the other.

    Level, say, is all that tells postures or temperatures apart, and a trap where each wearer's sensor sits
    differently. Only held-out groups can tell which.
    """
    kinds, kind_of = traits.unique(dim=0, return_inverse=True)
    parts = (x[:, kind_of == kind] for kind in range(len(kinds)))
    grams, shares = torch.stack([lower_gram(part) for part in parts]), kind_of.bincount() / len(kind_of)

    def best(factor_sets: list[Tensor], penalties: list[float]) -> _Prior:
        tries = []
        for factors in factor_sets:
            factors = factors / (factors.square() @ shares).sqrt()
            gram = torch.tensordot(factors.square(), grams, 1)
            for penalty in penalties:
                errors = blocks.errors(factorise(gram, root, penalty), wanted.double())
                tries.append(_Prior(float(errors.square().sum()), penalty, factors))
        return min(tries, key=lambda prior: prior.error)

    prior = first = best([torch.ones_like(shares)], _PENALTIES)
    for marked in kinds.T:
        if marked.any() and not marked.all():
            tried = best([torch.where(marked, prior.factors * by, prior.factors) for by in _EMPHASES], [prior.penalty])
            if tried.error < (1 - len(x) ** -0.5) * prior.error:  # more than luck
                prior = tried
    if prior is not first:
        prior = best([prior.factors], [prior.penalty / 4, prior.penalty, prior.penalty * 4])
    return prior.factors[kind_of], max(prior.penalty, _PENALTIES[0])
