"""edge-rocket as an embedder: its scores for the real classes and for invented ones, as a direction."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tsedge.training.loop import Trainer
from tsedge.training.modules import Embedder
from tsedge_plugins.models import RocketSettings
from tsedge_plugins.models.edge_rocket import EdgeRocket
from tsedge_plugins.models.invented import changes
from tsedge_plugins.models.ridge import Problem, fit_ridge

_WIDTH = 64  # of the embedding, at most, unless there are over 30 classes
_WINDOWS = 24_000  # in all versions together
_ANCHOR = 0.7  # of the usual length of the scores


class EdgeEmbedder(Embedder):
    """The last coordinate is a constant, so that weak scores for every class are a direction of their own."""

    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.changes = changes(shape[0])[: max(1, (_WIDTH - 1) // classes - 1)]
        self.scores = EdgeRocket(settings, shape, classes * (1 + len(self.changes)) + 1)
        self.register_buffer("prototypes", torch.zeros(classes, self.scores.classes))

    def embed(self, x: Tensor) -> Tensor:
        return functional.normalize(self.scores(x))

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data, versions = trainer.data, 1 + len(self.changes)
        kept = data.sample(max(self.classes, _WINDOWS // versions))

        def features(chosen: Tensor) -> Tensor:
            x, version = data[kept[chosen % len(kept)]], chosen // len(kept)
            for number, change in enumerate(self.changes, 1):
                x[version == number] = change(x[version == number])
            return self.scores.features(x)

        targets = torch.cat([data.targets[kept] + self.classes * version for version in range(versions)])
        blocks = np.tile(data.blocks[kept.cpu().numpy()], versions)
        problem = Problem(features, self.scores.draw(data), targets, data.class_weights().repeat(versions), blocks)
        head = [
            functional.pad(part - part.mean(dim=-1, keepdim=True), (0, 1)) for part in fit_ridge(problem, trainer.title)
        ]
        self.scores.set_head(*head)
        self.scores.bias[-1] = _ANCHOR * self.scores(data[data.sample(128)]).norm(dim=1).mean()
        self.place_prototypes(data)
