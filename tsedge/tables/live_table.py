"""A table that arrives in pieces, with noise before it and restarts within it."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from tsedge import limits
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.timing import HOLE
from tsedge.tables import cells
from tsedge.tables.layout import HEAD, Layout, NoTable, check_later_lines, detect, has_values, is_blank
from tsedge.tables.lines import LineSplitter
from tsedge.tables.messages import UNFIT, Messages
from tsedge.tables.mixed_sources import MixedSources
from tsedge.tables.rows import RowParser, Rows

BAD_LINES = "bad lines"
PROBE = 32  # samples that a layout is worked out from
_PATIENCE = 256  # bad lines in a row after which the layout is worked out anew
_FIRST_LOOK = 64  # lines after which a second device is looked for again
_TITLES = 64  # lines without numbers that outlast the rows below them


@dataclass(frozen=True)
class Skipped:
    kind: str
    detail: str
    count: int = 1


class Break(Enum):
    GAP = auto()  # samples were lost, and no timestamps tell
    RESTART = auto()  # what follows has its own layout and clock


Item = Rows | Skipped | Break


class LiveTable:
    """Raises while no layout has fitted `expected`. From then on, it raises only `MixedSources`."""

    def __init__(self, name: str, reading: ReadOptions, expected: Inputs, window: int) -> None:
        self._name, self._reading, self._expected, self._probe = name, reading, expected, min(PROBE, window)
        self._splitter, self._messages = LineSplitter(), Messages(reading, expected, _PATIENCE)
        self.layout: Layout | None = None  # the last one that worked
        self._parser: RowParser | None = None
        self._head: list[str] = []  # lines that wait for a layout
        self.promising = 0  # how many of them came since the last try, and hold numbers
        self._complaint = ""  # of the last try
        self._bad_run = self._line = 0
        self._settled = False  # whether the layout has given a sample
        self._recent: list[str] = []  # the lines in which to look for a second device
        self._next_look = _FIRST_LOOK  # when there are this many of them
        self._mixed: MixedSources | None = None
        self.refused = False  # whether lines were found unusable
        self.problem = "is empty"  # why there is no layout yet

    def push(self, data: bytes, final: bool = False) -> Iterator[Item]:
        """With `final`, the input ends here."""
        lines = self._messages.rewrite(self._splitter.push(data, final))
        return self._read(lines, final, cut=final and bool(lines) and not data.endswith((b"\n", b"\r")))

    def outage(self) -> Iterator[Item]:
        """The source was lost. A line that it left unfinished is no sample, and no row joins those that follow."""
        self._splitter = LineSplitter()
        if self.layout:
            yield from self._read([], final=True)
        elif lost := sum(map(has_values, self._head)):
            self._drop_rows()
            yield Skipped(BAD_LINES, f"{self._name} broke off before its layout was clear", lost)

    def _read(self, lines: list[str], final: bool, cut: bool = False) -> Iterator[Item]:
        """Every step falls at a certain line, so that nothing depends on the pieces in which the lines come."""
        if self._mixed:
            raise self._mixed
        while lines or (final and self._head):
            if self._parser is None:
                lines = self._fill_head(lines)
                yield from self._find_layout(final and not lines)
                if self._parser is None and not lines:
                    return
                if self._parser is None:
                    continue
                lines, self._head = self._head + lines, []
            watched = bool(self._parser.layout.columns.sources)
            batch = lines[: self._next_look - len(self._recent)] if watched else lines
            read = self._line
            yield from self._parse(self._parser, batch, cut and len(batch) == len(lines))
            lines = lines[self._line - read :]
            if watched and self._parser:
                self._recent += batch
                if len(self._recent) == self._next_look:
                    self._look_for_sources()
        if final and self._recent:
            self._look_for_sources()

    def _fill_head(self, lines: list[str]) -> list[str]:
        """Take lines until a try at the layout is due, and return the others."""
        for taken, line in enumerate(lines, 1):
            self._head.append(line if len(line) <= limits.LINE else "...")
            self.promising += has_values(self._head[-1])
            if self.promising >= self._probe or len(self._head) >= HEAD:
                return lines[taken:]
        return []

    def _look_for_sources(self) -> None:
        """Look for a second device, which the first lines do not show where rows come in packets."""
        assert self.layout is not None
        try:
            check_later_lines(self._recent, self.layout)
        except MixedSources as error:
            self._mixed, self.refused = MixedSources(f"{self._name} {error}"), True
            raise self._mixed from None
        if self._next_look < HEAD:
            self._next_look *= 2
        else:
            self._recent = []

    def _parse(self, parser: RowParser, lines: list[str], cut: bool) -> Iterator[Item]:
        """Read to the end of the lines, or to one from which the layout has to be worked out anew."""
        rows, start = parser.parse(lines), 0
        for fault in rows.faults:
            yield from self._accept(rows, start, fault.row)
            start, line, where = fault.row, lines[fault.line], f"{self._name}, line {self._line + fault.line + 1}"
            if self._bad_run > _PATIENCE or self._renames(line, parser.layout):
                yield Skipped("restarts", f"{where}: the table starts anew")
                yield Break.RESTART
                self._parser, self._bad_run, self._line = None, 0, self._line + fault.line
                return
            kind = "last lines cut short" if cut and fault.line == len(lines) - 1 else BAD_LINES
            yield Skipped(kind, f"{where}: {self._messages.problem if line == UNFIT else fault.reason}")
            self._bad_run += 1
            if self._bad_run == HOLE + 1 and rows.ticks is None:
                yield Break.GAP
        self._line += len(lines)
        yield from self._accept(rows, start, len(rows.values))

    def _accept(self, rows: Rows, start: int, stop: int) -> Iterator[Rows]:
        if stop > start:
            self._bad_run, self._settled = 0, True
            yield rows.between(start, stop) if rows.faults else rows

    def _renames(self, line: str, layout: Layout) -> bool:
        """Whether a line is a new header, with the model's channels in other columns."""
        wanted = self._reading.channels or self._expected.channels
        names = set(map(cells.loose_key, cells.split(line, layout.delimiter)))
        return self._settled and names.issuperset(map(cells.loose_key, wanted)) and not has_values(line)

    def _find_layout(self, final: bool) -> Iterator[Skipped]:
        """Once the head shows its layout, set the parser and leave the lines from the first sample on."""
        head, due = self._head, final or len(self._head) >= HEAD
        unfit = self._messages.problem if UNFIT in head[-1:] else ""
        if self.promising < self._probe and not due:
            too_few = "has too few rows of numbers" if self.promising else "has no rows of numbers"
            self.problem = self._complaint or unfit or too_few
            return
        self.promising = 0
        try:
            layout = detect(head, self._reading, self._expected)
            if layout.columns.row_channels:
                raise TsedgeError("has a whole series in each row, which `tsedge predict` reads; send a sample a line")
        except TsedgeError as error:
            # Boot noise can look like a table for a while; the same complaint twice is no noise.
            self.problem = unfit or (self._complaint if isinstance(error, NoTable) else "") or str(error)
            repeated, self._complaint = self.problem == self._complaint, self.problem
            if repeated or due:
                self.refused = True
                self._drop_rows()
                if self.layout is None:
                    raise TsedgeError(f"{self._name} {self.problem}") from None
                yield Skipped(BAD_LINES, f"{self._name} {self.problem}", len(head) - len(self._head))
            return
        if self.layout and not layout.headed and len(layout.names) == len(self.layout.names):
            layout = dataclasses.replace(self.layout, skip=layout.skip)  # the header came once, and still holds
        self.layout, self._parser, self._head = layout, RowParser(layout), head[layout.skip :]
        self._line, self._settled, self._complaint = self._line + layout.skip, False, ""
        self._recent, self._next_look = [], _FIRST_LOOK
        above = max(0, sum(not is_blank(line) for line in head[: layout.skip]) - layout.headed)
        yield Skipped("lines above the table", f"{self._name}: the samples start at line {self._line + 1}", above)

    def _drop_rows(self) -> None:
        """A header comes only once, so it stays: without it, later rows would be taken in the model's order."""
        titles = [line for line in reversed(self._head) if any(map(str.isalpha, line)) and not has_values(line)]
        kept = list(dict.fromkeys(titles))[:_TITLES][::-1]
        self._line += len(self._head) - len(kept)
        self._head, self.promising = kept, 0
