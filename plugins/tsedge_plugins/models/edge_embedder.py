"""edge-rocket as an embedder: its scores for the real classes and for invented ones, whitened, as a direction."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tsedge.training import reach
from tsedge.training.examples import Examples
from tsedge.training.loop import Trainer
from tsedge.training.modules import Embedder
from tsedge.training.progress import progress
from tsedge_plugins.models import RocketSettings
from tsedge_plugins.models.edge_rocket import EdgeRocket
from tsedge_plugins.models.held_out import INTERCEPT, Blocks, factorise
from tsedge_plugins.models.invented import changes
from tsedge_plugins.models.ridge import scaling

_WIDTH = 128  # of the embedding, at most, unless there are over 64 classes
_REAL = 1536  # windows, at most
_INVENTED = 1200, 4800  # windows in all changes together: from the fewest kernels to the most
_WARP = 0.1
_PENALTY = 0.15
_SHRINKAGE = 0.02  # of the mean variance, so that whitening amplifies no noise


class EdgeEmbedder(Embedder):
    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.scores = EdgeRocket(settings, shape, classes)
        self.register_buffer("prototypes", torch.empty(0))

    def embed(self, x: Tensor) -> Tensor:
        return functional.normalize(self.scores(x))

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        data = trainer.data
        self.scores.draw(data)
        versions, x = self._features(data, trainer.title)
        real, owners = versions[0], torch.cat(versions)
        targets = torch.cat([data.targets[chosen] + self.classes * number for number, chosen in enumerate(versions)])
        wanted = functional.one_hot(targets, self.classes * len(versions)).double()
        mean, gain = scaling(x[: len(real)])
        x.sub_(mean).mul_(gain)
        factor = factorise(x @ x.T, torch.ones_like(x[:, :1]), _PENALTY)
        dual = torch.cholesky_solve(wanted, factor)
        # A window is held out together with its changed copies.
        held_out = wanted - Blocks(data.blocks[owners.cpu().numpy()], data.device).errors(factor, wanted)
        whitener = _whitener(held_out[len(real) :], wanted[len(real) :])
        slopes, bias = x.T @ (dual @ whitener).float(), (INTERCEPT * dual.sum(dim=0) @ whitener).float()
        self.scores.set_head(slopes * gain[:, None], bias - (mean * gain) @ slopes)
        unseen = (held_out[: len(real)] @ whitener).float()
        self._place(x[: len(real)] @ slopes + bias, unseen, data.targets[real])

    def _features(self, data: Examples, title: str) -> tuple[list[Tensor], Tensor]:
        """The positions of the real windows and of those in each change, and the features of all."""
        real = data.sample(max(_REAL, 2 * self.classes))
        made = changes(self.shape[0], max(1, _WIDTH // self.classes - 1), data.device)
        count = int(np.clip(2.5 * self.settings.kernels, *_INVENTED)) // len(made)
        versions = [real, *(real[torch.randperm(len(real))[:count]] for _ in made)]
        features = [self.scores.features(data[chosen]) for chosen in real.split(128)]
        with progress(f"{title}: invented classes", len(made)) as advance:
            for change, version in zip(made, versions[1:], strict=True):
                features += [self.scores.features(change(data.warped(part, _WARP))) for part in version.split(128)]
                advance()
        return versions, torch.cat(features)

    def _place(self, fitted: Tensor, unseen: Tensor, targets: Tensor) -> None:
        """Prototypes from the scores of the real windows, and reaches from their scores when held out."""
        fitted, unseen = functional.normalize(fitted), functional.normalize(unseen)
        sums = functional.one_hot(targets, self.classes).T.float() @ fitted
        self.prototypes = functional.normalize(sums)
        own = (unseen - functional.normalize(sums[targets] - fitted)).norm(dim=1, keepdim=True)
        distances = torch.cdist(unseen, self.prototypes).scatter(1, targets[:, None], own)
        self.reaches = reach.choose(*(part.cpu().numpy() for part in (distances, targets, distances.argmin(dim=1))))


def _whitener(scores: Tensor, wanted: Tensor) -> Tensor:
    """Takes out the mean over the classes, and evens out the scatter within them.

    It is measured on the invented classes, which are many, and which leave the real ones unseen.
    """
    rest = scores - wanted @ (wanted.T @ scores / wanted.sum(dim=0).clamp(min=1)[:, None])
    variances, directions = torch.linalg.eigh(rest.T @ rest / len(rest))
    result: Tensor = (directions - directions.mean(dim=0)) * (variances + _SHRINKAGE * variances.mean() + 1e-9).rsqrt()
    return result
