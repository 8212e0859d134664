"""Sorts the rows of a table by their group: the subject or device that each comes from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tsedge.arrays import Array

LONGEST_TURN = 64  # rows


@dataclass
class GroupRows:
    """Rows of one group that belong to one recording. Its turn i goes from `starts[i]` up to `stops[i]`."""

    group: str
    anew: bool  # whether the group's earlier rows were another recording
    starts: list[int] = field(default_factory=list)
    stops: list[int] = field(default_factory=list)

    @property
    def rows(self) -> slice | Array:
        """An index for the table's arrays."""
        if len(self.starts) == 1:
            return slice(self.starts[0], self.stops[0])
        lengths = np.subtract(self.stops, self.starts)
        foreign_rows_before = self.stops - lengths.cumsum()
        rows: Array = np.arange(lengths.sum()) + np.repeat(foreign_rows_before, lengths)
        return rows


class Turns:
    """A group's rows are one recording, whatever lies between them, and timestamps show where it has gaps.

    Without timestamps, a stretch that is too long to be a turn ends the recording.
    """

    def __init__(self, timed: bool) -> None:
        self._timed = timed
        self._group: str | None = None  # whose turn it is
        self._turn_length = 0  # rows so far
        self._ended: set[str | None] = set()  # groups whose next row starts another recording

    def split(self, starts: Sequence[int], groups: Sequence[str], count: int) -> list[GroupRows]:
        """The parts of the next `count` rows, in which each of `groups` has the rows from its start to the next."""
        parts: list[GroupRows] = []
        open_parts: dict[str, GroupRows] = {}
        stops = [*starts[1:], count]
        for start, stop, group in zip(starts, stops, groups, strict=True):
            if group != self._group:
                self._pass_turn_to(group)
            self._turn_length += stop - start
            if group in self._ended or group not in open_parts:
                open_parts[group] = GroupRows(group, anew=group in self._ended)
                parts.append(open_parts[group])
                self._ended.discard(group)
            open_parts[group].starts.append(start)
            open_parts[group].stops.append(stop)
        return parts

    def _pass_turn_to(self, group: str) -> None:
        if self._turn_length > LONGEST_TURN and not self._timed:
            self._ended.add(self._group)
        self._group = group
        self._turn_length = 0
