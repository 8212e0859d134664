"""edge-rocket as an embedder: its scores for the real classes and for invented ones, whitened, as a direction."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tsedge.plugin.trainer import Overlapping, Trainer
from tsedge.tasks.embedding.embedder import Embedder
from tsedge_plugins.layers.invented import changes
from tsedge_plugins.models import RocketSettings
from tsedge_plugins.models.rocket.edge_rocket import EdgeRocket
from tsedge_plugins.models.rocket.held_out import INTERCEPT, Blocks, factorise, lower_gram
from tsedge_plugins.models.rocket.ridge import scaling
from tsedge_plugins.models.rocket.whitening import Scores

_WIDTH = 128  # of the embedding, at most, unless there are over 64 classes
_REAL = 1536  # windows, at most
_INVENTED = 1200, 4800  # windows in all changes together: from the fewest kernels to the most
_WARP = 0.1
_PENALTY = 0.15


class EdgeEmbedder(Embedder):
    takes_overlapping = True
    batch_steps = EdgeRocket.batch_steps

    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.scores = EdgeRocket(settings, shape, classes)
        self.register_buffer("prototypes", torch.empty(0))

    def embed(self, x: Tensor | Overlapping) -> Tensor:
        return functional.normalize(self.scores(x))

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        self.scores.draw(data)
        versions, x = self._features(trainer)
        real, owners = versions[0], torch.cat(versions)
        targets = torch.cat([data.targets[chosen] + self.classes * number for number, chosen in enumerate(versions)])
        wanted = functional.one_hot(targets, self.classes * len(versions)).double()
        mean, gain = scaling(x[: len(real)])
        x.sub_(mean).mul_(gain)
        factor = factorise(lower_gram(x), torch.ones_like(x[:, :1]), _PENALTY)
        dual = torch.cholesky_solve(wanted, factor)
        blocks = data.blocks[owners.cpu().numpy()]  # a window is held out together with its changed copies
        fitted, held_out = wanted - _PENALTY * dual, wanted - Blocks(blocks, data.device).errors(factor, wanted)
        scores = Scores(wanted, fitted, held_out, len(real), self.classes)
        whitener = scores.whitener()
        slopes, bias = x.T @ (dual @ whitener).float(), (INTERCEPT * dual.sum(dim=0) @ whitener).float()
        self.scores.set_head(slopes * gain[:, None], bias - (mean * gain) @ slopes)
        self.prototypes = functional.normalize(scores.sums(whitener)).float()
        distances = scores.distances(blocks)
        self.set_rejection_radii(distances, data.targets[real].cpu().numpy())

    def _features(self, trainer: Trainer) -> tuple[list[Tensor], Tensor]:
        """The positions of the real windows and of those in each change, and the features of all."""
        data = trainer.data
        real = data.sample(max(_REAL, 2 * self.classes))
        made = changes(self.shape[0], max(1, _WIDTH // self.classes - 1), data.device)
        count = int(np.clip(2.5 * self.settings.kernels, *_INVENTED)) // len(made)
        versions = [real, *(real[torch.randperm(len(real))[:count]] for _ in made)]
        features = [self.scores.features(data.overlapping(chosen)) for chosen in real.split(128)]
        with trainer.progress("learning what unknown input may look like", len(made)) as advance:
            for change, version in zip(made, versions[1:], strict=True):
                features += [self.scores.features(change(data.warped(part, _WARP))) for part in version.split(128)]
                advance()
        return versions, torch.cat(features)
