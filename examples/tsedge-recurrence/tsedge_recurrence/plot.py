"""The recurrence plot (Eckmann, Kamphorst and Ruelle 1987), without a threshold: a plane for each channel."""

import torch
from torch import Tensor

import tsedge
from tsedge_recurrence import PlotSettings


class RecurrencePlot(tsedge.Representation):
    shrink: Tensor

    def __init__(self, settings: PlotSettings, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        self.shape = (channels, settings.size, settings.size)
        self.register_buffer("shrink", torch.nn.functional.adaptive_avg_pool1d(torch.eye(window), settings.size))

    def forward(self, x: Tensor) -> Tensor:
        x = (x - x.mean(dim=2, keepdim=True)) @ self.shrink  # (batch, channels, size)
        distances = (x[:, :, :, None] - x[:, :, None]).abs()
        return distances / (distances.mean(dim=(2, 3), keepdim=True) + 1e-6)
