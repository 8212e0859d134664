"""What the host hands to a task: fitted models, their decisions, and a finished run's results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.runtime.decision import Decision
from tsedge.storage.card import Card
from tsedge.tasks.scores import Scores


class Fitted(Protocol):
    """A fitted model, from raw windows to the graph's outputs."""

    model: Any  # a `tsedge.Model`
    head: Any  # the task's `tsedge.Head`

    def outputs(self, windows: Windows | Array) -> dict[str, Array]: ...


@dataclass(frozen=True)
class FittedFold:
    """A fit on a part of the data, and what it gives for the rest."""

    fitted: Fitted
    training: Windows
    held_out: Windows
    outputs: dict[str, Array]  # for the held-out windows, before calibration


@dataclass(frozen=True)
class Predictions:
    windows: Windows
    decisions: Sequence[Decision]  # one for each window
    step: int  # samples between neighbouring windows of a stretch


@dataclass(frozen=True)
class Results:
    """What a run's report shows."""

    card: Card
    scores: Scores | None  # None where the data was too small to hold any out
    predictions: Predictions | None  # from which the scores come
    of_test_data: bool  # whether the scores are for test data, and not for validation
    training: Windows
    outputs: Callable[[Windows], dict[str, Array]]  # of the finished model
