"""Scores of the labels that a model gives. A window that gets no label is not a right answer."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import in_order
from tsedge.data.split.units import samples_in
from tsedge.data.wording import listed
from tsedge.storage.card import Card
from tsedge.tasks.classification.event_scores import EventScores, score_events
from tsedge.tasks.classification.predictions import NO_ANSWER, ClassPredictions
from tsedge.tasks.scores import Scores

CALIBRATION_BINS = 10
FULL_COVERAGE = 0.95  # a score that covers less of the data says so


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
class ClassificationScores(Overall, Scores):
    calibration_error: float
    labels: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]  # rows are the truth; windows without a label are in no column
    classes: dict[str, ClassScores]
    groups: dict[str, Overall]
    unknown: int  # windows that are rejected as far from every class
    events: EventScores | None
    # The rest is None in a run of format 1, whose other figures count a rejected window as its nearest class.
    nearest_accuracy: float | None = None  # of the most probable class, as if nothing were rejected
    unscored_classes: tuple[str, ...] | None = None  # no scored window has them
    untrained_classes: tuple[str, ...] | None = None  # the data has them and the model does not
    coverage: float | None = None  # the share of the labelled samples that scored windows were cut from
    faults: dict[str, int] | None = None  # the windows that show each fault of a sensor

    def figures(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "macro_f1": self.macro_f1}

    @property
    def merit(self) -> float:
        return self.macro_f1

    def table(self) -> list[list[str]]:
        rows = [["class", "windows", "precision", "recall", "F1"]]
        for label, scores in self.classes.items():
            figures = [f"{figure:.3f}" for figure in (scores.precision, scores.recall, scores.f1)]
            rows.append([label, f"{scores.windows:,}", *(figures if scores.windows else ["-"] * len(figures))])
        return rows

    def event_lines(self, tuned_here: bool = False) -> list[str]:
        return self.events.lines(tuned_here) if self.events else []

    def line(self) -> str:
        figures = (
            f"accuracy {self.accuracy:.3f}, macro F1 {self.macro_f1:.3f} on {self.windows:,} windows "
            f"(always answering the commonest class gives {self.baseline_accuracy:.3f} "
            f"and {self.baseline_macro_f1:.3f})"
        )
        return "; ".join([figures, *self.notes()])

    def notes(self) -> list[str]:
        """What the figures leave out, and what counts against them besides wrong labels."""
        notes = []
        if self.unknown:
            notes.append(f"{_percent(self.unknown / self.windows)} rejected as unknown, which counts as wrong")
        if self.faults:
            share = sum(self.faults.values()) / self.windows
            commonest = max(self.faults, key=self.faults.__getitem__)
            notes.append(
                f"{_percent(share)} without a label because a sensor failed, which counts as wrong ({commonest})"
            )
        if self.untrained_classes:
            notes.append(f"the model has no class {listed(self.untrained_classes)}, which counts as wrong")
        if unscored := _without_windows(self.classes):
            notes.append(f"not scored: {'class' if len(unscored) == 1 else 'classes'} {listed(unscored)}")
        if self.coverage is not None and self.coverage < FULL_COVERAGE:
            notes.append(f"covers {_percent(self.coverage)} of the labelled data")
        return notes


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _without_windows(classes: dict[str, ClassScores]) -> tuple[str, ...]:
    return tuple(label for label, scores in classes.items() if not scores.windows)


def score(predictions: ClassPredictions, card: Card, with_events: bool = False) -> ClassificationScores:
    windows = predictions.windows
    labels = windows.corpus.labels
    truth = windows.targets
    answers = predictions.answers
    commonest = int(windows.class_counts().argmax())
    classes = dict(zip(labels, _by_class(truth, answers, len(labels)), strict=True))
    beyond_the_model = labels[predictions.probabilities.shape[1] :]
    faults = Counter(decision.fault for decision in predictions.decisions if decision.fault)
    return ClassificationScores(
        **vars(_overall(truth, answers, len(labels), commonest)),
        calibration_error=calibration_error(predictions.probabilities, truth),
        labels=labels,
        confusion=_confusion(truth, answers, len(labels)),
        classes=classes,
        groups=_by_group(predictions, commonest),
        unknown=int(np.count_nonzero(answers == NO_ANSWER)) - faults.total(),
        events=score_events(predictions, card.events) if with_events else None,
        nearest_accuracy=float(np.mean(predictions.nearest == truth)),
        unscored_classes=_without_windows(classes),
        untrained_classes=tuple(label for label in beyond_the_model if classes[label].windows),
        coverage=_coverage(predictions),
        faults=dict(faults),
    )


def calibration_error(probabilities: Array, truth: Array) -> float:
    """The expected calibration error: confidence against accuracy, in equal bins of the top probability."""
    confidence = probabilities.max(axis=1)
    excess = confidence - (probabilities.argmax(axis=1) == truth)
    bin_of = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bin_of, excess)).sum() / len(truth))


def _confusion(truth: Array, answers: Array, size: int) -> tuple[tuple[int, ...], ...]:
    answered = answers != NO_ANSWER
    cells = truth[answered].astype(np.int64) * size + answers[answered]
    table = np.bincount(cells, minlength=size * size).reshape(size, size)
    return tuple(map(tuple, table.tolist()))


def _by_class(truth: Array, answers: Array, size: int) -> list[ClassScores]:
    actual = np.bincount(truth, minlength=size).tolist()
    predicted = np.bincount(answers[answers != NO_ANSWER], minlength=size).tolist()
    right = np.bincount(truth[answers == truth], minlength=size).tolist()
    return [
        ClassScores(
            windows=windows,
            precision=hits / max(given, 1),
            recall=hits / max(windows, 1),
            f1=2 * hits / max(windows + given, 1),
        )
        for windows, given, hits in zip(actual, predicted, right, strict=True)
    ]


def _macro_f1(truth: Array, answers: Array, size: int) -> float:
    classes = _by_class(truth, answers, size)
    occurring = np.union1d(truth, answers[answers != NO_ANSWER])
    return float(np.mean([classes[target].f1 for target in occurring]))


def _overall(truth: Array, answers: Array, size: int, commonest: int) -> Overall:
    baseline = np.full(len(truth), commonest)
    return Overall(
        windows=len(truth),
        accuracy=float(np.mean(answers == truth)),
        macro_f1=_macro_f1(truth, answers, size),
        baseline_accuracy=float(np.mean(baseline == truth)),
        baseline_macro_f1=_macro_f1(truth, baseline, size),
    )


def _by_group(predictions: ClassPredictions, commonest: int) -> dict[str, Overall]:
    windows = predictions.windows
    corpus = predictions.windows.corpus
    groups = np.array([origin.group or "" for origin in corpus.origins])[corpus.recording_at(windows.starts)]
    scores = {}
    for name in in_order(set(np.unique(groups).tolist()) - {""}):
        in_group = groups == name
        scores[name] = _overall(windows.targets[in_group], predictions.answers[in_group], len(corpus.labels), commonest)
    return scores


def _coverage(predictions: ClassPredictions) -> float:
    """The samples after a window that are too few for another step count as covered by it."""
    windows = predictions.windows
    spans = predictions.windows.corpus.spans
    span_stops = spans[np.searchsorted(spans[:, 0], windows.starts, "right") - 1, 1]
    next_starts = np.r_[windows.starts[1:], span_stops[-1]]
    stops = np.minimum.reduce([windows.starts + windows.length + predictions.step - 1, span_stops, next_starts])
    return int((stops - windows.starts).sum()) / samples_in(spans)
