"""Layers that the convolutional models share.

Series run as (batch, time, channels) here. Every convolution is then one matrix product over taps, which
is how it is exported. A layer followed by batch normalisation has no bias of its own, since the normalisation
would cancel it.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge_plugins.layers.patches import patches
from tsedge_plugins.models.convnets.fused import EluBetween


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
        length, kernel = x.shape[1], self.kernel
        if kernel == 1:
            return x[:, :, None]
        x = self.padded(x)
        if torch.compiler.is_exporting():
            return patches(x, torch.from_numpy(np.arange(length)[:, None] + np.arange(kernel)))
        return torch.stack([x[:, tap : tap + length] for tap in range(kernel)], dim=2)

    def padded(self, x: Tensor) -> Tensor:
        return functional.pad(x, (0, 0, (self.kernel - 1) // 2, self.kernel // 2))


class NormedLinear(nn.Module):
    """A linear map of the last axis, then batch normalisation over all the others."""

    def __init__(self, inputs: int, outputs: int, he: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        (nn.init.kaiming_uniform_ if he else nn.init.xavier_uniform_)(self.weight)
        self.norm = nn.BatchNorm1d(outputs, eps=1e-3)
        self.narrow = 4 * inputs <= outputs

    def forward(self, x: Tensor, multiply: Callable[..., Tensor] = functional.linear) -> Tensor:
        """`multiply` takes the arguments of `functional.linear`. A narrow layer must keep that one."""
        if self.training and not self.narrow:
            result: Tensor = self.norm(multiply(x, self.weight).flatten(0, -2))
            return result.view(*x.shape[:-1], -1)
        return multiply(x, *self.affine(x))

    def affine(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Weight and bias with the normalisation folded in.

        In training, the output's moments follow from those of the input, which is cheaper where that is narrow.
        """
        if not self.training:
            return self._folded(*self._running())
        with torch.autocast(x.device.type, enabled=False):
            rows = x.flatten(0, -2).float()
            centre = rows.mean(dim=0)
            centred = rows - centre
            mean = self.weight @ centre
            variance = (self.weight @ (centred.T @ centred / len(rows)) * self.weight).sum(dim=1).clamp(min=0)
        for running, now in zip(self._running(), (mean, variance), strict=True):
            running.lerp_(now.detach(), 0.1)
        return self._folded(mean, variance)

    def _running(self) -> tuple[Tensor, Tensor]:
        assert self.norm.running_mean is not None and self.norm.running_var is not None
        return self.norm.running_mean, self.norm.running_var

    def _folded(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        gain = self.norm.weight * (variance + self.norm.eps).rsqrt()
        return self.weight * gain[:, None], self.norm.bias - mean * gain


class Temporal(nn.Module):
    """The same filters over each channel: (batch, time, channels) to (batch, time, channels × filters)."""

    def __init__(self, kernel: int, filters: int) -> None:
        super().__init__()
        self.taps, self.linear = Taps(kernel), NormedLinear(kernel, filters, he=True)

    def forward(self, x: Tensor) -> Tensor:
        taps = self.taps(x).transpose(2, 3)
        weight, bias = self.linear.affine(taps)
        # The bias comes after the flattening, since onnxruntime adds long rows faster than short ones.
        return functional.elu(functional.linear(taps, weight).flatten(2) + bias.repeat(x.shape[2]))


class Disjoint(nn.Module):
    """The 1+1D block, before its last activation."""

    def __init__(self, channels: int, kernel: int, temporal: int, spatial: int) -> None:
        super().__init__()
        self.temporal, self.spatial = (Temporal(kernel, temporal), NormedLinear(channels * temporal, spatial, he=True))

    def forward(self, x: Tensor) -> Tensor:
        if self.training and not x.is_cuda:
            taps = self.temporal.taps(x).transpose(2, 3).flatten(0, 1).contiguous()
            mixed = EluBetween.apply(taps, *self.temporal.linear.affine(taps), self.spatial.weight)  # type: ignore[no-untyped-call]
            result: Tensor = self.spatial.norm(mixed).view(*x.shape[:2], -1)
        else:
            result = self.spatial(self.temporal(x))
        return result


class Convolution(nn.Sequential):
    """An ordinary convolution with batch normalisation, before its activation."""

    def __init__(self, channels: int, kernel: int, filters: int, he: bool = False) -> None:
        super().__init__(Taps(kernel), nn.Flatten(2), NormedLinear(kernel * channels, filters, he))

    def forward(self, input: Tensor) -> Tensor:
        linear = cast(NormedLinear, self[2])
        if torch.compiler.is_exporting() or input.is_cuda or linear.narrow:
            return cast(Tensor, super().forward(input))  # type: ignore[no-untyped-call]
        return linear.forward(input, self._direct)

    def _direct(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """The same product on a channels-last image, which torch gives to oneDNN, gradient and all."""
        image, filters = cast(Taps, self[0]).padded(x)[:, None], weight.view(len(weight), 1, -1, x.shape[2])
        return functional.conv2d(image.movedim(3, 1), filters.movedim(3, 1), bias).movedim(1, 3).squeeze(1)


class Pool(nn.Module):
    """Max-pool over time, then the mean over time. A series shorter than the pool is one pool."""

    def __init__(self, size: int = 1) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        if self.size == 1:
            return x.mean(dim=1)
        return functional.max_pool1d(x.transpose(1, 2), min(self.size, x.shape[1])).mean(dim=2)


def dense(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 128), nn.ReLU())
