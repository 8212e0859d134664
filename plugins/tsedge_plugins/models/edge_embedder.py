"""edge-rocket as an embedder: its scores for the real classes and for invented ones, as a direction."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tsedge.training.loop import Trainer
from tsedge.training.modules import Embedder
from tsedge_plugins.models import RocketSettings
from tsedge_plugins.models.edge_rocket import EdgeRocket
from tsedge_plugins.models.invented import Scramble
from tsedge_plugins.models.ridge import Problem, fit_ridge

_WIDTH = 48  # of the embedding, about: the classes, in two to eight versions
_WINDOWS = 24_000  # in all versions together


class EdgeEmbedder(Embedder):
    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.versions = min(8, max(2, _WIDTH // classes))
        self.scores = EdgeRocket(settings, shape, classes * self.versions)
        self.register_buffer("prototypes", torch.zeros(classes, classes * self.versions))

    def embed(self, x: Tensor) -> Tensor:
        return functional.normalize(self.scores(x))

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        kept = data.sample(max(self.classes, _WINDOWS // self.versions))
        scrambles = [Scramble(self.shape[0], data.device) for _ in range(self.versions - 1)]

        def features(chosen: Tensor) -> Tensor:
            x, version = data[kept[chosen % len(kept)]], chosen // len(kept)
            for number, scramble in enumerate(scrambles, 1):
                x[version == number] = scramble(x[version == number])
            return self.scores.features(x)

        targets = torch.cat([data.targets[kept] + self.classes * version for version in range(self.versions)])
        blocks = np.tile(data.blocks[kept.cpu().numpy()], self.versions)
        problem = Problem(features, self.scores.draw(data), targets, data.class_weights().repeat(self.versions), blocks)
        self.scores.set_head(*(part - part.mean(dim=-1, keepdim=True) for part in fit_ridge(problem, trainer.title)))
        self.place_prototypes(data)
