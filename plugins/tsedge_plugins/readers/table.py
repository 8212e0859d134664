"""Collects the rows of a table, block by block, into recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge.data.recordings import Recording, Request, Runs, Times
from tsedge.errors import TsedgeError
from tsedge.samples import Array
from tsedge.samples.columns import Columns
from tsedge.samples.reading import is_numbered
from tsedge.samples.rows import Rows
from tsedge.samples.time_units import time_scale
from tsedge.samples.timing import newest_first

_TURN = 16  # rows: groups whose stretches are no longer than this take turns


@dataclass(frozen=True)
class Block:
    values: Array
    ticks: Array | None
    labels: Runs | None
    groups: Runs | None

    @staticmethod
    def of(rows: Rows) -> "Block":
        labels, groups = (None if cells is None else Runs.of(cells) for cells in (rows.labels, rows.groups))
        return Block(rows.values, rows.ticks, labels, groups)


class Table:
    def __init__(self, request: Request, names: Sequence[str], columns: Columns) -> None:
        self._request, self._names, self._columns = request, names, columns
        if request.reading.group and columns.group is None and request.expected is None:
            raise TsedgeError(f"{request.path} has no group column {request.reading.group!r}")
        self._values, self._ticks = bytearray(), bytearray()  # these grow in place
        self._size = 0
        self.labels: dict[int, str] = {}
        self._groups: dict[int, str] = {}

    def add(self, block: Block) -> None:
        if not len(block.values):
            return
        self._values += np.ascontiguousarray(block.values).data
        if block.ticks is not None:
            self._ticks += np.ascontiguousarray(block.ticks, np.float64).data
        for runs, changes in ((block.labels, self.labels), (block.groups, self._groups)):
            for start, name in zip(runs.starts, runs.names, strict=True) if runs else ():
                if not changes or name != changes[next(reversed(changes))]:
                    changes[self._size + start] = name
        self._size += len(block.values)

    def recordings(self) -> list[Recording]:
        """One recording, or one for each group's stretch of rows."""
        names, columns, path = self._names, self._columns, self._request.path
        values = np.frombuffer(self._values, np.float32).reshape(self._size, len(columns.channels))
        ticks = np.frombuffer(self._ticks, np.float64)
        labels = Runs(tuple(self.labels), tuple(self.labels.values())) if self.labels else None
        channels = tuple(names[at] for at in columns.channels)
        renamed = self._request.expected is not None  # already in the model's order
        reading, expected, scale = self._request.reading, self._request.expected, columns.time_scale
        if columns.time is not None and not scale and len(ticks):
            rate = reading.rate or (expected.rate if expected else None)
            scale = time_scale(names[columns.time].lower(), ticks[:1000], reading, rate)
        recordings = []
        for group, rows in self._parts():
            rows = np.r_[rows][::-1] if newest_first(ticks[rows] if len(ticks) else ticks) else rows
            recordings.append(
                Recording(
                    f"{path} ({group})" if len(self._groups) > 1 else str(path),
                    values[rows],
                    () if renamed else channels,
                    labels and labels.take(rows),
                    group,
                    None if columns.time is None else Times(ticks[rows], scale, columns.time_format),
                    columns=len(names) if all(map(is_numbered, names)) else None,
                    notes=columns.notes,
                )
            )
        return recordings

    def _parts(self) -> list[tuple[str | None, slice | Array]]:
        edges = [*(self._groups or [0]), self._size]
        if not self._groups or np.median(np.diff(edges)) > _TURN:
            return [(self._groups.get(start), slice(start, stop)) for start, stop in pairwise(edges) if stop > start]
        groups, of_run = np.unique(list(self._groups.values()), return_inverse=True)
        of_row = np.repeat(of_run, np.diff(edges))
        rows = np.split(np.argsort(of_row, kind="stable"), np.bincount(of_row).cumsum()[:-1])
        return list(zip(groups.tolist(), rows, strict=True))
