"""The attention classifier of clshq_tk, with standard transformer layers."""

import math

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models import AttentionSettings


class Positions(nn.Module):
    """A learned table whose row j starts at -0.2 + 0.4 j / (tokens - 1)."""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.linspace(-0.2, 0.2, tokens)[:, None].repeat(1, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.table


class Layer(nn.Module):
    def __init__(self, settings: AttentionSettings, width: int) -> None:
        super().__init__()
        self.heads, self.size = settings.heads, settings.head_size
        self.project = nn.Linear(width, 3 * self.heads * self.size, bias=False)
        self.merge = nn.Linear(self.heads * self.size, width, bias=False)
        self.feed = nn.Sequential(
            nn.Linear(width, settings.feed_forward), nn.GELU(), nn.Linear(settings.feed_forward, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(settings.dropout)
        for linear in (self.project, self.merge):
            nn.init.xavier_uniform_(linear.weight)

    def attend(self, x: Tensor) -> Tensor:
        # Each is (batch, heads, tokens, size).
        query, key, value = self.project(x).unflatten(2, (3 * self.heads, self.size)).transpose(1, 2).chunk(3, dim=1)
        weights = (query @ key.transpose(2, 3) / math.sqrt(self.size)).softmax(dim=3)
        result: Tensor = self.merge((weights @ value).transpose(1, 2).flatten(2))
        return result

    def forward(self, x: Tensor) -> Tensor:
        z = self.first_norm(x + self.dropout(self.attend(x)))
        result: Tensor = self.second_norm(z + self.dropout(self.feed(z)))
        return result


class Attention(Network):
    def __init__(self, settings: AttentionSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        tokens, width = shape
        layers = [Layer(settings, width) for _ in range(settings.layers)]
        self.body = nn.Sequential(Positions(tokens, width), *layers, nn.Flatten(), nn.Dropout(settings.dropout))
        self.head = nn.Linear(tokens * width, classes)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).log_softmax(dim=1)

    def fit(self, trainer: Trainer) -> None:
        trainer.classify(self, effort=2)
