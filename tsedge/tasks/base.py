"""The base class of tasks. A task is all that differs between classifying windows and, say, predicting a number.

It has three parts. `Task` is here, and imports no torch, since `evaluate` uses it on the base install.
Its `tsedge.Head` ends the graph and has the loss. Its `tsedge.Decoder` turns the graph's outputs into decisions.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.windows import Windows
from tsedge.errors import TsedgeError
from tsedge.plugin.sections import Section, Table
from tsedge.read_options import ReadOptions
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.base import Outputs
from tsedge.storage.card import Card
from tsedge.tasks.results import Fitted, FittedFold, Predictions, Results
from tsedge.tasks.scores import Scores


class Calibration:
    """What a task has chosen on held-out windows. This one has chosen nothing."""

    def apply(self, fitted: Fitted, training: Windows, card: Card) -> Card:
        """Put it into a model's head, or into its card, which is returned. The model was fitted on `training`."""
        return card

    def adjust(self, outputs: dict[str, Array]) -> dict[str, Array]:
        """Outputs from before `apply` as the model gives them after it, so that they are not computed twice."""
        return outputs


class Task(ABC):
    """Set `scores_type`, and implement `describe`, `targets`, `head` and `score`. The rest has defaults."""

    scores_type: ClassVar[type[Scores]]
    needs_labels: ClassVar[bool] = True  # whether recordings are read with their labels
    tunes_on_first_fold: ClassVar[bool] = False  # whether `tune` gets that alone, unless the user gives --folds
    check_outputs: ClassVar[tuple[str, ...]] = ()  # of the head: they serve an export's checks, and are in no file
    quality_name: ClassVar[str] = "score"  # of `quality`, for messages

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    # Data

    def check_training_data(self, dataset: Dataset) -> None:
        """Raise a `TsedgeError` if this task cannot be learnt from the data."""

    def check_scored_data(self, windows: Windows, labels: Sequence[str]) -> None:
        """Raise or warn where a model with these labels cannot be scored on the windows."""

    @abstractmethod
    def targets(self, windows: Windows) -> Array:
        """What the model should give for each window: integers for classes, floats for anything else."""

    def strata(self, corpus: Corpus) -> Corpus:
        """The corpus with the labels by which folds and samples are balanced. Without labels it is one stratum."""
        return corpus

    # The model

    @abstractmethod
    def describe(self, card: Card, dataset: Dataset, options: ReadOptions) -> Card:
        """The card with what the outputs mean: its `labels`, its `value_names`, or both."""

    def model_width(self, card: Card) -> int:
        """How many numbers the model gives for a window. It gets that as `classes`."""
        return len(card.value_names) or len(card.labels)

    @abstractmethod
    def head(self) -> type[Any]:
        """The task's subclass of `tsedge.Head`. Import it here, so that `evaluate` needs no torch."""

    # Choices on held-out data

    def needs_validation(self, model_kind: type[Any], corpus: Corpus) -> bool:
        """Whether `calibrate` or `tune` needs folds, so that they are fitted even where there is test data."""
        return False

    def calibrate(self, folds: Sequence[FittedFold]) -> Calibration:
        """There are no folds where none are needed, or where the data is too small to hold any out."""
        return Calibration()

    def tune(self, card: Card, held_out: Predictions) -> Card:
        """The card with what is best chosen on finished decisions, such as the settings of events."""
        return card

    # Scores and the report

    @abstractmethod
    def score(self, predictions: Predictions, card: Card, with_events: bool) -> Scores:
        """With `with_events`, the decisions are also replayed as streams, in a task that scores events."""

    def stored_line(self, scores: Scores, card: Card) -> str:
        """The line for scores from a run folder, which an earlier release may have counted in another way."""
        return scores.line()

    def report(self, results: Results) -> list[Section]:
        """The task's part of report.html."""
        if results.scores is None:
            return []
        rows = [[name, f"{value:.3f}"] for name, value in results.scores.figures().items()]
        return [Section("Scores", [Table(["figure", "value"], rows)])]

    # The checks of an export

    def differences(self, found: Outputs, wanted: Outputs) -> dict[str, Array]:
        """For each window, how far a graph is from the model, on a scale where 1e-4 is still rounding.

        The keys name the outputs in messages, and the first is the one that an export quotes. The host compares the
        sensor check's output itself, and does not pass it.
        """
        return {name: (np.abs(found[name] - rows) / (1 + np.abs(rows))).max(axis=1) for name, rows in wanted.items()}

    def disagreement(self, found: Outputs, wanted: Outputs) -> str | None:
        """What else is wrong, where the outputs are close but their decisions may not be."""
        return None

    def quality(self, outputs: Outputs, targets: Array) -> float:
        """The score in per cent, of which `--int8` may cost at most `--max-loss`. Higher is better."""
        raise TsedgeError("this model's task has no measure of what --int8 costs; export it without")

    # Enrolment

    def check_enrolment(self, card: Card, label: str) -> None:
        """Raise unless an exported model can be taught `label`."""
        raise TsedgeError("only an embedding model can be taught classes; train with --model edge-embedder or siamese")

    def enroll(self, model_path: Path, card: Card, label: str, examples: Sequence[Decision]) -> Path:
        """Store what the model decided on examples of `label`, for its decoder to read. Returns the file."""
        raise NotImplementedError
