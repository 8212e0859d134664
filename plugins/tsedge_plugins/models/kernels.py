"""Draws edge-rocket's kernels: an even mix of five kinds, each on a random subset of the channels."""

import math

import torch
from torch import Tensor

_MOST_CHANNELS = 9


def draw_kernels(patches: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """From patches of the data (n, taps, channels), kernels (taps × channels, count) of unit length,
    and their traits (count, 2): whether each sees the level, and whether it mixes channels."""
    _, taps, channels = patches.shape
    noise = torch.randn(count, channels, taps)
    shapes = _centred(patches.transpose(1, 2))
    kinds = torch.stack(
        [
            _centred(noise),  # any shape
            _centred(noise.cumsum(dim=2)),  # smooth shapes
            _centred(
                noise @ _whitener(shapes.flatten(0, 1))
            ),  # detail that the data's large swings would hide
            shapes[torch.randint(len(shapes), (count,))] + 1e-3 * _centred(noise),  # shapes that occur
            noise,  # these do not sum to zero, so they see the level
        ]
    )
    kind = torch.arange(count) % len(kinds)
    kernels = kinds[kind, torch.arange(count)]
    used = (2 ** (torch.rand(count, 1) * math.log2(min(channels, _MOST_CHANNELS) + 1))).floor()
    kernels = kernels * (torch.rand(count, channels).argsort(dim=1) < used)[:, :, None]
    traits = torch.stack([kind == len(kinds) - 1, used[:, 0] > 1], dim=1)
    return torch.nn.functional.normalize(kernels.transpose(1, 2).flatten(1)).T.contiguous(), traits


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(dim=-1, keepdim=True)


def _whitener(shapes: Tensor) -> Tensor:
    """Halfway to white, on a log scale: all the way would amplify noise."""
    energies, directions = torch.linalg.eigh(shapes.T @ shapes)
    result: Tensor = (
        directions * (energies.clamp(min=0) / (energies.max() + 1e-30) + 1e-4) ** -0.25 @ directions.T
    )
    return result
