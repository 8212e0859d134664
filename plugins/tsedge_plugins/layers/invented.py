"""Invented classes, which keep an embedding from knowing nothing but the trained ones.

A class with its channels mixed, or played backwards, is a plausible class that nobody recorded. An embedding that
tells those apart also places real new input away from the known classes.
"""

from collections.abc import Callable
from functools import partial
from itertools import chain, zip_longest

import torch
from torch import Tensor

Change = Callable[[Tensor], Tensor]  # of standardised windows (batch, channels, time)

_MAX_FLIPS = 6
_MAX_ROTATIONS = 18
_ROTATIONS_PER_FURTHER_CHANNEL = 4  # one channel alone cannot be rotated
_ROTATION_RADIANS = 0.8
_MAX_SCRAMBLES = 2


class Scramble:
    """A change, drawn at random, that shuffles and flips the channels and may reverse time.

    It draws on the device and has no branch in Python, so a CUDA graph can replay it.
    """

    def __init__(self, channels: int, device: torch.device) -> None:
        order_draws, sign_draws, time_draws = torch.rand(3, channels, device=device)
        self._order = order_draws.argsort()
        self._signs = torch.where(sign_draws > 0.5, 1, -1)[:, None]
        flips_nothing = (self._signs > 0).all()
        self._reverses_time = (time_draws[0] < 0.5) | flips_nothing  # so that something always changes

    def __call__(self, x: Tensor) -> Tensor:
        x = x[:, self._order] * self._signs
        return torch.where(self._reverses_time, _reverse(x), x)


def draw_changes(channels: int, most: int, device: torch.device) -> list[Change]:
    """Up to `most` changes, of each kind in turn.

    Most are slight, since new input is often much like a known class, and slight changes mark the border.
    """
    flipped_channels = torch.randperm(channels).tolist()[:_MAX_FLIPS]
    flips = [partial(_flip, channel) for channel in flipped_channels]

    further_channels = channels - 1
    rotation_count = min(_MAX_ROTATIONS, _ROTATIONS_PER_FURTHER_CHANNEL * further_channels)
    rotations = [partial(_rotate, _draw_rotation(channels).to(device)) for _ in range(rotation_count)]
    scrambles = [Scramble(channels, device) for _ in range(min(_MAX_SCRAMBLES, further_channels))]
    changes_in_time = [_reverse, _swap_halves, _reverse_first_half, _reverse_second_half]

    in_turn = chain.from_iterable(zip_longest(rotations, changes_in_time, flips, scrambles))
    changes: list[Change] = [change for change in in_turn if change is not None]
    return changes[:most]


def _draw_rotation(channels: int) -> Tensor:
    """The exponential of a skew-symmetric matrix is a rotation, whose largest angle is that matrix's spectral norm."""
    noise = torch.randn(channels, channels)
    skew_symmetric = noise - noise.T
    spectral_norm = torch.linalg.matrix_norm(skew_symmetric, ord=2)
    return torch.matrix_exp(skew_symmetric * _ROTATION_RADIANS / spectral_norm)


def _rotate(rotation: Tensor, x: Tensor) -> Tensor:
    """The same movement in another direction, about the same level."""
    level = x.mean(dim=2, keepdim=True)
    return rotation @ (x - level) + level


def _flip(channel: int, x: Tensor) -> Tensor:
    """One channel mirrored about its level."""
    flipped = x.clone()
    level = flipped[:, channel].mean(dim=1, keepdim=True)
    flipped[:, channel] = 2 * level - flipped[:, channel]
    return flipped


def _reverse(x: Tensor) -> Tensor:
    return x.flip(2)


def _swap_halves(x: Tensor) -> Tensor:
    return x.roll(x.shape[2] // 2, dims=2)


def _reverse_first_half(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=2)
    return torch.cat([_reverse(first), second], dim=2)


def _reverse_second_half(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=2)
    return torch.cat([first, _reverse(second)], dim=2)
