"""The recurrence plot (Eckmann, Kamphorst and Ruelle 1987), without a threshold: a plane for each channel."""

import torch
from torch import Tensor
from torch.nn import functional

import tsedge
from tsedge_recurrence import PlotSettings

TINY = 1e-6  # keeps a constant window from dividing by zero


class RecurrencePlot(tsedge.Representation):
    shrink: Tensor  # (window, size): averages a window down to `size` steps

    def __init__(self, settings: PlotSettings, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        self.shape = (channels, settings.size, settings.size)
        # Pooling is linear, so pooling the identity gives its matrix.
        self.register_buffer("shrink", functional.adaptive_avg_pool1d(torch.eye(window), settings.size))

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(dim=2, keepdim=True)  # (batch, channels, time)
        steps = centred @ self.shrink  # (batch, channels, size)
        distances = (steps[:, :, :, None] - steps[:, :, None]).abs()  # (batch, channels, size, size)
        return distances / (distances.mean(dim=(2, 3), keepdim=True) + TINY)
