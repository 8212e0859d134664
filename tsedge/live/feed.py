"""Takes the bytes of one address or topic to rows, sorted by the group that each belongs to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.runtime.problems import ProblemLog
from tsedge.storage.card import Card
from tsedge.tables.layout import Layout
from tsedge.tables.live_table import Break, Item, LiveTable, Skipped
from tsedge.tables.rows import Rows
from tsedge.tables.turns import Turns


@dataclass(frozen=True)
class Batch:
    """Rows of one sensor."""

    values: Array
    ticks: Array | None
    layout: Layout
    group: str | None = None
    anew: bool = False  # whether the group's earlier rows were another recording


class Feed:
    """Nothing that arrives after the layout is known can end a feed: bad lines are counted and skipped.

    `needs_group` says that the user named a group column, which a model's training data alone does not make needed.
    """

    def __init__(self, name: str, card: Card, reading: ReadOptions, needs_group: bool, problems: ProblemLog) -> None:
        self.name = name
        self.wanted = 0  # lines that must come before there can be a decision
        self._table = LiveTable(name, reading, card.inputs, card.window)
        self._needed_group = reading.group if needs_group else None
        self._problems = problems
        self._waiting = b""
        self._turns: Turns | None = None

    @property
    def promising(self) -> bool:
        """Whether numbers are coming in that have not been found unusable."""
        return not self._table.refused and bool(self._table.promising)

    @property
    def problem(self) -> str:
        """Why there is no row yet."""
        return f"{self.name} {self._table.problem}"

    def push(self, data: bytes, final: bool = False) -> Iterator[Batch | Break]:
        """With `final`, the input ends here. Raises where the lines cannot feed the model."""
        # Parsing costs by the call, so lines wait until they can complete a hop. A JSON list may hold several.
        self._waiting = data = self._waiting + data
        lines = max(data.count(b"\n"), data.count(b"\r"))
        if lines >= self.wanted or len(data) >= limits.LINE or b"[" in data or final:
            self._waiting = b""
            yield from self._sort(self._table.push(data, final))

    def outage(self) -> Iterator[Batch | Break]:
        """The source was lost: the whole lines that still wait."""
        self.wanted = 0
        yield from self.push(b"")
        yield from self._sort(self._table.outage())

    def _sort(self, items: Iterable[Item]) -> Iterator[Batch | Break]:
        for item in items:
            if isinstance(item, Rows):
                yield from self._by_group(item)
            elif isinstance(item, Skipped):
                self._problems.add(item.kind, item.detail, item.count)
            else:
                self._turns = None if item is Break.RESTART else self._turns
                yield item

    def _by_group(self, rows: Rows) -> Iterator[Batch]:
        layout = self._table.layout
        assert layout is not None
        if rows.groups is None:
            if self._needed_group:
                raise TsedgeError(f"{self.name} has no group column {quoted(self._needed_group)}")
            yield Batch(rows.values, rows.ticks, layout)
            return
        self._turns = self._turns or Turns(timed=rows.ticks is not None)
        starts = np.flatnonzero(np.r_[True, rows.groups[1:] != rows.groups[:-1]])
        groups = [str(group).strip() for group in rows.groups[starts]]
        for part in self._turns.split(starts.tolist(), groups, len(rows.values)):
            chosen = part.rows
            ticks = None if rows.ticks is None else rows.ticks[chosen]
            yield Batch(rows.values[chosen], ticks, layout, part.group, part.anew)
