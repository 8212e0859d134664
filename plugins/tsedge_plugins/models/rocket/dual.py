"""Ridge regression in its dual form, which suits few windows with many features.

For features X (windows, features) and targets Y (windows, outputs):

    Gram matrix          K = X Xᵀ
    dual coefficients    A = (K + penalty I)⁻¹ Y
    weights              W = Xᵀ A

A window is weighted by multiplying its row of X and of Y by the square root of its weight.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tsedge.arrays import Array
from tsedge_plugins.layers.product import product

# The intercept is the weight of a constant feature. This is that feature's square, large enough to go unpenalised.
INTERCEPT_SQUARE = 10.0
_BAND_ROWS = 384  # of the Gram matrix, computed at a time
_DEVIATION_FLOOR = 0.01  # as a share of the mean deviation, so that a nearly constant feature is not blown up
_TINY = 1e-6


@dataclass(frozen=True)
class Standardisation:
    """`(features - mean) * gain` has a total variance of about 1, so that one penalty suits any number of features."""

    mean: Tensor  # (features,)
    gain: Tensor  # (features,)

    @staticmethod
    def of(features: Tensor) -> "Standardisation":
        deviation, mean = torch.std_mean(features, dim=0)
        floored_deviation = deviation + _DEVIATION_FLOOR * deviation.mean() + _TINY
        return Standardisation(mean, gain=1 / (floored_deviation * math.sqrt(len(mean))))


def lower_gram(x: Tensor) -> Tensor:
    """`x @ x.T` on and below the diagonal, which is all that Cholesky reads, in little over half the time."""
    x = x.contiguous()  # or else `product` would copy it for each band
    gram = x.new_zeros(len(x), len(x))
    for start in range(0, len(x), _BAND_ROWS):
        end = start + _BAND_ROWS
        gram[start:end, :end] = product(x[start:end], x[:end].T)
    return gram


def penalised_cholesky(gram: Tensor, sqrt_weights: Tensor, penalty: float) -> Tensor:
    """The Cholesky factor, in float64, of the Gram matrix with the constant feature and the penalty added.

    `sqrt_weights` (windows, 1) is the square root of each window's weight.
    """
    sqrt_weights = sqrt_weights.double()
    penalised = gram.double().addmm(sqrt_weights, sqrt_weights.T, alpha=INTERCEPT_SQUARE)
    penalised.diagonal().add_(penalty)
    cholesky: Tensor = torch.linalg.cholesky(penalised)
    return cholesky


class LeaveBlockOut:
    """Cross-validation that holds out each block of windows in turn, in closed form."""

    def __init__(self, blocks: Array, device: torch.device) -> None:
        """`blocks` has the block of each window."""
        rows_by_size: dict[int, list[Array]] = defaultdict(list)
        for block in np.unique(blocks):
            rows = np.flatnonzero(blocks == block)
            rows_by_size[len(rows)].append(rows)
        # Blocks of one size are solved for as one batch. Each tensor is (blocks, size).
        self._batches = [torch.from_numpy(np.stack(same_size)).to(device) for same_size in rows_by_size.values()]

    def residuals(self, cholesky: Tensor, y: Tensor) -> Tensor:
        """`y` less what a fit without each window's block predicts for it.

        With G the inverse of the penalised Gram matrix, that is G[b, b]⁻¹ (G y)[b] on block b, so nothing is refitted.
        """
        inverse = torch.cholesky_inverse(cholesky)
        dual_coefficients = inverse @ y
        residuals = torch.empty_like(y)
        for rows in self._batches:
            diagonal_blocks = inverse[rows[:, :, None], rows[:, None]]  # (blocks, size, size)
            residuals[rows] = torch.linalg.solve(diagonal_blocks, dual_coefficients[rows])
        return residuals
