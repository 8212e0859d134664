"""A triplet-loss embedder (Schroff et al. 2015) on another model's body, with one prototype for each class."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.errors import TsedgeError
from tsedge.plugin.inputs import Input
from tsedge.plugin.model import Network
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ModelSpec
from tsedge.plugin.trainer import Trainer
from tsedge.tasks.embedding.embedder import Embedder
from tsedge_plugins.layers.invented import Scramble
from tsedge_plugins.layers.triplets import triplet_batch_size, triplet_loss
from tsedge_plugins.models.siamese.settings import SiameseSettings

_MAX_DEFAULT_BATCH_SIZE = 256
_EFFORT = 2  # times the default number of epochs
_MOMENT_WINDOWS = 1024  # from which each channel's mean and deviation are estimated
_TINY = 1e-30


class Siamese(Embedder):
    def __init__(self, settings: SiameseSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        encoder = _make_encoder(settings.encoder, self.input, classes)
        self.replayable = encoder.replayable
        self.mixed_precision = encoder.mixed_precision
        self.body = encoder.body  # (batch, features)
        # No ReLU follows the projection: it could leave nothing to normalise.
        self.projection = nn.Linear(encoder.head.in_features, settings.width)  # (batch, width)
        self.register_buffer("prototypes", torch.zeros(classes, settings.width))

    def embed(self, x: Tensor) -> Tensor:
        return self._project(self.body(x))

    def _project(self, features: Tensor) -> Tensor:
        return functional.normalize(self.projection(features))

    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        settings = self.settings
        deviation, mean = torch.std_mean(data.raw(data.sample(_MOMENT_WINDOWS)), dim=(0, 2), keepdim=True)
        deviation += _TINY

        def scrambled(raw: Tensor) -> Tensor:
            """Channels change places in standard units, so that each stays within its own range."""
            scramble = Scramble(channels=raw.shape[1], device=raw.device)
            return scramble((raw - mean) / deviation) * deviation + mean

        def loss(positions: Tensor) -> Tensor:
            raw = data.raw(positions, settings.warp)
            copies = [raw] + [scrambled(raw) for _ in range(settings.invented)]
            # Each scrambled copy has classes of its own.
            targets = torch.cat([data.targets[positions] + number * self.classes for number in range(len(copies))])
            features = self.body(data.represent(torch.cat(copies)))
            # Distances between embeddings are small differences, which need float32.
            with torch.autocast(data.device.type, enabled=False):
                return triplet_loss(self._project(features.float()), targets, settings.margin, settings.mining)

        default_batch_size = min(_MAX_DEFAULT_BATCH_SIZE, triplet_batch_size(self.classes))
        recipe = replace(settings, batch_size=settings.batch_size or default_batch_size)
        trainer.descend(self, loss, recipe, stage="triplet", effort=_EFFORT, mixed=self.mixed_precision)
        self.place_prototypes(data)


def _make_encoder(name: str, represented: Input, classes: int) -> Network:
    """The model of this name, with its default settings."""
    spec = discover().get(ModelSpec, name)
    model_class = spec.load()
    if not issubclass(model_class, Network):
        raise TsedgeError(f"{spec.name} has no encoder; try --set encoder=disjoint-cnn, fcn or cnn")
    encoder: Network = model_class.create(spec.settings(), represented, classes)
    return encoder
