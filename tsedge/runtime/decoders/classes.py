"""The decoder of classification: the most probable class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.base import Decoder, OutputReader, Outputs
from tsedge.storage.tensor_names import EMBEDDING, FAULTS, PROBABILITIES

_BLANKS_AT_A_TIME = 32


class ClassDecoder(Decoder):
    output = PROBABILITIES

    def label(self, best: int, embedding: Array | None) -> str | None:
        """The label of a window whose most probable class is `best`."""
        return self.labels[best]

    def answer(self, outputs: Outputs) -> list[Decision]:
        probabilities = outputs[PROBABILITIES]
        embeddings = outputs.get(EMBEDDING, [None] * len(probabilities))
        best_classes = probabilities.argmax(axis=1).tolist()
        return [
            Decision(0, self.label(best, embedding), row, embedding)
            for best, row, embedding in zip(best_classes, probabilities, embeddings, strict=True)
        ]

    def fits(self, shapes: Mapping[str, Sequence[object]]) -> bool:
        return shapes.get(PROBABILITIES) == [len(self.card.labels)]

    def reader(self, outputs: Outputs) -> OutputReader:
        """As `decide` for one window, but through memoryviews and lists.

        A step leaves the processor's caches cold, and then each call into numpy costs microseconds.
        """
        probabilities: Any = outputs[PROBABILITIES][0].data
        fault_scores: Any = outputs[FAULTS][0].data if FAULTS in outputs else memoryview(b"")
        embedding = outputs[EMBEDDING][0] if EMBEDDING in outputs else None
        blanks: list[tuple[Decision, Any]] = []

        def read() -> Decision | None:
            shares = probabilities.tolist()
            highest = max(shares)
            if highest != highest:  # NaN; a softmax is NaN throughout or not at all
                return None
            if not blanks:
                blanks.extend(_blank_decisions(len(shares)))
            decision, its_probabilities = blanks.pop()
            its_probabilities[:] = probabilities
            if embedding is not None:
                decision.embedding = embedding.copy()
            decision.label = self.label(shares.index(highest), decision.embedding)
            scores = fault_scores.tolist()
            if scores and max(scores) > 0:
                self._mark_fault(decision, scores)
            return decision

        return read


def _blank_decisions(classes: int) -> list[tuple[Decision, Any]]:
    """Each with a view of its probabilities. Many are made at a time, since only the first finds the caches cold."""
    rows = np.empty((_BLANKS_AT_A_TIME, classes), np.float32)
    return [(Decision(0, None, row), row.data) for row in rows]
