"""The samples themselves, each channel standardised with the training data's mean and deviation."""

from typing import Any

import torch
from torch import Tensor

from tsedge.plugin.representation import Representation
from tsedge.plugin.trainer import Trainer


class Series(Representation):
    per_sample = True
    mean: Tensor
    gain: Tensor

    def __init__(self, settings: Any, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        self.register_buffer("mean", torch.zeros(channels, 1))
        self.register_buffer("gain", torch.ones(channels, 1))

    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        origin = data[data.sample(1)][0, :, :1].double()  # sums about a near value keep their digits
        sums = torch.zeros(2, self.channels, 1, dtype=torch.float64, device=data.device)
        for chosen in data.batches():
            x = data[chosen].double() - origin
            sums += torch.stack([x.sum((0, 2)), x.square().sum((0, 2))])[..., None]
        mean, square = sums / (len(data) * self.window)
        deviation = (square - mean.square()).clamp(min=0).sqrt()
        self.mean.copy_(mean + origin)
        self.gain.copy_(torch.where(deviation > 1e-30, 1 / deviation, 0))  # a constant channel teaches nothing

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) * self.gain
