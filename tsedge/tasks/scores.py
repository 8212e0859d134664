"""The base class of a task's scores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scores:
    """A subclass is a frozen dataclass of JSON values. `evaluate --json` prints its fields, and run.json keeps them."""

    windows: int

    def figures(self) -> dict[str, float]:
        """The main figures, by the names of their fields."""
        raise NotImplementedError

    @property
    def merit(self) -> float:
        """The one figure by which a search ranks models. Higher is better."""
        raise NotImplementedError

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
