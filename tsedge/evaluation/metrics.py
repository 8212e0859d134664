"""Scores of predictions against their labels."""

from dataclasses import dataclass

import numpy as np

from tsedge.data.recordings import in_order
from tsedge.evaluation.events import EventScores, score_events
from tsedge.evaluation.predictions import Predictions
from tsedge.runtime.card import Card
from tsedge.samples import Array


@dataclass(frozen=True)
class ClassScores:
    windows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Overall:
    windows: int
    accuracy: float
    macro_f1: float  # over the classes that occur or are predicted
    baseline_accuracy: float  # of always answering the commonest class
    baseline_macro_f1: float


@dataclass(frozen=True)
class Scores(Overall):
    calibration_error: float
    labels: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]  # rows are the truth
    classes: dict[str, ClassScores]
    groups: dict[str, Overall]
    unknown: int  # windows that a stream rejects; the other scores count their nearest class
    events: EventScores | None

    def line(self) -> str:
        return (
            f"accuracy {self.accuracy:.3f}, macro F1 {self.macro_f1:.3f} on {self.windows:,} windows "
            f"(always the commonest class: {self.baseline_accuracy:.3f}, {self.baseline_macro_f1:.3f})"
        )


def score(predictions: Predictions, card: Card, with_events: bool = False) -> Scores:
    windows, guesses = predictions.windows, predictions.guesses
    corpus, truth = windows.corpus, windows.targets
    size = len(corpus.labels)
    confusion = _confusion(truth, guesses, size)
    commonest = int(confusion.sum(axis=1).argmax())
    groups = np.array([origin.group or "" for origin in corpus.origins])[corpus.recording_at(windows.starts)]
    by_group = {
        name: _overall(_confusion(truth[groups == name], guesses[groups == name], size), commonest)
        for name in in_order(set(np.unique(groups).tolist()) - {""})
    }
    hits, actual, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    columns = actual, hits / np.maximum(predicted, 1), hits / np.maximum(actual, 1), _f1(confusion)
    return Scores(
        **vars(_overall(confusion, commonest)),
        calibration_error=calibration_error(predictions.probabilities, truth),
        labels=corpus.labels,
        confusion=tuple(map(tuple, confusion.tolist())),
        classes={
            label: ClassScores(*(column[at].item() for column in columns)) for at, label in enumerate(corpus.labels)
        },
        groups=by_group,
        unknown=0 if predictions.rejected is None else int(predictions.rejected.sum()),
        events=score_events(predictions, card.events) if with_events else None,
    )


def calibration_error(probabilities: Array, truth: Array, bins: int = 10) -> float:
    """The expected calibration error: confidence against accuracy, in equal bins of the top probability."""
    confidence = probabilities.max(axis=1)
    excess = confidence - (probabilities.argmax(axis=1) == truth)
    return float(np.abs(np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), excess)).sum() / len(truth))


def _confusion(truth: Array, guesses: Array, size: int) -> Array:
    return np.bincount(truth.astype(np.int64) * size + guesses, minlength=size * size).reshape(size, size)


def _f1(confusion: Array) -> Array:
    result: Array = 2 * np.diag(confusion) / np.maximum(confusion.sum(axis=0) + confusion.sum(axis=1), 1)
    return result


def _overall(confusion: Array, commonest: int) -> Overall:
    constant = np.zeros_like(confusion)
    constant[:, commonest] = confusion.sum(axis=1)
    figures = [
        float(figure)
        for table in (confusion, constant)
        for figure in (np.trace(table) / table.sum(), _f1(table)[table.sum(axis=0) + table.sum(axis=1) > 0].mean())
    ]
    return Overall(int(confusion.sum()), *figures)
