"""The attention classifier of clshq_tk, with standard transformer layers."""

import math

import torch
from torch import Tensor, nn

from tsedge.plugin.model import Network
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.models.attention.settings import AttentionSettings

_POSITION_RANGE = 0.2  # the position table starts as a ramp from minus this, at the first token, to plus this
_EFFORT = 2  # times the default number of epochs


class Attention(Network):
    def __init__(self, settings: AttentionSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        tokens, width = shape
        self.body = nn.Sequential(
            PositionEmbedding(tokens, width),  # (batch, tokens, width)
            *[TransformerLayer(settings, width) for _ in range(settings.layers)],
            nn.Flatten(),  # (batch, tokens × width)
            nn.Dropout(settings.dropout),
        )
        self.head = nn.Linear(tokens * width, classes)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).log_softmax(dim=1)

    def fit(self, trainer: Trainer) -> None:
        trainer.classify(self, effort=_EFFORT)


class PositionEmbedding(nn.Module):
    """Adds a learned row to each token."""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        ramp = torch.linspace(-_POSITION_RANGE, _POSITION_RANGE, tokens)
        self.table = nn.Parameter(ramp[:, None].repeat(1, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.table


class TransformerLayer(nn.Module):
    """Self-attention, then a feed-forward network. Each is added to its input, and the sum is normalised."""

    def __init__(self, settings: AttentionSettings, width: int) -> None:
        super().__init__()
        self.heads = settings.heads
        self.head_size = settings.head_size
        attention_width = self.heads * self.head_size
        self.project = nn.Linear(width, 3 * attention_width, bias=False)  # to queries, keys and values
        self.merge = nn.Linear(attention_width, width, bias=False)
        self.feed = nn.Sequential(
            nn.Linear(width, settings.feed_forward),
            nn.GELU(),
            nn.Linear(settings.feed_forward, width),
        )
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(settings.dropout)
        nn.init.xavier_uniform_(self.project.weight)
        nn.init.xavier_uniform_(self.merge.weight)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first_norm(x + self.dropout(self.attend(x)))
        result: Tensor = self.second_norm(x + self.dropout(self.feed(x)))
        return result

    def attend(self, x: Tensor) -> Tensor:
        projected = self.project(x).unflatten(2, (3 * self.heads, self.head_size))
        query, key, value = projected.transpose(1, 2).chunk(3, dim=1)  # each (batch, heads, tokens, head size)
        scores = query @ key.transpose(2, 3) / math.sqrt(self.head_size)  # (batch, heads, tokens, tokens)
        attended = scores.softmax(dim=3) @ value  # (batch, heads, tokens, head size)
        result: Tensor = self.merge(attended.transpose(1, 2).flatten(2))
        return result
