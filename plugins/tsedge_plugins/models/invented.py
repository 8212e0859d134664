"""Invented classes, which keep an embedding from knowing nothing but the trained ones.

A class with its channels shuffled and flipped, or played backwards, is a plausible class that nobody recorded. An
embedding that tells those apart also places real new input away from the known classes.
"""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

import torch
from torch import Tensor

Change = Callable[[Tensor], Tensor]


class Scramble:
    """One random change, for standardised windows (batch, channels, time)."""

    def __init__(self, channels: int, device: torch.device) -> None:
        draws = torch.rand(3, channels, device=device)
        self._order, self._signs = draws[0].argsort(), torch.where(draws[1] > 0.5, 1, -1)[:, None]
        self._backwards = (draws[2, 0] < 0.5) | (self._signs > 0).all()  # something always changes

    def __call__(self, x: Tensor) -> Tensor:
        x = x[:, self._order] * self._signs.to(x.device)
        return torch.where(self._backwards.to(x.device), x.flip(2), x)


def changes(channels: int) -> list[Change]:
    """Wholesale changes and slight ones in turn. New input is often much like a known class, and the slight ones
    draw the line closely."""
    flips = [partial(_flip, channel) for channel in torch.randperm(channels).tolist()[:6]]
    in_time: list[Change] = [
        partial(torch.flip, dims=[2]),
        _swap_halves,
        partial(_half_back, 0),
        partial(_half_back, 1),
    ]
    scrambles = [Scramble(channels, torch.device("cpu")) for _ in range(min(4, channels - 1))]
    return [change for turn in zip_longest(scrambles, in_time, flips) for change in turn if change]


def _flip(channel: int, x: Tensor) -> Tensor:
    x = x.clone()
    x[:, channel] = 2 * x[:, channel].mean(dim=1, keepdim=True) - x[:, channel]
    return x


def _swap_halves(x: Tensor) -> Tensor:
    return x.roll(x.shape[2] // 2, 2)


def _half_back(half: int, x: Tensor) -> Tensor:
    return torch.cat([part.flip(2) if at == half else part for at, part in enumerate(x.chunk(2, dim=2))], dim=2)
