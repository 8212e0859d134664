"""The contrastive LSH tokenizer (petroniocandido/clshq_tk): hash each sample, hash each patch of those, embed."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsedge.plugin.model import need_length
from tsedge.plugin.representation import Representation
from tsedge.plugin.settings import Recipe
from tsedge.plugin.trainer import Trainer
from tsedge_plugins.layers.patches import patches
from tsedge_plugins.layers.triplets import triplet_batch_size, triplet_loss
from tsedge_plugins.representations import LshSettings
from tsedge_plugins.representations.series import Series

_DEFAULT_PATCH_DIVISOR = 8  # the default patch is the window over this
_MIN_DEFAULT_PATCH = 2  # samples

_CONTRASTIVE_MARGIN = 0.2
_CONTRASTIVE_LEARNING_RATE = 1e-3
_CONTRASTIVE_WEIGHT_DECAY = 5e-4
_CONTRASTIVE_EFFORT = 0.25  # times the default number of epochs


class Lsh(Representation):
    """(batch, channels, time) to (batch, tokens, width), with a token for each patch."""

    time_axis = 0
    patches: Tensor  # (tokens, patch): the time steps of each patch

    def __init__(self, settings: LshSettings, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        patch = settings.patch or max(_MIN_DEFAULT_PATCH, window // _DEFAULT_PATCH_DIVISOR)
        need_length(window, patch, f"lsh with patches of {patch}")
        stride = settings.patch_stride or max(1, patch // 2)
        # Every full patch is taken, counted back from the newest sample.
        last_start = window - patch
        starts = torch.arange(last_start % stride, last_start + 1, stride)
        self.register_buffer("patches", starts[:, None] + torch.arange(patch), persistent=False)
        self.samples_per_step = stride
        self.shape = (len(starts), settings.width)

        self.standardise = Series(settings=None, channels=channels, window=window)
        self.sample_hashes = Hashes(settings, inputs=channels, hashes=settings.sample_hashes, input_deviation=1)
        self.patch_hashes = Hashes(
            settings,
            inputs=patch * settings.sample_hashes,
            hashes=settings.patch_hashes,
            input_deviation=1 / settings.bucket,  # that of the samples' codes
        )
        # Codes that do not centre on zero let a patch's size show even after the layer normalisation.
        self.patch_hashes.offset += (torch.randn(settings.patch_hashes) / settings.bucket).round()
        self.embedding = nn.Linear(settings.patch_hashes, settings.width)

    def forward(self, x: Tensor) -> Tensor:
        samples = self.standardise(x).transpose(1, 2)  # (batch, time, channels)
        sample_codes = self.sample_hashes(samples)  # (batch, time, sample hashes)
        patch_values = patches(sample_codes, self.patches).flatten(2)  # (batch, tokens, patch × sample hashes)
        patch_codes = self.patch_hashes(patch_values)  # (batch, tokens, patch hashes)
        normalised = functional.layer_norm(patch_codes, [self.settings.patch_hashes])
        tokens: Tensor = self.embedding(normalised)  # (batch, tokens, width)
        return tokens

    def fit(self, trainer: Trainer) -> None:
        """Without the contrastive stage, the embedding is trained with the model. With it, it is then frozen."""
        self.standardise.fit(trainer)
        if self.settings.contrastive:
            self._train_contrastively(trainer)
            self.requires_grad_(False)

    def _train_contrastively(self, trainer: Trainer) -> None:
        data = trainer.data

        def loss(positions: Tensor) -> Tensor:
            return triplet_loss(self(data[positions]), data.strata[positions], _CONTRASTIVE_MARGIN)

        recipe = Recipe(
            batch_size=triplet_batch_size(data.classes),
            learning_rate=_CONTRASTIVE_LEARNING_RATE,
            weight_decay=_CONTRASTIVE_WEIGHT_DECAY,
        )
        trainer.descend(self, loss, recipe, stage="contrastive", effort=_CONTRASTIVE_EFFORT)


class Hashes(nn.Module):
    """A frozen bank of locality-sensitive hashes: each projects its input at random, and numbers the bucket.

    The codes are whole numbers, held as floats.
    """

    projection: Tensor  # (inputs, hashes), scaled so that a bucket is 1 wide
    offset: Tensor  # (hashes,), in buckets

    def __init__(self, settings: LshSettings, *, inputs: int, hashes: int, input_deviation: float) -> None:
        super().__init__()
        draw = torch.randn if settings.projection == "gaussian" else torch.rand
        projected_deviation = math.sqrt(inputs) * input_deviation
        bucket_width = projected_deviation * settings.bucket
        self.register_buffer("projection", draw(inputs, hashes) / bucket_width)
        self.register_buffer("offset", torch.rand(hashes))

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # half precision would change the codes
            return (x @ self.projection + self.offset).floor()
