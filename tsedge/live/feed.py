"""Takes the bytes of one address or topic to rows, sorted by the group that each belongs to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tsedge import limits
from tsedge.arrays import Array, run_starts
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
        self.wanted = 0  # lines that must come before there can be a decision; the owner keeps it up to date
        self._table = LiveTable(name, reading, card.inputs, card.window)
        self._required_group_column = reading.group if needs_group else None
        self._problems = problems
        self._waiting = b""  # bytes that are not worth parsing yet
        self._turns: Turns | None = None  # from the first row with a group, up to a restart

    @property
    def promising(self) -> bool:
        """Whether numbers are coming in that have not been found unusable."""
        return self._table.promising

    @property
    def problem(self) -> str:
        """Why there is no row yet."""
        return f"{self.name} {self._table.problem}"

    def push(self, data: bytes, final: bool = False) -> Iterable[Batch | Break]:
        """With `final`, the input ends here. Going through the result raises where the lines cannot feed the model."""
        self._waiting += data
        if final or self._may_bring_a_decision():
            return self._parse_waiting(final)
        return ()

    def outage(self) -> Iterator[Batch | Break]:
        """The source was lost: the whole lines that still wait."""
        self.wanted = 0
        yield from self._parse_waiting(final=False)
        yield from self._pass_on(self._table.outage())

    def _may_bring_a_decision(self) -> bool:
        """Parsing costs by the call, so lines wait until they can complete a hop. A JSON list may hold a whole hop."""
        waiting = self._waiting
        has_enough_lines = waiting.count(b"\n") >= self.wanted or waiting.count(b"\r") >= self.wanted
        return has_enough_lines or b"[" in waiting or len(waiting) >= limits.LINE

    def _parse_waiting(self, final: bool) -> Iterator[Batch | Break]:
        data = self._waiting
        self._waiting = b""
        return self._pass_on(self._table.push(data, final))

    def _pass_on(self, items: Iterable[Item]) -> Iterator[Batch | Break]:
        """Rows go on as batches, and breaks as they are. Skipped lines go to the log."""
        for item in items:
            if isinstance(item, Rows):
                yield from self._batches(item)
            elif isinstance(item, Skipped):
                self._problems.add(item.kind, item.detail, item.count)
            else:
                if item is Break.RESTART:
                    self._turns = None
                yield item

    def _batches(self, rows: Rows) -> list[Batch]:
        layout = self._table.layout
        assert layout is not None
        if rows.groups is not None:
            return self._batches_by_group(rows, rows.groups, layout)
        if self._required_group_column:
            raise TsedgeError(f"{self.name} has no group column {quoted(self._required_group_column)}")
        return [Batch(rows.values, rows.ticks, layout)]

    def _batches_by_group(self, rows: Rows, groups: Array, layout: Layout) -> list[Batch]:
        if self._turns is None:
            self._turns = Turns(timed=rows.ticks is not None)
        starts = run_starts(groups)
        batches = []
        for part in self._turns.split(starts.tolist(), groups[starts].tolist(), len(groups)):
            own = part.rows
            ticks = None if rows.ticks is None else rows.ticks[own]
            batches.append(Batch(rows.values[own], ticks, layout, group=part.group, anew=part.anew))
        return batches
