"""Layers that the convolutional models share.

Series run as (batch, time, channels) here. Every convolution is then one matrix product over taps, which
is how it is exported. Some layers have a second form, which computes the same and trains faster on a CPU.
"""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge_plugins.layers.patches import patches
from tsedge_plugins.models.convnets.fused import linear_elu_linear
from tsedge_plugins.models.convnets.normed_linear import GLOROT, HE, Initialiser, NormedLinear

DENSE_UNITS = 128  # of the layer before the head, in the networks of the Disjoint-CNN paper


class TimeFirst(nn.Module):
    """(batch, channels, time) to (batch, time, channels)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)


class Taps(nn.Module):
    """(batch, time, channels) to (batch, time, kernel, channels), with "same" zero padding."""

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.kernel = kernel

    def forward(self, x: Tensor) -> Tensor:
        if self.kernel == 1:
            return x[:, :, None]
        length = x.shape[1]
        padded = self.padded(x)
        if torch.compiler.is_exporting():
            # Made by numpy, the steps are a constant of the graph.
            steps = np.arange(length)[:, None] + np.arange(self.kernel)
            return patches(padded, torch.from_numpy(steps))
        return torch.stack([padded[:, tap : tap + length] for tap in range(self.kernel)], dim=2)

    def padded(self, x: Tensor) -> Tensor:
        """An even kernel has its extra zero after the series, as in Keras."""
        before = (self.kernel - 1) // 2
        after = self.kernel // 2
        return functional.pad(x, (0, 0, before, after))


class Convolution(nn.Sequential):
    """An ordinary convolution with batch normalisation, before its activation. The result is (batch, time, filters)."""

    def __init__(self, channels: int, kernel: int, filters: int, initialiser: Initialiser = GLOROT) -> None:
        super().__init__(
            Taps(kernel),  # (batch, time, kernel, channels)
            nn.Flatten(2),
            NormedLinear(kernel * channels, filters, initialiser),
        )

    def forward(self, input: Tensor) -> Tensor:
        linear = cast(NormedLinear, self[2])
        if torch.compiler.is_exporting() or input.is_cuda or linear.narrow:
            return cast(Tensor, super().forward(input))  # type: ignore[no-untyped-call]
        if linear.training:
            return linear.normalise(self._convolve(input, linear.weight))
        weight, bias = linear.affine(input)
        return self._convolve(input, weight, bias)

    def _convolve(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """The product over taps as a convolution of a channels-last image, which oneDNN computes, gradient and all."""
        taps = cast(Taps, self[0])
        image = taps.padded(x)[:, None]  # (batch, 1, time, channels)
        filters = weight.view(len(weight), 1, taps.kernel, x.shape[2])  # (filters, 1, kernel, channels)
        result = functional.conv2d(image.movedim(3, 1), filters.movedim(3, 1), bias)  # (batch, filters, 1, time)
        return result.movedim(1, 3).squeeze(1)


class Temporal(nn.Module):
    """The same filters over each channel, then ELU: (batch, time, channels) to (batch, time, channels × filters)."""

    def __init__(self, kernel: int, filters: int) -> None:
        super().__init__()
        self.taps = Taps(kernel)
        self.linear = NormedLinear(kernel, filters, HE)

    def forward(self, x: Tensor) -> Tensor:
        channels = x.shape[2]
        taps = self.taps(x).transpose(2, 3)  # (batch, time, channels, kernel)
        weight, bias = self.linear.affine(taps)
        filtered = functional.linear(taps, weight).flatten(2)
        # The bias comes after the flattening, since onnxruntime adds long rows faster than short ones.
        return functional.elu(filtered + bias.repeat(channels))


class Disjoint(nn.Module):
    """The 1+1D block, before its last activation. The result is (batch, time, spatial filters).

    A temporal step filters each channel by itself, and a spatial step mixes all its results at each time step.
    """

    def __init__(self, channels: int, kernel: int, temporal_filters: int, spatial_filters: int) -> None:
        super().__init__()
        self.temporal = Temporal(kernel, temporal_filters)
        self.spatial = NormedLinear(channels * temporal_filters, spatial_filters, HE)

    def forward(self, x: Tensor) -> Tensor:
        if self.training and not x.is_cuda:
            return self._fused(x)
        result: Tensor = self.spatial(self.temporal(x))
        return result

    def _fused(self, x: Tensor) -> Tensor:
        batch, length, _ = x.shape
        taps = self.temporal.taps(x).transpose(2, 3).flatten(0, 1).contiguous()  # (batch × time, channels, kernel)
        weight, bias = self.temporal.linear.affine(taps)
        mixed = linear_elu_linear(taps, weight, bias, self.spatial.weight)  # (batch × time, spatial filters)
        return self.spatial.normalise(mixed).view(batch, length, -1)


class Pool(nn.Module):
    """Max-pool over time, then the mean over time: (batch, time, filters) to (batch, filters).

    A size of 1 leaves the mean alone. A series that is shorter than the size is one pool.
    """

    def __init__(self, size: int = 1) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        if self.size == 1:
            return x.mean(dim=1)
        size = min(self.size, x.shape[1])
        return functional.max_pool1d(x.transpose(1, 2), size).mean(dim=2)


def dense(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, DENSE_UNITS), nn.ReLU())
