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
from tsedge.training import calibration
from tsedge.training.classifier import Classifier
from tsedge.training.modules import Embedder
from tsedge.training.record import Split

log = logging.getLogger(__name__)

_KEPT = 0.93  # of held-out windows lie within the reach of their nearest class


@dataclass(frozen=True)
class Validation:
    split: Split
    windows: Windows  # of all folds, in the corpus's order
    step: int  # between them
    probabilities: Array  # calibrated
    sharpness: float
    reaches: tuple[float, ...]
    classifier: Classifier  # of the last fold
    unseen: Windows  # by that


def validate(
    dataset: Dataset,
    folds: int | None,
    seed: int,
    fit: Callable[[Windows, str], Classifier],
    split_window: int,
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
        if isinstance(classifier.model, Embedder):
            products = outputs["embedding"] @ classifier.model.prototypes.numpy().T
            distances.append(np.sqrt(np.maximum(2 - 2 * products, 0)))
    order = np.argsort(np.concatenate(starts))
    windows, scores = Windows(corpus, np.concatenate(starts)[order], window), np.concatenate(logits)[order]
    sharpness = 1.0 if classifier.model.calibrated else calibration.sharpness(scores, windows.targets)
    reach = _reaches(np.concatenate(distances)[order], windows.targets) if distances else ()
    split = Split(units.by, tuple(_names(dataset, fold, units.by) for fold in made))
    return Validation(
        split, windows, step, calibration.softmax(scores * sharpness), sharpness, reach, classifier, held_out
    )


def _reaches(distances: Array, targets: Array) -> tuple[float, ...]:
    """From distances (windows, classes): each class's usual distance, times one factor for all."""
    own = distances[np.arange(len(targets)), targets]
    overall = float(np.median(own)) + 1e-3
    usual = np.full(distances.shape[1], overall)
    for target in np.unique(targets):
        usual[target] = max(float(np.median(own[targets == target])), overall / 2)
    factor = np.quantile(distances.min(axis=1) / usual[distances.argmin(axis=1)], _KEPT, method="higher")
    return tuple((usual * max(1, factor)).tolist())


def _names(dataset: Dataset, fold: Fold, by: str) -> tuple[str, ...]:
    origins = [dataset.corpus.origins[at] for at in dataset.corpus.recording_at(fold.held_out[:, 0])]
    return tuple(in_order({str(origin.group) if by == "group" else origin.name for origin in origins}))
