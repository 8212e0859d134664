"""The multi-channel CNN (Zheng et al. 2014), with the shared weights of the Disjoint-CNN comparison."""

from torch import nn

from tsedge.plugin.model import Network, need_length
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets.blocks import dense


class McCnn(Network):
    def __init__(self, settings: Recipe, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        channels, length = shape
        need_length(length, 16, "mc-cnn")
        self.body = nn.Sequential(
            nn.Unflatten(1, (1, channels)),  # (batch, 1, channels, time)
            nn.Conv2d(1, 8, (1, 5)),
            nn.Sigmoid(),
            nn.AvgPool2d((1, 2)),
            nn.Conv2d(8, 5, (1, 5)),
            nn.Sigmoid(),
            nn.AvgPool2d((1, 2)),
            nn.Flatten(),
            dense(5 * channels * (((length - 4) // 2 - 4) // 2)),
        )
        self.head = nn.Linear(128, classes)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.xavier_uniform_(layer.weight, gain=4)  # a sigmoid's slope is 1/4
