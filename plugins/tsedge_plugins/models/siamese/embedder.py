"""A triplet-loss embedder (Schroff et al. 2015) on another model's body, with one prototype for each class."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.errors import TsedgeError
from tsedge.plugin.model import Network
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ModelSpec
from tsedge.plugin.trainer import Trainer
from tsedge.tasks.embedding.embedder import Embedder
from tsedge_plugins.layers.invented import Scramble
from tsedge_plugins.layers.triplets import triplet_loss
from tsedge_plugins.models import SiameseSettings


class Siamese(Embedder):
    def __init__(self, settings: SiameseSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        spec = discover().get(ModelSpec, settings.encoder)
        if not issubclass(kind := spec.load(), Network):
            raise TsedgeError(f"{spec.name} has no encoder; try --set encoder=disjoint-cnn, fcn or cnn")
        encoder = kind.create(spec.settings(), self.input, classes)
        self.body = encoder.body
        self.replayable = encoder.replayable
        self.mixed_precision = encoder.mixed_precision
        # No ReLU before the normalisation: it could leave nothing to normalise.
        self.projection = nn.Linear(encoder.head.in_features, settings.width)
        self.register_buffer("prototypes", torch.zeros(classes, settings.width))

    def embed(self, x: Tensor) -> Tensor:
        return self._project(self.body(x))

    def _project(self, features: Tensor) -> Tensor:
        return functional.normalize(self.projection(features))

    def fit(self, trainer: Trainer) -> None:
        data, settings = trainer.data, self.settings

        deviation, mean = torch.std_mean(data.raw(data.sample(1024)), dim=(0, 2), keepdim=True)
        deviation += 1e-30

        def loss(chosen: Tensor) -> Tensor:
            x, targets = data.raw(chosen, settings.warp), data.targets[chosen]
            scrambles = [Scramble(x.shape[1], x.device) for _ in range(settings.invented)]
            others = [scramble((x - mean) / deviation) * deviation + mean for scramble in scrambles]
            targets = torch.cat([targets + self.classes * number for number in range(1 + len(others))])
            features = self.body(data.represent(torch.cat([x, *others])))
            with torch.autocast(
                data.device.type, enabled=False
            ):  # the distances between embeddings are small differences
                return triplet_loss(self._project(features.float()), targets, settings.margin, settings.mining)

        recipe = replace(settings, batch_size=settings.batch_size or min(256, max(32, 3 * self.classes)))
        trainer.descend(self, loss, recipe, "triplet", effort=2, mixed=self.mixed_precision)
        self.place_prototypes(data)
