"""Fits on folds, for the estimate and for all that must be chosen on held-out data."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tsedge.data.dataset import Dataset
from tsedge.data.recordings import in_order
from tsedge.data.splits import HOLDOUT, Fold, find_units, make_folds
from tsedge.data.windows import Windows, cut
from tsedge.errors import TsedgeError
from tsedge.samples import Array
from tsedge.training import calibration, reach
from tsedge.training.classifier import Classifier
from tsedge.training.modules import Embedder
from tsedge.training.record import Split

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Validation:
    split: Split
    windows: Windows  # of all folds, in the corpus's order
    step: int  # between them
    probabilities: Array  # calibrated
    sharpness: float
    reaches: Array | None  # of an embedder, in units of each class's spread in training
    classifier: Classifier  # of the last fold
    unseen: Windows  # by that


def validate(
    dataset: Dataset, folds: int | None, seed: int, fit: Callable[[Windows, str], Classifier], split_window: int
) -> Validation | None:
    """None where the data is too small to hold anything out."""
    corpus, window = dataset.corpus, dataset.window
    units = find_units(corpus, split_window, folds or HOLDOUT)
    made = make_folds(corpus, units, split_window, folds, seed)
    if folds and len(made) < folds:
        raise TsedgeError(f"--folds {folds} is too many: split by {units.by}, the data gives {len(made)}")
    if not made:
        log.warning("the data is too small to hold any out, so there is no estimate of the accuracy")
        return None
    step = min(window, max(dataset.hop, window // 16, len(corpus.samples) // 200_000))
    starts, logits, distances = [], [], []
    for number, fold in enumerate(made, 1):
        training = cut(replace(corpus, spans=fold.train), window, dataset.stride)
        classifier = fit(training, f"fold {number} of {folds}" if folds else "validation")
        held_out = cut(corpus, window, step, fold.held_out)
        outputs = classifier.outputs(held_out)
        starts.append(held_out.starts)
        logits.append(outputs["logits"])
        if isinstance(classifier.model, Embedder) and classifier.model.reaches is None:
            distances.append(reach.distances(classifier, outputs) / reach.spreads(classifier, training))
    order = np.argsort(np.concatenate(starts))
    windows, scores = Windows(corpus, np.concatenate(starts)[order], window), np.concatenate(logits)[order]
    sharpness = 1.0 if classifier.model.calibrated else calibration.sharpness(scores, windows.targets)
    reaches = (
        reach.choose(np.concatenate(distances)[order], windows.targets, scores.argmax(axis=1)) if distances else None
    )
    split = Split(units.by, tuple(_names(dataset, fold, units.by) for fold in made))
    return Validation(
        split, windows, step, calibration.softmax(scores * sharpness), sharpness, reaches, classifier, held_out
    )


def _names(dataset: Dataset, fold: Fold, by: str) -> tuple[str, ...]:
    origins = [dataset.corpus.origins[at] for at in dataset.corpus.recording_at(fold.held_out[:, 0])]
    return tuple(in_order({str(origin.group) if by == "group" else origin.name for origin in origins}))
