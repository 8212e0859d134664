"""Draws edge-rocket's kernels: a mix of kinds, each on a random subset of the channels."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import torch
from torch import Tensor
from torch.nn import functional


class BranchInput(Enum):
    """What a branch's kernels run over."""

    SERIES = auto()  # the standardised samples
    SHAPE = auto()  # each patch of them, without its level and size
    DIFFERENCE = auto()  # the change from each sample to the next


class _Kind(Enum):
    """How a kernel's weights are drawn. All but `LEVEL` sum to zero on each channel."""

    NOISE = auto()  # white noise
    SMOOTH = auto()  # a random walk
    DETAIL = auto()  # noise that favours what the data's large swings would hide
    TEMPLATE = auto()  # a patch of the data
    LEVEL = auto()  # white noise that keeps its mean, and so responds to the level


# A branch's kernels take these kinds in turn.
_KINDS = {
    BranchInput.SERIES: (_Kind.NOISE, _Kind.DETAIL, _Kind.LEVEL, _Kind.SMOOTH, _Kind.DETAIL, _Kind.LEVEL),
    BranchInput.SHAPE: (_Kind.NOISE, _Kind.DETAIL, _Kind.TEMPLATE),
    BranchInput.DIFFERENCE: (_Kind.NOISE, _Kind.DETAIL, _Kind.LEVEL),
}
_MAX_CHANNELS = 9  # that one kernel reads
_TEMPLATE_NOISE = 1e-3  # so that a constant patch gives no kernel of zeros
_WHITENING_POWER = 0.33  # 0.5 would whiten fully, and amplify noise
_ENERGY_FLOOR = 1e-4  # as a share of the largest energy; it bounds the gain of whitening
_TINY = 1e-30


@dataclass(frozen=True)
class Kernels:
    weights: Tensor  # (kernels, channels, taps), each of unit length
    tags: Tensor  # (kernels, tags): true or false for each property in `_tags`


def draw_kernels(patches: Tensor, count: int, reads: BranchInput) -> Kernels:
    """`patches` (patches, channels, taps) are examples of what the kernels will run over."""
    cycle = _KINDS[reads]
    kinds = [cycle[number % len(cycle)] for number in range(count)]
    weights_by_kind = _draw_every_kind(patches, count)
    weights = torch.stack([weights_by_kind[kind][number] for number, kind in enumerate(kinds)])

    is_read = _draw_channels(count, channels=patches.shape[1])
    weights = weights * is_read[:, :, None]
    weights = functional.normalize(weights.flatten(1)).view_as(weights)

    channel_counts = is_read.sum(dim=1).tolist()
    tags = [_tags(kind, channels, reads) for kind, channels in zip(kinds, channel_counts, strict=True)]
    return Kernels(weights, torch.tensor(tags))


def _draw_every_kind(patches: Tensor, count: int) -> dict[_Kind, Tensor]:
    """Weights (count, channels, taps) of each kind."""
    _, channels, taps = patches.shape
    noise = torch.randn(count, channels, taps)
    centred_noise = _centred(noise)
    centred_patches = _centred(patches)
    templates = centred_patches[torch.randint(len(patches), (count,))]
    return {
        _Kind.NOISE: centred_noise,
        _Kind.SMOOTH: _centred(noise.cumsum(dim=2)),
        _Kind.DETAIL: _centred(centred_noise @ _partial_whitener(centred_patches.flatten(0, 1))),
        _Kind.TEMPLATE: templates + _TEMPLATE_NOISE * centred_noise,
        _Kind.LEVEL: noise,
    }


def _draw_channels(count: int, channels: int) -> Tensor:
    """(count, channels): whether each kernel reads each channel. How many it reads is uniform on a log scale."""
    exponents = torch.rand(count, 1) * math.log2(min(channels, _MAX_CHANNELS) + 1)
    channel_counts = (2**exponents).floor()
    random_ranks = torch.rand(count, channels).argsort(dim=1)
    return random_ranks < channel_counts


def _tags(kind: _Kind, channels: int, reads: BranchInput) -> list[bool]:
    """The properties of a kernel for which the ridge regression may give its features more weight, or less."""
    sees_level = kind is _Kind.LEVEL and reads is BranchInput.SERIES
    mixes_channels = channels > 1
    ignores_size = reads is BranchInput.SHAPE
    sees_difference = reads is BranchInput.DIFFERENCE
    return [sees_level, mixes_channels, ignores_size, sees_difference]


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(dim=-1, keepdim=True)


def _partial_whitener(rows: Tensor) -> Tensor:
    """A matrix (taps, taps) that raises the directions in which `rows` (rows, taps) have little energy."""
    energies, directions = torch.linalg.eigh(rows.T @ rows)
    relative_energies = energies.clamp(min=0) / (energies.max() + _TINY)
    gains = (relative_energies + _ENERGY_FLOOR) ** -_WHITENING_POWER
    whitener: Tensor = (directions * gains) @ directions.T
    return whitener
