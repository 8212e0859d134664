"""Sorts the rows of a table by their group: the subject or device that each comes from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tsedge.arrays import Array

LONGEST_TURN = 64  # rows


@dataclass
class Part:
    """Rows of one group that belong to one recording."""

    group: str
    anew: bool  # whether the group's earlier rows were another recording
    starts: list[int] = field(default_factory=list)
    stops: list[int] = field(default_factory=list)

    @property
    def rows(self) -> slice | Array:
        if len(self.starts) == 1:
            return slice(self.starts[0], self.stops[0])
        lengths = np.subtract(self.stops, self.starts)
        rows: Array = np.repeat(self.stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        return rows


class Turns:
    """A group's rows are one recording, whatever lies between them, and timestamps show where it has gaps.

    Without timestamps, a stretch that is too long to be a turn ends the recording.
    """

    def __init__(self, timed: bool) -> None:
        self._timed = timed
        self._group: str | None = None  # whose turn it is
        self._length = 0  # of that turn so far
        self._ended: set[str | None] = set()

    def split(self, starts: Sequence[int], groups: Sequence[str], count: int) -> list[Part]:
        """The parts of the next `count` rows, in which each of `groups` has the rows from its start to the next."""
        parts: list[Part] = []
        latest: dict[str, Part] = {}
        for start, stop, group in zip(starts, [*starts[1:], count], groups, strict=True):
            if group != self._group:
                if self._length > LONGEST_TURN and not self._timed:
                    self._ended.add(self._group)
                self._group, self._length = group, 0
            self._length += stop - start
            if group in self._ended or group not in latest:
                latest[group] = Part(group, anew=group in self._ended)
                parts.append(latest[group])
                self._ended.discard(group)
            latest[group].starts.append(start)
            latest[group].stops.append(stop)
        return parts
