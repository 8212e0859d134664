"""Embedding: classification by the nearest prototype, which rejects unknown input and can be taught classes."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.windows import Windows
from tsedge.errors import TsedgeError, quoted
from tsedge.plugin.sections import Section
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.base import Outputs
from tsedge.storage import enrolment
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import EMBEDDING, LOGITS
from tsedge.tasks.classification.metrics import ClassificationScores
from tsedge.tasks.classification.task import Classification, TemperatureScaling
from tsedge.tasks.embedding import rejection, report
from tsedge.tasks.results import Fitted, FittedFold, Results
from tsedge.tasks.scores import Scores

log = logging.getLogger(__name__)

_USUAL_FAULT_SHARE = 0.1  # of the examples' windows, from which a fault is part of an enrolled class


@dataclass(frozen=True)
class Rejection(TemperatureScaling):
    # Each fit's embedding has another scale, so radii are carried over as multiples of each class's spread.
    relative_radii: Array | None

    def apply(self, fitted: Fitted, training: Windows, card: Card) -> Card:
        radii = fitted.model.rejection_radii
        if radii is None and self.relative_radii is not None:
            radii = self.relative_radii * rejection.spreads(fitted, training)
        return replace(
            super().apply(fitted, training, card),
            prototypes=tuple(map(tuple, fitted.model.prototypes.tolist())),
            rejection_radii=() if radii is None else tuple(radii.tolist()),
        )


class Embedding(Classification):
    def head(self) -> type[Any]:
        from tsedge.tasks.embedding.head import PrototypeHead

        return PrototypeHead

    def needs_validation(self, model_kind: type[Any], corpus: Corpus) -> bool:
        return True

    def calibrate(self, folds: Sequence[FittedFold]) -> Rejection:
        inverse_temperature = super().calibrate(folds).inverse_temperature
        if not folds or folds[0].fitted.model.rejection_radii is not None:
            return Rejection(inverse_temperature, relative_radii=None)
        relative_distances = [
            rejection.distances(fold.fitted, fold.outputs) / rejection.spreads(fold.fitted, fold.training)
            for fold in folds
        ]
        targets = np.concatenate([fold.held_out.targets for fold in folds])
        nearest = np.concatenate([fold.outputs[LOGITS].argmax(axis=1) for fold in folds])
        radii = rejection.choose_radii(np.concatenate(relative_distances), targets, nearest)
        return Rejection(inverse_temperature, relative_radii=radii)

    def stored_line(self, scores: Scores, card: Card) -> str:
        is_of_format_1 = isinstance(scores, ClassificationScores) and scores.nearest_accuracy is None
        if is_of_format_1 and card.rejection_radii:
            return f"{scores.line()}; windows that the model rejects as unknown count as their nearest class"
        return scores.line()

    def report(self, results: Results) -> list[Section]:
        return report.sections(results)

    def differences(self, found: Outputs, wanted: Outputs) -> dict[str, Array]:
        embeddings = np.abs(found[EMBEDDING] - wanted[EMBEDDING]).max(axis=1)
        return super().differences(found, wanted) | {"embeddings": embeddings}

    def check_enrolment(self, card: Card, label: str) -> None:
        if label in card.labels:
            raise TsedgeError(f"{quoted(label)} is one of the model's trained classes; train again to change it")
        if not label.strip():
            raise TsedgeError("the new class needs a name")

    def enroll(self, model_path: Path, card: Card, label: str, examples: Sequence[Decision]) -> Path:
        fault_counts = Counter(decision.fault for decision in examples if decision.fault)
        usual_faults = [fault for fault, count in fault_counts.items() if count >= _USUAL_FAULT_SHARE * len(examples)]
        for fault in usual_faults:
            log.warning(
                "the examples show a fault, which will count as %s where input is like them: %s", quoted(label), fault
            )
        embeddings = np.array([decision.embedding for decision in examples])
        return enrolment.add(model_path, card, label, embeddings, usual_faults)
