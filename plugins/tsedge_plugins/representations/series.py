"""The samples themselves, each channel standardised with the training data's mean and deviation."""

from typing import Any

import torch
from torch import Tensor

from tsedge.plugin.representation import Representation
from tsedge.plugin.trainer import Trainer

_MIN_DEVIATION = 1e-30  # up to which a channel counts as constant


class Series(Representation):
    per_sample = True
    mean: Tensor  # (channels, 1)
    gain: Tensor  # (channels, 1)

    def __init__(self, settings: Any, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        self.register_buffer("mean", torch.zeros(channels, 1))
        self.register_buffer("gain", torch.ones(channels, 1))

    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        # Sums of the distances from a value nearby keep their digits, even where the level is far from zero.
        origin = data[data.sample(1)][0, :, :1].double()  # (channels, 1)
        total = torch.zeros_like(origin)
        total_of_squares = torch.zeros_like(origin)
        for positions in data.batches():
            x = data[positions].double() - origin
            total += x.sum(dim=(0, 2))[:, None]
            total_of_squares += x.square().sum(dim=(0, 2))[:, None]

        samples = len(data) * self.window
        mean = total / samples
        variance = total_of_squares / samples - mean.square()
        deviation = variance.clamp(min=0).sqrt()
        self.mean.copy_(mean + origin)
        # A channel that is constant in training teaches nothing, so it is ignored from then on.
        self.gain.copy_(torch.where(deviation > _MIN_DEVIATION, 1 / deviation, 0))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) * self.gain
