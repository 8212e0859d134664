"""What a ridge classifier gets wrong when whole blocks of windows are held out, and the prior that minimises it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from tsedge.samples import Array

INTERCEPT = 10.0  # the square of a constant feature, large enough to go unpenalised
_PENALTIES = np.logspace(-3, 1, 9)  # for features scaled to a total variance of 1
_EMPHASES = (0.3, 3.0)


class Blocks:
    def __init__(self, blocks: Array, device: torch.device) -> None:
        members = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
        by_size = [[rows for rows in members if len(rows) == size] for size in {len(rows) for rows in members}]
        self._stacks = [torch.from_numpy(np.stack(stack)).to(device) for stack in by_size]

    def errors(self, inverse_at: Callable[[Tensor], Tensor], dual: Tensor) -> Tensor:
        """With G the inverse of the penalised Gram matrix, block b's errors are inv(G[b, b]) (G y)[b]: no refit."""
        errors = torch.empty_like(dual)
        for rows in self._stacks:
            errors[rows] = torch.linalg.solve(inverse_at(rows), dual[rows])
        return errors


def choose_prior(x: Tensor, traits: Tensor, root: Tensor, wanted: Tensor, blocks: Blocks) -> tuple[Tensor, float]:
    """A factor for each feature, and the penalty. Traits are tried one after the other.

    Level, say, is all that tells postures or temperatures apart, and a trap where each wearer's sensor sits
    differently. Only held-out groups can tell which.
    """
    kinds, kind_of = traits.unique(dim=0, return_inverse=True)
    parts = [x[:, kind_of == kind] for kind in range(len(kinds))]
    grams, shares = torch.stack([part @ part.T for part in parts]), kind_of.bincount() / len(kind_of)

    def attempt(factors: Tensor) -> tuple[float, float, Tensor]:
        factors = factors / (factors.square() @ shares).sqrt()
        gram = torch.tensordot(factors.square(), grams, 1).double() + INTERCEPT * root.double() @ root.double().T
        return *_best_penalty(gram, wanted.double(), blocks), factors

    error, penalty, factors = attempt(torch.ones_like(shares))
    for marked in kinds.T:
        if marked.any() and not marked.all():
            tries = [attempt(torch.where(marked, factors * emphasis, factors)) for emphasis in _EMPHASES]
            if (best := min(tries, key=lambda tried: tried[0]))[0] < (1 - len(x) ** -0.5) * error:  # more than luck
                error, penalty, factors = best
    return factors[kind_of], penalty


def _from_half(half: Tensor, rows: Tensor) -> Tensor:
    part = half[rows]
    return part @ part.mT


def _best_penalty(gram: Tensor, wanted: Tensor, blocks: Blocks) -> tuple[float, float]:
    """The least squared error, and its penalty."""
    energies, basis = torch.linalg.eigh(gram)
    results = []
    for penalty in _PENALTIES:
        half = basis * (energies.clamp(min=0) + penalty).rsqrt()
        errors = blocks.errors(partial(_from_half, half), half @ (half.T @ wanted))
        results.append((float(errors.square().sum()), float(penalty)))
    return min(results)
