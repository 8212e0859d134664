"""edge-rocket as an embedder: its scores for the real classes and for invented ones, whitened, as a direction.

Each change of the windows, such as a rotation of the channels, makes one invented class of each real one.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.arrays import Array
from tsedge.plugin.trainer import Overlapping, Trainer
from tsedge.tasks.embedding.embedder import Embedder
from tsedge_plugins.layers.invented import draw_changes
from tsedge_plugins.models.rocket import whitening
from tsedge_plugins.models.rocket.dual import (
    INTERCEPT_SQUARE,
    LeaveBlockOut,
    Standardisation,
    lower_gram,
    penalised_cholesky,
)
from tsedge_plugins.models.rocket.edge_rocket import EdgeRocket
from tsedge_plugins.models.rocket.ridge import BATCH_WINDOWS
from tsedge_plugins.models.rocket.settings import RocketSettings

_MAX_WIDTH = 128  # of the embedding; with over 64 classes it is wider, since there is always one change
_MAX_REAL_WINDOWS = 1536
_MIN_REAL_WINDOWS_PER_CLASS = 2  # which overrules that maximum
# The invented windows of all changes together grow with the kernels, within bounds.
_INVENTED_WINDOWS_PER_KERNEL = 2.5
_MIN_INVENTED_WINDOWS = 1200
_MAX_INVENTED_WINDOWS = 4800
_INVENTED_WARP = 0.1  # the share of its length by which each end of an invented window is moved at random
_PENALTY = 0.15  # of the ridge regression


@dataclass(frozen=True)
class _TrainingSet:
    """The real windows, and after them the invented ones."""

    features: Tensor  # (windows, features)
    one_hot: Tensor  # (windows, all classes), with the real classes first
    blocks: Array  # (windows,); an invented window is held out together with the one that it was made from
    real_count: int  # of windows


class EdgeEmbedder(Embedder):
    takes_overlapping = True
    batch_steps = EdgeRocket.batch_steps

    def __init__(self, settings: RocketSettings, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        self.scores = EdgeRocket(settings, shape, classes)  # `fit` folds the whitening into its head
        self.register_buffer("prototypes", torch.empty(0))

    def embed(self, x: Tensor | Overlapping) -> Tensor:
        return functional.normalize(self.scores(x))

    @torch.no_grad()
    def fit(self, trainer: Trainer) -> None:
        self.scores.draw(self.scores.example_windows(trainer.data), self.settings.kernels)
        training = self._training_set(trainer)

        # One ridge regression for all classes, real and invented.
        standardisation = Standardisation.of(training.features[: training.real_count])
        x = training.features.sub_(standardisation.mean).mul_(standardisation.gain)
        y = training.one_hot
        cholesky = penalised_cholesky(lower_gram(x), sqrt_weights=x.new_ones(len(x), 1), penalty=_PENALTY)
        dual_coefficients = torch.cholesky_solve(y, cholesky)
        scores = whitening.RidgeScores(
            one_hot=y,
            fitted=y - _PENALTY * dual_coefficients,
            held_out=y - LeaveBlockOut(training.blocks, x.device).residuals(cholesky, y),
            blocks=training.blocks,
        )
        real = scores[: training.real_count]
        invented = scores[training.real_count :]

        # The invented classes are many, so the scatter within them stands for that within any class.
        whitener = whitening.fit_whitener(whitening.within_class_deviations(invented))
        weights = x.T @ (dual_coefficients @ whitener).float()  # (features, width)
        bias = ((INTERCEPT_SQUARE * dual_coefficients.sum(dim=0)) @ whitener).float()
        self._set_head(weights, bias, standardisation)

        self.prototypes = functional.normalize(whitening.embedding_sums(real, whitener, self.classes)).float()
        distances = whitening.held_out_distances(real, invented, self.classes)
        self.set_rejection_radii(distances, targets=real.one_hot.argmax(dim=1).cpu().numpy())

    def _set_head(self, weights: Tensor, bias: Tensor, standardisation: Standardisation) -> None:
        """`weights` and `bias` are for standardised features, and the head gets them as they come."""
        shift = (standardisation.mean * standardisation.gain) @ weights
        self.scores.set_head(weights * standardisation.gain[:, None], bias - shift)

    def _training_set(self, trainer: Trainer) -> _TrainingSet:
        data = trainer.data
        channels, _ = self.shape
        real = data.sample(max(_MAX_REAL_WINDOWS, _MIN_REAL_WINDOWS_PER_CLASS * self.classes))
        changes = draw_changes(channels, most=max(1, _MAX_WIDTH // self.classes - 1), device=data.device)
        windows_per_change = self._invented_count() // len(changes)
        originals = [real[torch.randperm(len(real))[:windows_per_change]] for _ in changes]

        features = [self.scores.features(data.overlapping(batch)) for batch in real.split(BATCH_WINDOWS)]
        targets = [data.targets[real]]
        with trainer.progress("learning what unknown input may look like", len(changes)) as advance:
            for number, (change, positions) in enumerate(zip(changes, originals, strict=True), start=1):
                for batch in positions.split(BATCH_WINDOWS):
                    features.append(self.scores.features(change(data.warped(batch, _INVENTED_WARP))))
                targets.append(data.targets[positions] + number * self.classes)
                advance()

        all_classes = self.classes * (1 + len(changes))
        all_positions = torch.cat([real, *originals])
        return _TrainingSet(
            features=torch.cat(features),
            one_hot=functional.one_hot(torch.cat(targets), all_classes).double(),
            blocks=data.blocks[all_positions.cpu().numpy()],
            real_count=len(real),
        )

    def _invented_count(self) -> int:
        count = int(_INVENTED_WINDOWS_PER_KERNEL * self.settings.kernels)
        return min(_MAX_INVENTED_WINDOWS, max(_MIN_INVENTED_WINDOWS, count))
