"""Names a model's outputs: its own classes, then the enrolled ones, or none for input far from them all."""

import math
from collections.abc import Mapping

import numpy as np

from tsedge.runtime.card import Card
from tsedge.samples import Array

# A few examples show neither a class's centre nor its spread well, so an enrolled class reaches further.
_ALLOWANCE = 1.5


class Classes:
    """`enrolled` holds the embeddings of each added class's examples."""

    def __init__(self, card: Card, enrolled: Mapping[str, Array] | None = None) -> None:
        enrolled = enrolled or {}
        self.labels = [*card.labels, *enrolled]
        added = [_direction(rows.sum(axis=0)) for rows in enrolled.values()]
        self.prototypes = np.array([*card.prototypes, *added], np.float32)
        self._reaches = list(card.reaches) or [math.inf] * len(card.labels)
        usual = sum(self._reaches) / len(card.labels)
        self._reaches += [_ALLOWANCE * max(usual, _spread(rows)) for rows in enrolled.values()]
        self._trained = len(card.labels)

    def for_graph(self) -> Array:
        """The prototypes to score with. Training has drawn its classes tightly together and a new one is looser,
        so that one is lengthened, which moves the border from halfway to about five eighths of the way."""
        own, added = self.prototypes[: self._trained], self.prototypes[self._trained :]
        nearness = (added @ own.T).max(axis=1, keepdims=True).clip(0.6, 1)
        return np.concatenate([own, added * nearness**-0.25])

    def name(self, best: int, embedding: Array | None) -> str | None:
        if embedding is not None and len(self.prototypes):
            offset = embedding - self.prototypes[best]
            if math.sqrt(offset.dot(offset)) > self._reaches[best]:
                return None
        return self.labels[best]

    def name_all(self, outputs: Mapping[str, Array]) -> list[str | None]:
        best = outputs["probabilities"].argmax(axis=1).tolist()
        return list(map(self.name, best, outputs.get("embedding", [None] * len(best))))


def _direction(vectors: Array) -> Array:
    result: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return result


def _spread(rows: Array) -> float:
    """How far an example usually lies from the prototype of the others."""
    return float(np.linalg.norm(rows - _direction(rows.sum(axis=0) - rows), axis=1).mean()) if len(rows) > 1 else 0.0
