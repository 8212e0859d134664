"""Names a model's outputs: its own classes, then the enrolled ones, or none for unknown input or a failed sensor."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.signal.faults import describe
from tsedge.storage.card import Card

# A few examples show neither a class's centre nor its spread well, so an enrolled class reaches further.
_ALLOWANCE = 1.5


@dataclass(frozen=True)
class EnrolledClass:
    embeddings: Array  # of its examples
    faults: tuple[str, ...] = ()  # that those show, as a class far louder than any in training does


class Classes:
    def __init__(self, card: Card, enrolled: Mapping[str, EnrolledClass] | None = None) -> None:
        self._card, self._enrolled = card, enrolled or {}
        self.labels = [*card.labels, *self._enrolled]
        examples = [one.embeddings for one in self._enrolled.values()]
        added = [_direction(rows.sum(axis=0)) for rows in examples]
        self.prototypes = np.array([*card.prototypes, *added], np.float32)
        self._reaches = list(card.reaches) or [math.inf] * len(card.labels)
        usual = sum(self._reaches) / len(card.labels)
        self._reaches += [_ALLOWANCE * max(usual, _spread(rows)) for rows in examples]
        self._trained = len(card.labels)

    def for_graph(self) -> Array:
        """The prototypes to score with. Training has drawn its classes tightly together and a new one is looser,
        so that one is lengthened, which moves the border from halfway to about five eighths of the way."""
        own, added = self.prototypes[: self._trained], self.prototypes[self._trained :]
        nearness = (added @ own.T).max(axis=1, keepdims=True).clip(0.6, 1)
        return np.concatenate([own, added * nearness**-0.25])

    def judge(self, best: int, embedding: Array | None, fault_scores: Sequence[float]) -> tuple[str | None, str | None]:
        """The label and the fault of a window whose most probable class is `best`. At most one is not None."""
        label: str | None = self.labels[best]
        if embedding is not None and len(self.prototypes):
            offset = embedding - self.prototypes[best]
            if math.sqrt(offset.dot(offset)) > self._reaches[best]:
                label = None
        if max(fault_scores, default=0) <= 0:
            return label, None
        fault = describe(self._card.faults, fault_scores, self._card.channels)
        was_taught = label in self._enrolled and fault in self._enrolled[str(label)].faults
        return (label, None) if was_taught else (None, fault)

    def judge_all(self, outputs: Mapping[str, Array]) -> list[tuple[str | None, str | None]]:
        best = outputs["probabilities"].argmax(axis=1).tolist()
        fault_scores = outputs["faults"].tolist() if "faults" in outputs else [()] * len(best)
        return list(map(self.judge, best, outputs.get("embedding", [None] * len(best)), fault_scores))

    def name_all(self, outputs: Mapping[str, Array]) -> list[str | None]:
        return [label for label, _ in self.judge_all(outputs)]


def _direction(vectors: Array) -> Array:
    result: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return result


def _spread(rows: Array) -> float:
    """How far an example usually lies from the prototype of the others."""
    return float(np.linalg.norm(rows - _direction(rows.sum(axis=0) - rows), axis=1).mean()) if len(rows) > 1 else 0.0
