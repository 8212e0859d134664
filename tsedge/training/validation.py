"""Fits on folds, for the estimate and for all that must be chosen on held-out data."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.recordings import in_order
from tsedge.data.split.folds import Fold, default_folds, requested_folds, why_kept
from tsedge.data.split.units import Units, samples_in
from tsedge.data.windows import Windows, cut
from tsedge.runs.predictor import Predictor
from tsedge.runs.record import Split
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.storage.card import Card
from tsedge.tasks.base import Calibration, Task
from tsedge.tasks.results import FittedFold, Predictions

log = logging.getLogger(__name__)

# K folds cost as much as K - 1 fits on all the data. These bound K where the user has not given --folds.
MOST_FOLDS = 5
FEWEST_FOLDS = 2
MOST_FITTED_WINDOWS = 20_000  # in all folds together: as many as one fit of a large data set has

MOST_SCORED_WINDOWS = 200_000
MOST_STEPS_PER_WINDOW = 16  # held-out windows that lie closer together tell nothing more

Fit = Callable[[Windows, str], Predictor]  # from training windows and a title for the progress bar


@dataclass(frozen=True)
class FoldRequest:
    exactly: int | None  # as --folds asks
    at_most: int  # where it does not
    window: int  # the length for which the data is split, which is at least that of the model's window
    seed: int


@dataclass(frozen=True)
class ValidationFold(FittedFold):
    fitted: Predictor


@dataclass(frozen=True)
class Validation:
    split: Split
    folds: tuple[ValidationFold, ...]  # the first holds out the most strata
    step: int  # samples between held-out windows

    def predictions(self, calibration: Calibration, card: Card) -> list[Predictions]:
        """For each fold, the decisions that its model would give as a finished model."""
        of_each_fold = []
        for fold in self.folds:
            own_card = calibration.apply(fold.fitted, fold.training, replace(card, faults=fold.fitted.faults))
            decisions = decoder_for(own_card).decide(calibration.adjust(fold.outputs))
            of_each_fold.append(Predictions(fold.held_out, decisions, self.step))
        return of_each_fold


def joined(of_each_fold: Sequence[Predictions]) -> Predictions:
    """The predictions of several folds, in the order of the corpus."""
    first = of_each_fold[0]
    starts = np.concatenate([predictions.windows.starts for predictions in of_each_fold])
    decisions = [decision for predictions in of_each_fold for decision in predictions.decisions]
    order = np.argsort(starts)
    windows = Windows(first.windows.corpus, starts[order], first.windows.length)
    return Predictions(windows, [decisions[position] for position in order], first.step)


def affordable_folds(dataset: Dataset) -> int:
    """The most folds that a model which is fitted in one go gets by default."""
    return int(np.clip(1 + MOST_FITTED_WINDOWS // len(dataset.windows), FEWEST_FOLDS, MOST_FOLDS))


def validate(dataset: Dataset, task: Task, fit: Fit, request: FoldRequest) -> Validation | None:
    """None where the data is too small to hold any out."""
    corpus = dataset.corpus
    strata = task.strata(corpus)
    if request.exactly:
        units, folds = requested_folds(strata, request.window, request.exactly, request.seed)
    else:
        units, folds = default_folds(strata, request.window, request.at_most, request.seed)
    if not folds:
        log.warning("the data is too small to hold any out, so there is no estimate of the %s", task.quality_name)
        return None
    _explain(strata, units)

    step = _held_out_step(dataset)
    fitted_folds = []
    for number, fold in enumerate(folds, 1):
        training = cut(replace(corpus, spans=fold.train), dataset.window, dataset.stride)
        held_out = cut(corpus, dataset.window, step, fold.held_out)
        predictor = fit(training, f"fold {number} of {len(folds)}" if len(folds) > 1 else "validation")
        fitted_folds.append(ValidationFold(predictor, training, held_out, predictor.outputs(held_out)))
    split = Split(units.by, tuple(_held_out_names(corpus, fold, units.by) for fold in folds))
    return Validation(split, tuple(fitted_folds), step)


def _held_out_step(dataset: Dataset) -> int:
    """The hop, unless that gives needlessly many windows; but never so long that samples are passed over."""
    step_for_distinct_windows = dataset.window // MOST_STEPS_PER_WINDOW
    step_for_few_windows = samples_in(dataset.corpus.spans) // MOST_SCORED_WINDOWS
    return min(max(dataset.hop, step_for_distinct_windows, step_for_few_windows), dataset.window)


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


def _held_out_names(corpus: Corpus, fold: Fold, by: str) -> tuple[str, ...]:
    origins = [corpus.origins[recording] for recording in corpus.recording_at(fold.held_out[:, 0])]
    return tuple(in_order({str(origin.group) if by == "group" else origin.name for origin in origins}))
