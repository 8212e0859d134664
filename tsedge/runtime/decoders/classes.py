"""The decoder of classification: the most probable class."""

from collections.abc import Mapping, Sequence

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
        """As `decide` for one window, in few and cheap calls, since a step may take no more than a microsecond.

        `argmax` costs a tenth of `max`, and a memoryview gives a number faster than an array does.
        """
        probabilities = outputs[PROBABILITIES][0]
        fault_scores = outputs[FAULTS][0] if FAULTS in outputs else np.empty(0, np.float32)
        embedding = outputs[EMBEDDING][0] if EMBEDDING in outputs else None
        probabilities_view = probabilities.data
        fault_scores_view = fault_scores.data

        def read() -> Decision | None:
            best = int(probabilities.argmax())
            if not probabilities_view[best] >= 0:  # NaN, which `argmax` takes for the highest
                return None
            its_embedding = None if embedding is None else embedding.copy()
            decision = Decision(0, self.label(best, its_embedding), probabilities.copy(), its_embedding)
            if fault_scores_view and not fault_scores_view[int(fault_scores.argmax())] <= 0:
                self._mark_fault(decision, fault_scores.tolist())
            return decision

        return read
