"""A linear map with batch normalisation, of which the convolutions here are made."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Initialiser = Callable[[Tensor], Tensor]  # fills a weight matrix in place

GLOROT: Initialiser = nn.init.xavier_uniform_
HE: Initialiser = nn.init.kaiming_uniform_

_EPSILON = 1e-3  # Keras's default, with which the published networks were trained
_MOMENTUM = 0.1  # of the running mean and variance; torch's default
_NARROW_RATIO = 4  # a layer is narrow if it has at least this many outputs for each input


class NormedLinear(nn.Module):
    """A linear map of the last axis, then batch normalisation over all the others.

    The map has no bias, since the normalisation would cancel it.
    """

    def __init__(self, inputs: int, outputs: int, initialiser: Initialiser) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        initialiser(self.weight)
        self.norm = nn.BatchNorm1d(outputs, eps=_EPSILON)
        # In a narrow layer it is cheaper to derive the output's moments from the input's than to measure them.
        self.narrow = outputs >= _NARROW_RATIO * inputs

    def forward(self, x: Tensor) -> Tensor:
        if self.training and not self.narrow:
            return self.normalise(functional.linear(x, self.weight))
        weight, bias = self.affine(x)
        return functional.linear(x, weight, bias)

    def normalise(self, mapped: Tensor) -> Tensor:
        """The normalisation alone, for a caller that has applied `weight` itself."""
        rows: Tensor = self.norm(mapped.flatten(0, -2))
        return rows.view(mapped.shape)

    def affine(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Weight and bias with the normalisation folded in.

        In training that takes the moments of the batch `x`, and updates the running ones. Otherwise `x` is not read.
        """
        running_mean = self.norm.running_mean
        running_variance = self.norm.running_var
        assert running_mean is not None and running_variance is not None
        if not self.training:
            return self._folded(running_mean, running_variance)
        mean, variance = self._output_moments(x)
        running_mean.lerp_(mean.detach(), _MOMENTUM)
        running_variance.lerp_(variance.detach(), _MOMENTUM)
        return self._folded(mean, variance)

    def _output_moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of each output, from the mean and covariance of the inputs, in float32."""
        with torch.autocast(x.device.type, enabled=False):
            rows = x.flatten(0, -2).float()
            input_mean = rows.mean(dim=0)
            centred = rows - input_mean
            mean = self.weight @ input_mean
            input_covariance = centred.T @ centred / len(rows)
            variance = ((self.weight @ input_covariance) * self.weight).sum(dim=1)  # the diagonal of W C Wᵀ
            return mean, variance.clamp(min=0)

    def _folded(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        gain = self.norm.weight * (variance + self.norm.eps).rsqrt()
        return self.weight * gain[:, None], self.norm.bias - mean * gain
