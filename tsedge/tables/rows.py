"""Samples as the parsers return them."""

from dataclasses import dataclass

from tsedge.arrays import Array


@dataclass(frozen=True)
class BadEntry:
    """A line or a message that is no sample."""

    position: int  # among the entries that were parsed
    samples_before: int
    reason: str


@dataclass(frozen=True)
class Rows:
    values: Array  # (samples, channels) float32, NaN where missing
    ticks: Array | None = None  # float64: the time column in its own unit, and dates as seconds
    labels: Array | None = None  # a string for each sample
    groups: Array | None = None  # a string for each sample
    bad_entries: tuple[BadEntry, ...] = ()

    def take(self, samples: slice | Array) -> "Rows":
        """These samples, without the bad entries."""
        return Rows(
            values=self.values[samples],
            ticks=None if self.ticks is None else self.ticks[samples],
            labels=None if self.labels is None else self.labels[samples],
            groups=None if self.groups is None else self.groups[samples],
        )
