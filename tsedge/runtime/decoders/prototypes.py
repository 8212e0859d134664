"""The decoder of embedding: the nearest of the trained and enrolled classes, or none for unknown input."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.storage import enrolment
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import EMBEDDING, PROBABILITIES, PROTOTYPES

# A few examples show neither a class's centre nor its spread well, so an enrolled class gets a larger radius.
_ENROLLED_RADIUS_FACTOR = 1.5
# Training draws its classes tightly together, and an enrolled one is looser. So its prototype is lengthened, by this
# power of its cosine with the nearest trained one, which moves the border from halfway to about five eighths.
_LENGTHENING_POWER = -0.25
_MIN_COSINE = 0.6  # beyond which a class is far enough to need no more
_TINY = 1e-12


class PrototypeDecoder(ClassDecoder):
    """`prototypes` and `radii` are in the order of `labels`: the trained classes, then the enrolled ones."""

    def __init__(self, card: Card, enrolled: enrolment.Enrolled | None = None) -> None:
        super().__init__(card)
        if len(card.prototypes) != len(card.labels) or not card.labels:
            raise TsedgeError("the model card is damaged: it needs a prototype for each label")
        enrolled = enrolled or {}
        self.labels += enrolled
        self.expected_faults = {label: one.faults for label, one in enrolled.items()}
        self.embedding_width = len(card.prototypes[0])

        trained = np.array(card.prototypes, np.float32)
        examples = [one.embeddings for one in enrolled.values()]
        added = np.array([_direction(rows.sum(axis=0)) for rows in examples], np.float32)
        self.prototypes = np.concatenate([trained, added.reshape(-1, self.embedding_width)])
        if examples:
            self.graph_inputs = {PROTOTYPES: np.concatenate([trained, _lengthened(added, trained)])}

        self.radii = list(card.rejection_radii) or [math.inf] * len(card.labels)
        usual_radius = sum(self.radii) / len(self.radii)
        self.radii += [_ENROLLED_RADIUS_FACTOR * max(usual_radius, _spread(rows)) for rows in examples]

    def label(self, best: int, embedding: Array | None) -> str | None:
        assert embedding is not None
        offset = embedding - self.prototypes[best]
        if math.sqrt(offset.dot(offset)) > self.radii[best]:
            return None
        return self.labels[best]

    def fits(self, shapes: Mapping[str, Sequence[object]]) -> bool:
        """The number of classes is open, since the prototypes are an input."""
        return PROBABILITIES in shapes and shapes.get(EMBEDDING) == [self.embedding_width]

    def with_enrolment(self, model_path: Path) -> "PrototypeDecoder":
        return PrototypeDecoder(self.card, enrolment.read(model_path, self.card))

    def expects(self, fault: str, decision: Decision) -> bool:
        """An enrolled class may be far louder, say, than anything in training."""
        return decision.label is not None and fault in self.expected_faults.get(decision.label, ())


def _direction(vectors: Array) -> Array:
    unit_vectors: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _TINY)
    return unit_vectors


def _lengthened(added: Array, trained: Array) -> Array:
    nearest_cosine = (added @ trained.T).max(axis=1, keepdims=True).clip(_MIN_COSINE, 1)
    lengthened: Array = added * nearest_cosine**_LENGTHENING_POWER
    return lengthened


def _spread(examples: Array) -> float:
    """How far an example usually lies from the prototype of the others."""
    if len(examples) < 2:
        return 0.0
    prototypes_of_others = _direction(examples.sum(axis=0) - examples)
    return float(np.linalg.norm(examples - prototypes_of_others, axis=1).mean())
