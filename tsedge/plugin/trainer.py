"""What the `fit` of a model or a representation is given. `tsedge.fitting` implements it.

Windows are named by their positions: a tensor of numbers from 0 to `len(data)`, on `data.device`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.plugin.settings import Recipe

BatchLoss = Callable[[Tensor], Tensor]  # from the positions of a batch's windows to one number


@dataclass(frozen=True)
class Overlapping:
    """Windows that are cut from one long series, so that work on the steps that they share can be done once."""

    windows: Tensor  # (batch, channels, time)
    starts: Tensor  # (batch,): the step of the series at which each begins


class Examples(Protocol):
    """The training windows. They are raw in a representation's `fit`, and represented in a model's."""

    device: torch.device
    targets: Tensor  # what the task wants for each window; for classification, its class
    strata: Tensor  # the stratum of each window: its class, or what the task balances in place of classes
    classes: int  # the number of strata

    @property
    def blocks(self) -> Array:
        """For each window, the group, recording or stretch of time that must be held out as a whole."""

    def __len__(self) -> int: ...

    def __getitem__(self, positions: Tensor) -> Tensor:
        """These windows, represented."""

    def overlapping(self, positions: Tensor) -> Tensor | Overlapping:
        """These windows, represented, with their starts if the representation keeps shared steps the same."""

    def warped(self, positions: Tensor, amount: float) -> Tensor:
        """These windows, represented after each end is moved at random by up to `amount` of their length."""

    def raw(self, positions: Tensor, warp: float = 0.0) -> Tensor:
        """These windows in sensor units, with each end moved at random by up to `warp` of their length."""

    def represent(self, raw: Tensor) -> Tensor:
        """Any raw windows through the representation."""

    def batches(self, size: int | None = None) -> Iterator[Tensor]:
        """The positions of all windows, in order."""

    def sample(self, most: int) -> Tensor:
        """The positions of up to `most` windows, spread evenly over each stratum, rare ones in full."""

    def class_weights(self) -> Tensor:
        """A weight for each stratum: halfway between equal windows and equal strata, on a log scale."""


class Checkpoint(Protocol):
    """The last saved state of one stage of a fit, from which an interrupted training goes on."""

    def load(self) -> dict[str, Tensor]:
        """Empty if there is none."""

    def save(self, state: Callable[[], dict[str, Tensor]], final: bool) -> None:
        """Call this after each unit of work. It asks for the state only every few seconds."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    steps: int  # in an epoch


class Trainer(Protocol):
    """The data, and the descent loop that all models share."""

    curves: dict[str, list[float]]  # each stage's mean loss per epoch, for the report

    @property
    def data(self) -> Examples: ...

    def minimise(self, model: nn.Module, effort: float = 1.0) -> None:
        """Descend on the task's loss. `effort` scales the default number of epochs."""

    def classify(self, model: nn.Module, effort: float = 1.0) -> None:
        """As `minimise`, for a model that needs classes. It is an error in a task that has none."""

    def descend(
        self, module: nn.Module, loss: BatchLoss, recipe: Recipe, stage: str, effort: float = 1.0, mixed: bool = False
    ) -> None:
        """Descend on any loss, which `stage` names. With `mixed`, a GPU may compute it in bfloat16."""

    def schedule(self, recipe: Recipe, effort: float = 1.0) -> Schedule:
        """The recipe's epochs and batch size, with defaults that follow from the size of the data."""

    def shuffled(self, schedule: Schedule) -> Tensor:
        """The positions (steps, batch size) of one epoch, for a loop of one's own."""

    def checkpoint(self, stage: str) -> Checkpoint:
        """Where a loop of one's own keeps its state."""

    def progress(self, what: str, total: int, done: int = 0) -> AbstractContextManager[Callable[[], None]]:
        """Shows a bar. Yields a function to call after each of `total` units of work."""
