"""The base class of a task's scores."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from tsedge.errors import TsedgeError


@dataclass(frozen=True)
class Scores(ABC):
    """A subclass is a frozen dataclass of JSON values. `evaluate --json` prints its fields, and run.json keeps them."""

    windows: int

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The main figures, by the names of their fields."""

    @property
    @abstractmethod
    def merit(self) -> float:
        """The one figure by which a search ranks models. Higher is better."""

    def check(self) -> None:
        """JSON has no NaN, and no model can be ranked by one."""
        for name, value in self.figures().items():
            if not math.isfinite(value):
                raise TsedgeError(f"the task's score {name} is {value}, and not a finite number")

    def line(self) -> str:
        """The scores in a sentence."""
        figures = ", ".join(f"{name} {value:.3f}" for name, value in self.figures().items())
        return f"{figures} on {self.windows:,} windows"

    def table(self) -> list[list[str]]:
        """What `evaluate` prints below that line: a header and rows, or nothing."""
        return []

    def event_lines(self, tuned_here: bool = False) -> list[str]:
        """The scores of events, if there are any. `tuned_here` says that their settings were chosen on this data."""
        return []
