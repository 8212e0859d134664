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
from tsedge_plugins.layers.triplets import triplet_loss
from tsedge_plugins.representations import LshSettings
from tsedge_plugins.representations.series import Series


class Hashes(nn.Module):
    """A frozen bank of floor((a·u + b) / r), for inputs of the given deviation. Codes stay floats."""

    projection: Tensor
    offset: Tensor

    def __init__(self, inputs: int, hashes: int, settings: LshSettings, deviation: float) -> None:
        super().__init__()
        draw = torch.randn if settings.projection == "gaussian" else torch.rand
        self.register_buffer("projection", draw(inputs, hashes) / (math.sqrt(inputs) * deviation * settings.bucket))
        self.register_buffer("offset", torch.rand(hashes))

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # half precision would change the codes
            return (x @ self.projection + self.offset).floor()


class Lsh(Representation):
    time_axis = 0
    patches: Tensor

    def __init__(self, settings: LshSettings, channels: int, window: int) -> None:
        super().__init__(settings, channels, window)
        patch = settings.patch or max(2, window // 8)
        need_length(window, patch, f"lsh with patches of {patch}")
        stride = settings.patch_stride or max(1, patch // 2)
        # Every full patch, counted back from the newest sample.
        starts = torch.arange((window - patch) % stride, window - patch + 1, stride)
        self.register_buffer("patches", starts[:, None] + torch.arange(patch), persistent=False)
        self.standardise = Series(None, channels, window)
        self.sample_hashes = Hashes(channels, settings.sample_hashes, settings, 1)
        self.patch_hashes = Hashes(patch * settings.sample_hashes, settings.patch_hashes, settings, 1 / settings.bucket)
        # Codes that do not centre on zero, so that a patch's size still shows after the normalisation.
        self.patch_hashes.offset += (torch.randn(settings.patch_hashes) / settings.bucket).round()
        self.embedding = nn.Linear(settings.patch_hashes, settings.width)
        self.samples_per_step = stride
        self.shape = (len(starts), settings.width)

    def forward(self, x: Tensor) -> Tensor:
        codes = self.sample_hashes(self.standardise(x).transpose(1, 2))  # (batch, time, sample hashes)
        codes = self.patch_hashes(patches(codes, self.patches).flatten(2))  # (batch, tokens, patch hashes)
        tokens: Tensor = self.embedding(functional.layer_norm(codes, codes.shape[2:]))
        return tokens

    def fit(self, trainer: Trainer) -> None:
        """Without the contrastive stage, the embedding is trained with the model. With it, it is then frozen."""
        data = trainer.data
        self.standardise.fit(trainer)
        if self.settings.contrastive:
            recipe = Recipe(batch_size=max(32, 3 * data.classes), learning_rate=1e-3, weight_decay=5e-4)
            trainer.descend(
                self,
                lambda chosen: triplet_loss(self(data[chosen]), data.strata[chosen], 0.2),
                recipe,
                "contrastive",
                0.25,
            )
            self.requires_grad_(False)
