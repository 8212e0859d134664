"""Draws edge-rocket's kernels: a mix of kinds, each on a random subset of the channels."""

import math
from typing import Literal

import torch
from torch import Tensor

Aspect = Literal["series", "shape", "difference"]

_MOST_CHANNELS = 9
_WHITENING = 0.33
_MIX: dict[Aspect, tuple[str, ...]] = {
    "series": ("any", "detail", "level", "smooth", "detail", "level"),
    "shape": ("any", "detail", "seen"),
    "difference": ("any", "detail", "level"),
}


def draw_kernels(patches: Tensor, count: int, aspect: Aspect) -> tuple[Tensor, Tensor]:
    """From patches of the data (n, channels, taps), kernels (count, channels, taps) of unit length, and their
    traits (count, 4): whether each sees the level, mixes channels, is blind to size, and sees the difference."""
    _, channels, taps = patches.shape
    noise, shapes = torch.randn(count, channels, taps), _centred(patches)
    kinds = {
        "any": _centred(noise),
        "smooth": _centred(noise.cumsum(dim=2)),
        "detail": _centred(
            _centred(noise) @ _whitener(shapes.flatten(0, 1))
        ),  # what the data's large swings would hide
        "seen": shapes[torch.randint(len(shapes), (count,))] + 1e-3 * _centred(noise),
        "level": noise,  # these do not sum to zero
    }
    names = [_MIX[aspect][at % len(_MIX[aspect])] for at in range(count)]
    kernels = torch.stack([kinds[name][at] for at, name in enumerate(names)])
    used = (2 ** (torch.rand(count, 1) * math.log2(min(channels, _MOST_CHANNELS) + 1))).floor()
    kernels = kernels * (torch.rand(count, channels).argsort(dim=1) < used)[:, :, None]
    traits = [
        [name == "level" and aspect == "series", mixes, aspect == "shape", aspect == "difference"]
        for name, mixes in zip(names, (used[:, 0] > 1).tolist(), strict=True)
    ]
    return torch.nn.functional.normalize(kernels.flatten(1)).view_as(kernels), torch.tensor(traits)


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(dim=-1, keepdim=True)


def _whitener(shapes: Tensor) -> Tensor:
    """Part of the way to white: all the way would amplify noise."""
    energies, directions = torch.linalg.eigh(shapes.T @ shapes)
    gains = (energies.clamp(min=0) / (energies.max() + 1e-30) + 1e-4) ** -_WHITENING
    result: Tensor = directions * gains @ directions.T
    return result
