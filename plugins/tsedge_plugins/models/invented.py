"""Invented classes, which keep an embedding from knowing nothing but the trained ones.

A class with its channels shuffled and flipped, or played backwards, is a plausible class that nobody recorded. An
embedding that tells those apart also places real new input away from the known classes.
"""

import torch
from torch import Tensor


class Scramble:
    """One random change, for standardised windows (batch, channels, time)."""

    def __init__(self, channels: int, device: torch.device) -> None:
        draws = torch.rand(3, channels, device=device)
        self._order, self._signs = draws[0].argsort(), torch.where(draws[1] > 0.5, 1, -1)[:, None]
        self._backwards = (draws[2, 0] < 0.5) | (self._signs > 0).all()  # something always changes

    def __call__(self, x: Tensor) -> Tensor:
        x = x[:, self._order] * self._signs
        return torch.where(self._backwards, x.flip(2), x)
