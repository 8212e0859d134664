"""The base class of decoders. Streams, validation, `evaluate` and event tuning all decide through one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, unknown
from tsedge.runtime.decision import Decision
from tsedge.signal.faults import describe
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import FAULTS

Outputs = Mapping[str, Array]  # a graph's outputs by name, each with a row for each window
OutputReader = Callable[[], Decision | None]

OVERFLOW = "the model overflows on this data; are its units those of the training data?"


class Decoder(ABC):
    """Set `output`, and implement `answer`. Failed sensors and overflows are dealt with here, for every task."""

    output: ClassVar[str]  # the name of the graph's main output

    def __init__(self, card: Card) -> None:
        self.card = card
        self.labels = list(card.labels)  # that a decision may have
        self.graph_inputs: dict[str, Array] = {}  # to give the graph in place of its defaults
        self.embedding_width = 0

    @abstractmethod
    def answer(self, outputs: Outputs) -> list[Decision]:
        """A decision for each window. It may keep rows of `outputs`."""

    def fits(self, shapes: Mapping[str, Sequence[object]]) -> bool:
        """Whether a graph whose outputs have these shapes, without the batch axis, is one for this card."""
        return self.output in shapes

    def with_enrolment(self, model_path: Path) -> "Decoder":
        """This decoder with what was enrolled for the exported model, in a task that has enrolment."""
        return self

    def expects(self, fault: str, decision: Decision) -> bool:
        """Whether what looks like a failed sensor is part of this answer."""
        return False

    def decide(self, outputs: Outputs) -> list[Decision]:
        """The answers, with each fault of a sensor in place of a label."""
        if self.output not in outputs:
            raise unknown(f"output for {type(self).__name__}", self.output, outputs)
        if not np.isfinite(outputs[self.output]).all():
            raise TsedgeError(OVERFLOW)
        decisions = self.answer(outputs)
        strange_labels = {decision.label for decision in decisions} - {None, *self.labels}
        if strange_labels:
            raise unknown(f"label from {type(self).__name__}", str(strange_labels.pop()), self.labels)
        if FAULTS in outputs:
            for row in np.flatnonzero((outputs[FAULTS] > 0).any(axis=1)):
                self._mark_fault(decisions[row], outputs[FAULTS][row].tolist())
        return decisions

    def reader(self, outputs: Outputs) -> OutputReader:
        """For one stream, whose every step overwrites these outputs of one window.

        Returns a function that gives the decision for what they hold, or None if the model has overflowed.
        """

        def read() -> Decision | None:
            if not np.isfinite(outputs[self.output]).all():
                return None
            return self.decide({name: rows.copy() for name, rows in outputs.items()})[0]

        return read

    def _mark_fault(self, decision: Decision, fault_scores: Sequence[float]) -> None:
        fault = describe(self.card.faults, fault_scores, self.card.channels)
        if fault is not None and not self.expects(fault, decision):
            decision.label = None
            decision.fault = fault
