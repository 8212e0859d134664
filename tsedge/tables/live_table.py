"""A table that arrives in pieces, with noise before it and restarts within it.

It is in one of three states:

    LayoutSearch  collects entries until they show a layout, and then becomes
    _Parsing      turns entries into rows, until a new header or a long run of bad entries starts another search
    MixedSources  has found the rows of several devices in turn, and takes no more

Every change of state falls at a certain entry, so that nothing depends on the pieces in which the bytes come.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.clock import GAP
from tsedge.tables import cells, messages
from tsedge.tables.columns import fitting_glob
from tsedge.tables.detection import has_values
from tsedge.tables.dialect import is_blank
from tsedge.tables.later_rows import SourceWatch
from tsedge.tables.layout import Layout
from tsedge.tables.layout_search import LayoutSearch, Unusable
from tsedge.tables.lines import LineSplitter
from tsedge.tables.messages import Entry, Message, count_lines
from tsedge.tables.mixed_sources import MixedSources
from tsedge.tables.parser import RowParser
from tsedge.tables.rows import Rows

PROBE = 32  # samples that a layout is worked out from
_MAX_BAD_RUN = 256  # bad entries in a row, after which the layout is worked out anew
# Without a model's channels to go by, a device's log can pass for a table, so a young layout is given up sooner.
_MAX_BAD_RUN_OF_YOUNG_LAYOUT = 8
_YOUNG_LAYOUT_SAMPLES = 256

# The kinds of `Skipped`, as the summary at the end of a stream counts them.
BAD_LINES = "bad lines"
_CUT_LINES = "last lines cut short"
_LINES_ABOVE = "lines above the table"
_RESTARTS = "restarts"


@dataclass(frozen=True)
class Skipped:
    """Lines that gave no samples."""

    kind: str
    detail: str
    count: int = 1


class Break(Enum):
    GAP = auto()  # samples were lost, and no timestamps tell
    RESTART = auto()  # what follows has its own layout and clock


Item = Rows | Skipped | Break
_Step = Generator[Item, None, Sequence[Entry]]  # yields what it finds, and returns the entries that it has not taken


@dataclass
class _Parsing:
    parser: RowParser
    watch: SourceWatch | None  # None if no column may tell devices apart
    bad_run: int = 0  # bad entries since the last sample
    samples: int = 0

    def count_bad_entry(self) -> int:
        """Returns how many there are in a row."""
        self.bad_run += 1
        return self.bad_run

    def accept(self, rows: Rows) -> Rows:
        self.bad_run = 0
        self.samples += len(rows.values)
        return rows


class LiveTable:
    """Raises while no layout has fitted `expected`. From then on, it raises only `MixedSources`."""

    def __init__(self, name: str, options: ReadOptions, expected: Inputs | None, window: int) -> None:
        self._name = name
        self._options = options
        self._expected = expected
        self._samples_per_attempt = min(PROBE, window)
        self._splitter = LineSplitter()
        self._search = self._new_search()  # the latest one
        self._state: LayoutSearch | _Parsing | MixedSources = self._search
        self._lines_done = 0  # parsed, passed over or dropped
        self._was_refused = False
        self.layout: Layout | None = None  # the last one that worked

    @property
    def promising(self) -> bool:
        """Whether numbers wait for a layout, and none have been found unusable."""
        return not self._was_refused and self._search.new_samples > 0

    @property
    def problem(self) -> str:
        """Why there is no layout yet."""
        return self._search.problem

    def push(self, data: bytes, final: bool = False) -> Iterator[Item]:
        """With `final`, the input ends here."""
        entries = messages.decode(self._splitter.push(data, final))
        lacks_line_end = final and not data.endswith((b"\n", b"\r"))
        return self._read(entries, at_end=final, may_be_cut=bool(entries) and lacks_line_end)

    def outage(self) -> Iterator[Item]:
        """The source was lost. A line that it left unfinished is no sample, and no row joins those that follow."""
        self._splitter = LineSplitter()
        if self.layout is not None:
            yield from self._read([], at_end=True, may_be_cut=False)
            return
        lost = sum(map(has_values, self._search.head))
        if lost:
            self._lines_done += self._search.drop_rows()
            yield Skipped(BAD_LINES, f"{self._name} broke off before its layout was clear", lost)

    def stop(self) -> Iterator[Item]:
        """The input is ended from outside. Its unfinished line is no sample, and the whole ones must show a layout."""
        self._splitter = LineSplitter()
        return self._read([], at_end=True, may_be_cut=False)

    def _new_search(self) -> LayoutSearch:
        return LayoutSearch(self._options, self._expected, self._samples_per_attempt)

    def _read(self, entries: Sequence[Entry], at_end: bool, may_be_cut: bool) -> Iterator[Item]:
        """`may_be_cut` says that the last entry is from a line without its end."""
        if isinstance(self._state, MixedSources):
            raise self._state
        try:
            if at_end and not entries and isinstance(self._state, LayoutSearch) and self._state.head:
                entries = yield from self._search_step([], at_end)
            while entries:
                if isinstance(self._state, _Parsing):
                    entries = yield from self._parse_step(self._state, entries, may_be_cut)
                else:
                    entries = yield from self._search_step(entries, at_end)
            if at_end and isinstance(self._state, _Parsing) and self._state.watch:
                self._state.watch.look()
        except MixedSources as error:
            self._state = MixedSources(f"{self._name} {error}", error.column)
            self._was_refused = True
            raise self._state from None

    def _search_step(self, entries: Sequence[Entry], at_end: bool) -> _Step:
        """Collect entries up to the next attempt at the layout, and make it."""
        search = self._search
        rest = search.collect(entries)
        try:
            layout = search.attempt(at_end=at_end and not rest)
        except Unusable as error:
            self._was_refused = True
            dropped = search.drop_rows()
            self._lines_done += dropped
            if self.layout is None:
                raise TsedgeError(f"{self._name} {error}") from None
            yield Skipped(BAD_LINES, f"{self._name} {error}", dropped)
            return rest
        if layout is None:
            return rest
        above = search.head[: layout.skip]
        samples = search.head[layout.skip :]
        yield self._start_parsing(layout, above)
        return [*samples, *rest]

    def _start_parsing(self, layout: Layout, above: Sequence[Entry]) -> Skipped:
        if self.layout and not layout.has_names and len(layout.names) == len(self.layout.names):
            layout = replace(self.layout, skip=layout.skip)  # the header came once, and still holds
        self.layout = layout
        self._state = _Parsing(RowParser(layout), watch=SourceWatch(layout) if layout.columns.sources else None)
        self._lines_done += count_lines(above)

        passed_over = sum(not (isinstance(entry, str) and is_blank(entry)) for entry in above)
        if passed_over and layout.has_names and not layout.keys:
            passed_over -= 1  # the header
        return Skipped(_LINES_ABOVE, f"{self._name}: the samples start at line {self._lines_done + 1}", passed_over)

    def _parse_step(self, state: _Parsing, entries: Sequence[Entry], may_be_cut: bool) -> _Step:
        """Parse entries up to the next look for a second device, or up to one at which the table starts anew."""
        batch = entries[: state.watch.until_next_look] if state.watch else entries
        rows = state.parser.parse(batch)
        samples_done = 0
        entries_done = 0
        for bad in rows.bad_entries:
            if bad.samples_before > samples_done:
                yield state.accept(rows.take(slice(samples_done, bad.samples_before)))
            self._lines_done += count_lines(batch[entries_done : bad.position])
            samples_done = bad.samples_before
            entries_done = bad.position

            if self._starts_anew(state, batch[bad.position]):
                yield from self._restart()
                return entries[bad.position :]
            is_cut = may_be_cut and bad.position == len(entries) - 1
            yield Skipped(_CUT_LINES if is_cut else BAD_LINES, f"{self._next_line()}: {bad.reason}")
            if state.count_bad_entry() == GAP and rows.ticks is None:
                yield Break.GAP

        self._lines_done += count_lines(batch[entries_done:])
        if len(rows.values) > samples_done:
            yield state.accept(rows.take(slice(samples_done, None)) if rows.bad_entries else rows)
        if state.watch:
            state.watch.add(batch)
        return entries[len(batch) :]

    def _restart(self) -> Iterator[Item]:
        self._search = self._new_search()
        self._state = self._search
        yield Skipped(_RESTARTS, f"{self._next_line()}: the table starts anew")
        yield Break.RESTART

    def _next_line(self) -> str:
        """The first line that is not done, for a message."""
        return f"{self._name}, line {self._lines_done + 1}"

    def _starts_anew(self, state: _Parsing, bad_entry: Entry) -> bool:
        """Whether a bad entry shows that the layout does not hold any more."""
        is_young = self._expected is None and state.samples < _YOUNG_LAYOUT_SAMPLES
        if state.bad_run > (_MAX_BAD_RUN_OF_YOUNG_LAYOUT if is_young else _MAX_BAD_RUN):
            return True
        if not state.samples:
            return False
        layout = state.parser.layout
        if isinstance(bad_entry, Message) and isinstance(bad_entry.values, dict):
            # One message with the model's channels among rows may give their offsets. A second one is a sample.
            could_be_a_sample = isinstance(self._search.screen(bad_entry), Message)
            return could_be_a_sample and not layout.keys and state.bad_run > 0
        return self._is_new_header(bad_entry, layout)

    def _is_new_header(self, entry: Entry, layout: Layout) -> bool:
        """Whether an entry names the model's channels, in other columns than the layout has them."""
        own_channels = [layout.names[position] for position in layout.columns.channels]
        wanted = self._options.channels or (self._expected.channels if self._expected else own_channels)
        names = messages.unnamed_cells(entry, layout.delimiter)
        keys = set(map(cells.loose_key, names))
        has_all = all(cells.loose_key(one) in keys or fitting_glob(names, one, self._options) for one in wanted)
        return has_all and not has_values(entry)
