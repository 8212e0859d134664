"""Invented classes, which keep an embedding from knowing nothing but the trained ones.

A class with its channels mixed, or played backwards, is a plausible class that nobody recorded. An embedding that
tells those apart also places real new input away from the known classes.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, zip_longest

import torch
from torch import Tensor

Change = Callable[[Tensor], Tensor]  # of standardised windows (batch, channels, time)

_TURNS = 18
_ANGLE = 0.8  # radians


class Scramble:
    """Shuffles and flips the channels, and may reverse time."""

    def __init__(self, channels: int, device: torch.device) -> None:
        draws = torch.rand(3, channels, device=device)
        self._order, self._signs = draws[0].argsort(), torch.where(draws[1] > 0.5, 1, -1)[:, None]
        self._backwards = (draws[2, 0] < 0.5) | (self._signs > 0).all()  # something always changes

    def __call__(self, x: Tensor) -> Tensor:
        x = x[:, self._order] * self._signs
        return torch.where(self._backwards, x.flip(2), x)


def changes(channels: int, most: int, device: torch.device) -> list[Change]:
    """Of every kind in turn. Most are slight: new input is often much like a known class, and they draw the line."""
    flips = [partial(_flip, channel) for channel in torch.randperm(channels).tolist()[:6]]
    in_time: list[Change] = [_backwards, _swap_halves, partial(_half_back, 0), partial(_half_back, 1)]
    turns = list(islice(_turns(channels, device), min(_TURNS, 4 * (channels - 1))))
    scrambles = [Scramble(channels, device) for _ in range(min(2, channels - 1))]
    return [change for kinds in zip_longest(turns, in_time, flips, scrambles) for change in kinds if change][:most]


def _turns(channels: int, device: torch.device) -> Iterator[Change]:
    """The same movement in another direction."""
    while True:
        noise = torch.randn(channels, channels)
        skew = noise - noise.T
        yield partial(_turn, torch.matrix_exp(skew * _ANGLE / torch.linalg.matrix_norm(skew, 2)).to(device))


def _turn(rotation: Tensor, x: Tensor) -> Tensor:
    level = x.mean(dim=2, keepdim=True)
    return rotation @ (x - level) + level


def _flip(channel: int, x: Tensor) -> Tensor:
    x = x.clone()
    x[:, channel] = 2 * x[:, channel].mean(dim=1, keepdim=True) - x[:, channel]
    return x


def _backwards(x: Tensor) -> Tensor:
    return x.flip(2)


def _swap_halves(x: Tensor) -> Tensor:
    return x.roll(x.shape[2] // 2, 2)


def _half_back(half: int, x: Tensor) -> Tensor:
    return torch.cat([part.flip(2) if at == half else part for at, part in enumerate(x.chunk(2, dim=2))], dim=2)
