"""A small network. Export and incremental streaming come from the host."""

from torch import nn

import tsedge
from tsedge_recurrence import TinySettings


class TinyTcn(tsedge.Network):
    def __init__(self, settings: TinySettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, _ = shape
        filters = settings.filters
        self.body = nn.Sequential(
            nn.Conv1d(channels, filters, kernel_size=3, dilation=1, padding=1),  # (batch, filters, time)
            nn.ReLU(),
            nn.Conv1d(filters, filters, kernel_size=3, dilation=2, padding=2),
            nn.ReLU(),
            nn.Conv1d(filters, filters, kernel_size=3, dilation=4, padding=4),
            nn.ReLU(),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),  # (batch, filters)
        )
        self.head = nn.Linear(filters, classes)
