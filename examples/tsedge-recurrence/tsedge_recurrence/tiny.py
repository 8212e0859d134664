"""A small network. Export and incremental streaming come from the host."""

from torch import nn

import tsedge
from tsedge_recurrence import TinySettings


class TinyTcn(tsedge.Network):
    def __init__(self, settings: TinySettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.body, inputs, filters = nn.Sequential(), shape[0], settings.filters
        for dilation in (1, 2, 4):
            self.body.extend([nn.Conv1d(inputs, filters, 3, dilation=dilation, padding=dilation), nn.ReLU()])
            inputs = filters
        self.body.extend([nn.AdaptiveAvgPool1d(1), nn.Flatten()])
        self.head = nn.Linear(filters, classes)
