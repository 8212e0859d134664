"""Fits on folds, for the estimate and for all that must be chosen on held-out data."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.recordings import in_order
from tsedge.data.split.folds import Fold, default_folds, requested_folds, why_kept
from tsedge.data.split.units import Units, samples_in
from tsedge.data.windows import Windows, cut
from tsedge.runs.predictor import Predictor
from tsedge.runs.record import Split
from tsedge.runtime.classes import Classes
from tsedge.storage.card import Card
from tsedge.tasks.classification import calibration
from tsedge.tasks.classification.predictions import Predictions, decisions_from
from tsedge.tasks.embedding import rejection

log = logging.getLogger(__name__)

# K folds cost as much as K - 1 fits on all the data. These bound K where the user has not given --folds.
MOST_FOLDS = 5
FEWEST_FOLDS = 2
MOST_FITTED_WINDOWS = 20_000  # in all folds together: as many as one fit of a large data set has

MOST_SCORED_WINDOWS = 200_000
MOST_STEPS_PER_WINDOW = 16  # held-out windows that lie closer together tell nothing more

Fit = Callable[[Windows, str], Predictor]  # from training windows and a title for the progress bar


@dataclass(frozen=True)
class FittedFold:
    predictor: Predictor
    training: Windows
    held_out: Windows
    outputs: dict[str, Array]  # all of the predictor's, for the held-out windows, before calibration


@dataclass(frozen=True)
class Validation:
    split: Split
    folds: tuple[FittedFold, ...]  # the first holds out the most classes
    step: int  # between held-out windows
    sharpness: float  # the calibration: a factor on the logits
    reaches: Array | None  # of an embedder that does not choose its own, in units of each class's spread in training

    def first_fold(self) -> "Validation":
        return replace(self, folds=self.folds[:1])

    def predictions(self, card: Card) -> Predictions:
        """The decisions that each fold's model would give as a finished model, in the order of the corpus."""
        decisions = []
        for fold in self.folds:
            own_card = replace(card, faults=fold.predictor.faults)
            classes = Classes(rejection.with_rejection(own_card, fold.predictor, fold.training, self.reaches))
            calibrated = calibration.softmax(fold.outputs["logits"] * self.sharpness)
            decisions += decisions_from(fold.outputs | {"probabilities": calibrated}, classes)
        starts = np.concatenate([fold.held_out.starts for fold in self.folds])
        order = np.argsort(starts)
        windows = Windows(self.folds[0].held_out.corpus, starts[order], card.window)
        return Predictions(windows, [decisions[at] for at in order], self.step)


def affordable_folds(dataset: Dataset) -> int:
    """The most folds that a model which is fitted in one go gets by default."""
    return int(np.clip(1 + MOST_FITTED_WINDOWS // len(dataset.windows), FEWEST_FOLDS, MOST_FOLDS))


def validate(
    dataset: Dataset, fit: Fit, *, requested: int | None, most_folds: int, split_window: int, seed: int
) -> Validation | None:
    """Fit the `requested` number of folds, or else at most `most_folds`. None where the data is too small."""
    corpus = dataset.corpus
    if requested:
        units, folds = requested_folds(corpus, split_window, requested, seed)
    else:
        units, folds = default_folds(corpus, split_window, most_folds, seed)
    if not folds:
        log.warning("the data is too small to hold any out, so there is no estimate of the accuracy")
        return None
    _explain(corpus, units)

    step = max(dataset.hop, dataset.window // MOST_STEPS_PER_WINDOW, samples_in(corpus.spans) // MOST_SCORED_WINDOWS)
    step = min(step, dataset.window)
    fitted = []
    for number, fold in enumerate(folds, 1):
        training = cut(replace(corpus, spans=fold.train), dataset.window, dataset.stride)
        held_out = cut(corpus, dataset.window, step, fold.held_out)
        predictor = fit(training, f"fold {number} of {len(folds)}" if len(folds) > 1 else "validation")
        fitted.append(FittedFold(predictor, training, held_out, predictor.outputs(held_out)))

    return Validation(
        split=Split(units.by, tuple(_held_out_names(corpus, fold, units.by) for fold in folds)),
        folds=tuple(fitted),
        step=step,
        sharpness=_sharpness(fitted),
        reaches=_reaches(fitted),
    )


def _explain(corpus: Corpus, units: Units) -> None:
    """Say where the groups cannot be held out as the user would expect."""
    if units.by == "group" and not units.free.all():
        log.warning("not every group can be held out for validation, since %s", why_kept(corpus, units))
    if units.by != "group" and any(origin.group is not None for origin in corpus.origins):
        log.warning(
            "validation is split by %s, so it does not show how the model does on a new group: "
            "a split by group needs a group for every recording, and classes that several groups share",
            units.by,
        )


def _sharpness(folds: list[FittedFold]) -> float:
    if folds[0].predictor.model.calibrated:
        return 1.0
    logits = np.concatenate([fold.outputs["logits"] for fold in folds])
    targets = np.concatenate([fold.held_out.targets for fold in folds])
    return calibration.sharpness(logits, targets)


def _reaches(folds: list[FittedFold]) -> Array | None:
    if not rejection.needs_validation(folds[0].predictor):
        return None
    distances = [
        rejection.distances(fold.predictor, fold.outputs) / rejection.spreads(fold.predictor, fold.training)
        for fold in folds
    ]
    targets = np.concatenate([fold.held_out.targets for fold in folds])
    nearest = np.concatenate([fold.outputs["logits"].argmax(axis=1) for fold in folds])
    return rejection.choose(np.concatenate(distances), targets, nearest)


def _held_out_names(corpus: Corpus, fold: Fold, by: str) -> tuple[str, ...]:
    origins = [corpus.origins[at] for at in corpus.recording_at(fold.held_out[:, 0])]
    return tuple(in_order({str(origin.group) if by == "group" else origin.name for origin in origins}))
