"""Collects the rows of a table, block by block, into recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, Request, Runs, Times
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import is_numbered
from tsedge.signal.timing import newest_first
from tsedge.tables.columns import Columns
from tsedge.tables.rows import Rows
from tsedge.tables.turns import Turns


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
            raise TsedgeError(f"{request.path} has no group column {quoted(request.reading.group)}")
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
        """One recording, or those of each group."""
        table = self._as_one()
        if not self._groups:
            return [_oldest_first(table)] if self._size else []
        parts = Turns(timed=table.times is not None).split(list(self._groups), list(self._groups.values()), self._size)
        recordings = []
        for part in parts:
            name = f"{table.name} ({part.group})" if len(parts) > 1 else table.name
            recordings.append(_oldest_first(replace(table.take(part.rows), name=name, group=part.group)))
        return recordings

    def _as_one(self) -> Recording:
        names, columns = self._names, self._columns
        times = None
        if columns.time is not None:
            ticks = np.frombuffer(self._ticks, np.float64)
            times = Times(ticks, columns.time_scale, columns.time_format, names[columns.time])
        in_models_order = self._request.expected is not None
        return Recording(
            name=str(self._request.path),
            values=np.frombuffer(self._values, np.float32).reshape(self._size, len(columns.channels)),
            channels=() if in_models_order else tuple(names[at] for at in columns.channels),
            labels=Runs(tuple(self.labels), tuple(self.labels.values())) if self.labels else None,
            times=times,
            columns=len(names) if all(map(is_numbered, names)) else None,
            notes=columns.notes,
        )


def _oldest_first(recording: Recording) -> Recording:
    if recording.times and newest_first(recording.times.ticks):
        return recording.take(np.arange(len(recording.values))[::-1])
    return recording
