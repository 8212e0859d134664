"""Takes one sensor's bytes through the table reader and the clock to decisions."""

import dataclasses
import logging

import numpy as np

from tsedge.errors import TsedgeError
from tsedge.runtime.faults import FaultLog
from tsedge.runtime.model import Model
from tsedge.runtime.stream import Decision
from tsedge.samples import Array, limits
from tsedge.samples.cells import shown_time
from tsedge.samples.layout import HEAD, Layout, detect, has_values, is_blank
from tsedge.samples.lines import JsonRows, LineSplitter
from tsedge.samples.reading import Reading
from tsedge.samples.resample import rate_ratio
from tsedge.samples.rows import RowParser, Rows
from tsedge.samples.timing import HOLE, Clock, measure

log = logging.getLogger(__name__)

BAD_LINES = "bad lines"
_PROBE = 32  # samples that a live layout is worked out from
_RECENT = 2048  # timestamps kept: more than a resampler holds back
_PATIENCE = 256  # bad lines in a row after which the layout is worked out anew


class Feed:
    """Nothing that arrives after the layout is known can end a feed: faults are counted and skipped."""

    def __init__(self, model: Model, reading: Reading, faults: FaultLog, name: str) -> None:
        self._model, self._reading, self._faults, self.name = model, reading, faults, name
        self._stream = model.stream()
        self._splitter, self._json = LineSplitter(), JsonRows(model.card.inputs)
        self._parser: RowParser | None = None
        self._layout: Layout | None = None  # the last one that worked
        self._waiting: list[str] = []
        self._head: list[str] = []  # lines that wait for a layout
        self._promising = 0  # how many of them came since the last try, and hold numbers
        self._held: list[Rows] | None = []  # rows that wait for a clock; None once it is set
        self._clock: Clock | None = None
        self._ticks: Array = np.empty(0)
        self._unchecked = self._bad_run = self._line = self.samples = 0
        self.refused = False  # whether its lines were found unusable
        self._cut = False
        self._settled = False  # whether the layout has given a sample
        self.problem = "is empty"  # why there is no layout yet

    def push(self, data: bytes, final: bool = False) -> list[Decision]:
        """With `final`, the input ends or breaks off here. Raises where the lines cannot feed the model."""
        lines = self._splitter.push(data, final)
        self._cut = final and bool(lines)  # whether the last of them had no line end
        if b"{" in data or b"[" in data or (lines and lines[0].startswith(("{", "["))):
            lines = self._json.rewrite(lines)
        # Parsing costs by the call, so lines wait until they can complete a hop.
        self._waiting += lines
        if not final and self._parser and self._held is None and len(self._waiting) < min(self._stream.wanted, _PROBE):
            return []
        lines, self._waiting = self._waiting, []
        decisions = self._read(lines, final)
        if final:
            decisions += self._release(True) + self._timed(self._stream.gap())
        return decisions

    @property
    def promising(self) -> bool:
        """Whether numbers are coming in that have not been found unusable."""
        return not self.refused and bool(self._promising or self._held)

    def outage(self) -> list[Decision]:
        """The source was lost. A line that it left unfinished is no sample, nor need the next one be whole."""
        self._splitter = LineSplitter()
        return self.push(b"", final=bool(self._layout))

    def _read(self, lines: list[str], final: bool) -> list[Decision]:
        if self._parser is None:
            lines = self._find_layout(lines, final)
        if self._parser is None or not lines:
            return []
        rows = self._parser.parse(lines)
        decisions, start = [], 0
        for fault in rows.faults:
            if fault.row > start:
                decisions += self._accept(rows, start, fault.row)
                start = fault.row
            line = lines[fault.line]
            if self._bad_run > _PATIENCE or self._renames(line):
                decisions += self._release(True) + self._timed(self._stream.gap())
                self._parser, self._held, self._bad_run, self._line = None, [], 0, self._line + fault.line
                return decisions + self._read(lines[fault.line :], final)
            kind = "last lines cut short" if final and fault.line == len(lines) - 1 and self._cut else BAD_LINES
            self._faults.add(kind, f"{self.name}, line {self._line + fault.line + 1}: {fault.reason}")
            self._bad_run += 1
            if self._bad_run == HOLE + 1 and rows.ticks is None:  # with timestamps, the clock tells what was lost
                decisions += self._timed(self._stream.gap())
        self._line += len(lines)
        return decisions + self._accept(rows, start, len(rows.values))

    def _renames(self, line: str) -> bool:
        """Whether a line is a new header, with the model's channels in other columns."""
        inputs, line = self._model.card.inputs, line.casefold()
        named = inputs.named and all(name.casefold() in line for name in inputs.channels)
        return named and self._settled and not has_values(line)

    def _find_layout(self, lines: list[str], final: bool) -> list[str]:
        """Collect lines until their layout is clear, then return those from the first sample on."""
        self._head += [line[: limits.LINE + 1] for line in lines]
        self._promising += sum(map(has_values, lines[:HEAD]))
        full = len(self._head) >= HEAD
        if self._promising < min(_PROBE, self._model.window) and not full and not (final and self._head):
            self.problem = "has too few rows of numbers" if self._promising else "has no rows of numbers"
            return []
        head, self._promising = self._head, 0
        try:
            probe = [line if len(line) <= limits.LINE else "..." for line in head[:HEAD]]
            layout = detect(probe, self._reading, self._model.card.inputs)
        except TsedgeError as error:
            # Boot noise can look like a table for a while; the same complaint twice is no noise.
            repeated, self.problem = str(error) == self.problem, str(error)
            if not (repeated or full or final):
                return []
            self._line, self._head, self.refused = self._line + len(head), [], True
            if self._layout is None:
                raise TsedgeError(f"{self.name} {error}") from None
            self._faults.add(BAD_LINES, f"{self.name} {error}", len(head))
            return []
        if self._layout and not layout.headed and len(layout.names) == len(self._layout.names):
            layout = dataclasses.replace(self._layout, skip=layout.skip)  # the header came once, and still holds
        above = sum(not is_blank(line) for line in head[: layout.skip]) - layout.headed
        self._faults.add(
            "lines above the table",
            f"{self.name}: the samples start at line {self._line + layout.skip + 1}",
            max(0, above),
        )
        self._layout, self._parser, self._head, self._settled = layout, RowParser(layout), [], False
        self._line += layout.skip
        return head[layout.skip :]

    def _accept(self, rows: Rows, start: int, stop: int) -> list[Decision]:
        if start == stop:
            return []
        self._bad_run, self._settled = 0, True
        values, ticks = rows.values[start:stop], None if rows.ticks is None else rows.ticks[start:stop]
        if self._held is None:
            return self._classify(values, ticks)
        self._held.append(Rows(values, ticks))
        return self._release(False)

    def _release(self, final: bool) -> list[Decision]:
        """Set the clock from the held rows, once the first window is there or nothing more will come."""
        if not self._held or self._layout is None:
            return []
        values, ticks = np.concatenate([rows.values for rows in self._held]), None
        clock, scale, rate = None, self._layout.columns.time_scale, self._model.sample_rate
        if self._held[0].ticks is not None:
            ticks = np.concatenate([rows.ticks for rows in self._held if rows.ticks is not None])
            covered = rate and scale and np.ptp(ticks) * scale * rate >= self._model.window and len(ticks) >= 8
            ready = final or len(ticks) >= 4 * _RECENT
            clock = measure(ticks) if ready or covered or len(ticks) >= self._model.window else None
            if not ready and not (clock and (clock.steady or len(np.unique(ticks)) > 8)):
                self._held = [Rows(values, ticks)]
                return []
        self._held = []
        decisions = self._retime(clock)
        self._held = None
        return decisions + self._classify(values, ticks)

    def _retime(self, clock: Clock | None) -> list[Decision]:
        scale = self._layout.columns.time_scale if self._layout else None
        rate = 1 / (clock.period * scale) if clock and scale else self._reading.rate
        try:
            ratio = rate_ratio(rate, self._model.sample_rate)
        except TsedgeError as error:
            raise TsedgeError(f"{self.name}: {error}") from None
        if ratio != 1:
            log.info("%s: resampling from %.4g Hz to the model's %.4g Hz", self.name, rate, self._model.sample_rate)
        self._clock, self._unchecked = clock, 0
        return self._timed(self._stream.retime(clock, ratio))

    def _classify(self, values: Array, ticks: Array | None) -> list[Decision]:
        stream, conditioner = self._stream, self._stream.conditioner
        before = conditioner.missing, conditioner.gaps, stream.overflows
        self.samples += len(values)
        if ticks is not None:
            self._ticks = np.concatenate([self._ticks[-_RECENT:], ticks])
            self._unchecked += len(ticks)
        decisions = self._timed(stream.push(values, ticks))
        if before != (conditioner.missing, conditioner.gaps, stream.overflows):
            where = f"{self.name}, before sample {self.samples + 1}"
            self._faults.add(
                "filled samples", f"{where}: missing, infinite or huge values", conditioner.missing - before[0]
            )
            self._faults.add("gaps", f"{where}: a gap; waiting for a full window", conditioner.gaps - before[1])
            self._faults.add("withheld decisions", f"{where}: the model overflowed", stream.overflows - before[2])
        if self._unchecked >= _RECENT // 2:
            self._unchecked, clock = 0, measure(self._ticks[-_RECENT // 2 :])
            if clock and self._clock and not 0.8 < clock.period / self._clock.period < 1.25:
                self._faults.add("changes of rate", f"{self.name}: the sample rate has changed")
                decisions += self._timed(stream.gap())
                self._held = []
        return decisions

    def _timed(self, decisions: list[Decision]) -> list[Decision]:
        if self._layout and self._layout.columns.time is not None:
            for decision in decisions:
                tick = self._ticks.item(decision.index - self.samples - 1)
                decision.time = shown_time(tick, self._layout.columns.time_format)
        return decisions
