"""Takes the bytes of one address or topic to rows, sorted by the group that each belongs to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tsedge import limits
from tsedge.arrays import Array, run_starts
from tsedge.errors import TsedgeError, quoted
from tsedge.live import binary_check, wav_header
from tsedge.live.binary_check import BinaryCheck
from tsedge.live.pcm import PcmFormat
from tsedge.live.pcm_table import PcmTable
from tsedge.read_options import Inputs, ReadOptions
from tsedge.runtime.source import Source
from tsedge.tables.layout import Layout
from tsedge.tables.live_table import PROBE, Break, Item, LiveTable, Skipped
from tsedge.tables.rows import Rows
from tsedge.tables.turns import Turns


@dataclass(frozen=True)
class Batch:
    """Rows of one sensor."""

    values: Array
    ticks: Array | None
    layout: Layout
    rate: float | None = None  # Hz, where a header or the user states it
    group: str | None = None
    anew: bool = False  # whether the group's earlier rows were another recording


@dataclass(frozen=True)
class FeedOptions:
    reading: ReadOptions
    needs_group: bool = False  # whether the user named a group column; a model's training data alone needs none
    pcm: PcmFormat | None = None  # of raw binary samples; None for lines or a WAV file
    expected: Inputs | None = None  # None without a model
    window: int = PROBE  # samples after which the first decision is due


class Feed:
    """Nothing that arrives after the layout is known can end a feed: bad lines are counted and skipped."""

    def __init__(self, name: str, source: Source, options: FeedOptions) -> None:
        self.name = name
        self.wanted = 0  # lines that must come before there can be a decision; the owner keeps it up to date
        self._source = source
        self._options = options
        self._table: LiveTable | PcmTable
        if options.pcm:
            self._table = PcmTable(name, options.reading, options.expected, options.pcm)
        else:
            self._table = LiveTable(name, options.reading, options.expected, options.window)
        self._may_be_wav = not options.pcm and not source.live  # until the first bytes have told
        self._binary_check = BinaryCheck()  # of the bytes before the first layout
        self._required_group_column = options.reading.group if options.needs_group else None
        self._problems = source.problems
        self._waiting = b""  # bytes that are not worth parsing yet
        self._turns: Turns | None = None  # from the first row with a group, up to a restart

    @property
    def is_binary(self) -> bool:
        return isinstance(self._table, PcmTable)

    @property
    def promising(self) -> bool:
        """Whether numbers are coming in that have not been found unusable."""
        return self._table.promising and not self._binary_check.seems_binary

    @property
    def problem(self) -> str:
        """Why there is no row yet."""
        return f"{self.name} {binary_check.ADVICE if self._binary_check.seems_binary else self._table.problem}"

    def push(self, data: bytes, final: bool = False) -> Iterable[Batch | Break]:
        """With `final`, the input ends here. Going through the result raises where the lines cannot feed the model."""
        self._waiting += data
        if self._may_be_wav and not final and wav_header.may_become_start(self._waiting):
            return ()
        if self._table.layout is None and not self.is_binary:
            return self._parse_opening(final)
        if final or self.is_binary or self._may_bring_a_decision():
            return self._parse_waiting(final)
        return ()

    def outage(self) -> Iterator[Batch | Break]:
        """The source was lost: the whole lines that still wait."""
        self.wanted = 0
        yield from self._parse_waiting(final=False)
        yield from self._pass_on(self._table.outage())

    def stop(self) -> Iterator[Batch | Break]:
        """The user has ended the input: all whole samples that still wait, even if they are few for a layout."""
        yield from self._parse_waiting(final=False)
        yield from self._pass_on(self._table.stop())

    def _may_bring_a_decision(self) -> bool:
        """Parsing costs by the call, so lines wait until they can complete a hop. A JSON list may hold a whole hop."""
        waiting = self._waiting
        has_enough_lines = waiting.count(b"\n") >= self.wanted or waiting.count(b"\r") >= self.wanted
        return has_enough_lines or b"[" in waiting or len(waiting) >= limits.LINE

    def _parse_opening(self, final: bool) -> Iterator[Batch | Break]:
        """Before the first layout, what is expected to be lines may prove to be a WAV file, or raw samples."""
        is_wav = self._may_be_wav and wav_header.is_start(self._waiting)
        self._may_be_wav = False
        if is_wav:
            self._source.expect_binary(find_start=lambda _: None)
            self._table = PcmTable(self.name, self._options.reading, self._options.expected, raw=None)
            yield from self._parse_waiting(final)
            return

        self._waiting = self._binary_check.screen(self._waiting)
        if self._binary_check.is_binary and not self._source.live:  # a live source has until its timeout
            raise TsedgeError(self.problem)
        yield from self._parse_waiting(final)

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
        return [Batch(rows.values, rows.ticks, layout, self._stated_rate())]

    def _stated_rate(self) -> float | None:
        pcm_format = self._table.format if isinstance(self._table, PcmTable) else None
        return pcm_format.rate if pcm_format else self._options.reading.rate

    def _batches_by_group(self, rows: Rows, groups: Array, layout: Layout) -> list[Batch]:
        if self._turns is None:
            self._turns = Turns(timed=rows.ticks is not None)
        starts = run_starts(groups)
        rate = self._stated_rate()
        batches = []
        for part in self._turns.split(starts.tolist(), groups[starts].tolist(), len(groups)):
            own = part.rows
            ticks = None if rows.ticks is None else rows.ticks[own]
            batches.append(Batch(rows.values[own], ticks, layout, rate, group=part.group, anew=part.anew))
        return batches
