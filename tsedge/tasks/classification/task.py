"""Classification: one class for each window, with calibrated probabilities and tuned events."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.windows import Windows
from tsedge.data.wording import listed
from tsedge.errors import TsedgeError
from tsedge.plugin.sections import Section
from tsedge.read_options import ReadOptions
from tsedge.runtime.decoders.base import Outputs
from tsedge.storage.card import Card, EventSettings
from tsedge.storage.tensor_names import LOGITS, PROBABILITIES
from tsedge.tasks.base import Calibration, Task
from tsedge.tasks.classification import event_scores, metrics, report
from tsedge.tasks.classification.calibration import fit_inverse_temperature, softmax
from tsedge.tasks.classification.predictions import ClassPredictions
from tsedge.tasks.results import Fitted, FittedFold, Predictions, Results

log = logging.getLogger(__name__)

_LOWEST_LOGIT = -80  # below the best one; beyond that, float32 gives a probability of 0
_LOGIT_TOLERANCE = 10  # times that of probabilities
_TIED = 2e-4  # probabilities this close may swap places by rounding
_MIN_AGREEMENT = 0.995  # share of the windows on which a graph must choose the model's class


@dataclass(frozen=True)
class TemperatureScaling(Calibration):
    inverse_temperature: float  # the factor on the logits

    def apply(self, fitted: Fitted, training: Windows, card: Card) -> Card:
        fitted.head.inverse_temperature.fill_(self.inverse_temperature)
        return card

    def adjust(self, outputs: dict[str, Array]) -> dict[str, Array]:
        logits = outputs[LOGITS] * self.inverse_temperature
        return outputs | {LOGITS: logits, PROBABILITIES: softmax(logits)}


class Classification(Task):
    scores_type = metrics.ClassificationScores
    tunes_on_first_fold = True  # tuning on all of them finds more events, but raises more false alarms
    check_outputs = (LOGITS,)
    quality_name = "accuracy"

    def check_training_data(self, dataset: Dataset) -> None:
        dataset.check_classes()

    def check_scored_data(self, windows: Windows, labels: Sequence[str]) -> None:
        untrained = windows.corpus.labels[len(labels) :]  # the corpus lists the model's classes first
        if not untrained:
            return
        if not (windows.targets < len(labels)).any():
            raise TsedgeError(
                f"none of the data's labels ({listed(untrained)}) is one of the model's ({listed(labels)})"
            )
        log.warning("the model has no class %s; those windows count as mistakes", listed(untrained))

    def targets(self, windows: Windows) -> Array:
        return windows.targets

    def describe(self, card: Card, dataset: Dataset, options: ReadOptions) -> Card:
        background = event_scores.background_class(dataset.windows, options.background)
        return replace(card, labels=dataset.corpus.labels, events=EventSettings.usual(card.window, background))

    def head(self) -> type[Any]:
        from tsedge.tasks.classification.head import ClassHead

        return ClassHead

    def needs_validation(self, model_kind: type[Any], corpus: Corpus) -> bool:
        return not model_kind.calibrated or corpus.continuous

    def calibrate(self, folds: Sequence[FittedFold]) -> TemperatureScaling:
        if not folds or folds[0].fitted.model.calibrated:
            return TemperatureScaling(1.0)
        logits = np.concatenate([fold.outputs[LOGITS] for fold in folds])
        targets = np.concatenate([fold.held_out.targets for fold in folds])
        return TemperatureScaling(fit_inverse_temperature(logits, targets))

    def tune(self, card: Card, held_out: Predictions) -> Card:
        if not held_out.windows.corpus.continuous:
            return card
        return replace(card, events=event_scores.tune(ClassPredictions.of(held_out), card.events))

    def score(self, predictions: Predictions, card: Card, with_events: bool) -> metrics.ClassificationScores:
        return metrics.score(ClassPredictions.of(predictions), card, with_events)

    def report(self, results: Results) -> list[Section]:
        return report.sections(results)

    def differences(self, found: Outputs, wanted: Outputs) -> dict[str, Array]:
        """Logits are compared too, relative to their range, since a saturated softmax hides a wrong graph."""
        found_logits = _below_best(found[LOGITS])
        wanted_logits = _below_best(wanted[LOGITS])
        logit_range = 1 - wanted_logits.min(axis=1)
        return {
            "probabilities": np.abs(found[PROBABILITIES] - wanted[PROBABILITIES]).max(axis=1),
            "logits": np.abs(found_logits - wanted_logits).max(axis=1) / logit_range / _LOGIT_TOLERANCE,
        }

    def disagreement(self, found: Outputs, wanted: Outputs) -> str | None:
        probabilities = wanted[PROBABILITIES]
        of_found_class = probabilities[np.arange(len(probabilities)), found[PROBABILITIES].argmax(axis=1)]
        agreement = np.mean(probabilities.max(axis=1) - of_found_class <= _TIED)
        if agreement < _MIN_AGREEMENT:
            return f"labels agree on only {agreement:.1%} of windows"
        return None

    def quality(self, outputs: Outputs, targets: Array) -> float:
        return 100 * float(np.mean(outputs[PROBABILITIES].argmax(axis=1) == targets))


def _below_best(logits: Array) -> Array:
    below: Array = np.maximum(logits - logits.max(axis=1, keepdims=True), _LOWEST_LOGIT)
    return below
