"""Takes one sensor's bytes through the table reader and the clock to decisions."""

import logging
from collections.abc import Iterable

import numpy as np

from tsedge.errors import TsedgeError
from tsedge.runtime.faults import FaultLog
from tsedge.runtime.model import Model
from tsedge.runtime.stream import Decision
from tsedge.samples import Array, limits
from tsedge.samples.dates import shown_time
from tsedge.samples.live_table import PROBE, Break, Item, LiveTable, Skipped
from tsedge.samples.reading import Reading
from tsedge.samples.resample import rate_ratio
from tsedge.samples.rows import Rows
from tsedge.samples.time_units import time_scale
from tsedge.samples.timing import Clock, measure, newest_first

log = logging.getLogger(__name__)

_RECENT = 2048  # timestamps kept: more than a resampler holds back


class Feed:
    """Nothing that arrives after the layout is known can end a feed: faults are counted and skipped."""

    def __init__(self, model: Model, reading: Reading, faults: FaultLog, name: str) -> None:
        self._model, self._reading, self._faults, self.name = model, reading, faults, name
        self._stream = model.stream()
        self._table = LiveTable(name, reading, model.card.inputs, model.window)
        self._waiting = b""
        self.wanted = 0  # lines that must come before there can be a decision
        self._held: list[Rows] | None = []  # rows that wait for a clock; None once it is set
        self._clock: Clock | None = None
        self._ticks: list[float] = []
        self._unchecked = self.samples = 0

    def push(self, data: bytes, final: bool = False) -> list[Decision]:
        """With `final`, the input ends here. Raises where the lines cannot feed the model."""
        # Parsing costs by the call, so lines wait until they can complete a hop. A JSON list may hold several.
        self._waiting = data = self._waiting + data
        ends = max(data.count(b"\n"), data.count(b"\r"))
        if ends < self.wanted and len(data) < limits.LINE and b"[" not in data and not final:
            return []
        self._waiting = b""
        decisions = self._follow(self._table.push(data, final))
        return decisions + self._follow([Break.RESTART]) if final else decisions

    def outage(self) -> list[Decision]:
        """The source was lost, and the stream starts afresh."""
        self.wanted = 0
        return self.push(b"") + self._follow(self._table.outage()) + self._follow([Break.GAP])

    @property
    def promising(self) -> bool:
        """Whether numbers are coming in that have not been found unusable."""
        return not self._table.refused and bool(self._table.promising or self._held)

    @property
    def problem(self) -> str:
        """Why there is no sample yet."""
        return f"{self.name} {self._table.problem}"

    def _follow(self, items: Iterable[Item]) -> list[Decision]:
        decisions = []
        for item in items:
            if isinstance(item, Rows) and self._held is None:
                decisions += self._classify(item.values, item.ticks)
            elif isinstance(item, Rows) and self._held is not None:
                self._held.append(item)
                decisions += self._release(False)
            elif isinstance(item, Skipped):
                self._faults.add(item.kind, item.detail, item.count)
            else:
                decisions += self._release(True) + self._timed(self._stream.gap())
                if item is Break.RESTART:
                    self._held, self._clock = [], None
        self.wanted = min(self._stream.wanted, PROBE) if self._held is None else 0
        return decisions

    def _release(self, final: bool) -> list[Decision]:
        """Set the clock from the held rows, once the first window is there or nothing more will come."""
        if not self._held or self._table.layout is None:
            return []
        values, ticks = np.concatenate([rows.values for rows in self._held]), None
        clock, scale, rate = None, self._table.layout.columns.time_scale, self._model.sample_rate
        if self._held[0].ticks is not None:
            ticks = np.concatenate([rows.ticks for rows in self._held if rows.ticks is not None])
            name = self._table.layout.names[self._table.layout.columns.time or 0].lower()
            scale = scale or time_scale(name, ticks, self._reading, self._reading.rate or rate)
            if newest_first(ticks):
                self._held = []
                raise TsedgeError(f"{self.name} has its newest samples first; `tsedge predict` reads such a file")
            covered = rate and scale and np.ptp(ticks) * scale * rate >= self._model.window and len(ticks) >= 8
            ready = final or len(ticks) >= 4 * _RECENT
            enough = len(ticks) >= _RECENT // 8 if self._clock else covered or len(ticks) >= self._model.window
            clock = measure(ticks) if ready or enough else None
            if not ready and not (clock and (clock.steady or len(np.unique(ticks)) > 8)):
                self._held = [Rows(values, ticks)]
                return []
        self._held = []
        decisions = self._retime(clock, scale)
        self._held = None
        self._look_at(values)
        return decisions + self._classify(values, ticks)

    def _look_at(self, values: Array) -> None:
        card = self._model.card
        for at in np.flatnonzero(np.isnan(values).all(axis=0))[:1]:
            self._faults.add("empty channels", f"{self.name}: the channel {card.channels[at]!r} has no values so far")
        if card.scale and (doubt := card.scale.doubt(values, card.channels)):
            self._faults.add("doubts", f"{self.name}: {doubt}")

    def _retime(self, clock: Clock | None, scale: float | None) -> list[Decision]:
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
            del self._ticks[:-_RECENT]
            self._ticks += ticks.tolist()
            self._unchecked += len(ticks)
        decisions = self._timed(stream.push(values, ticks))
        if before != (conditioner.missing, conditioner.gaps, stream.overflows):
            where = f"{self.name}, among samples {self.samples - len(values) + 1} to {self.samples}"
            self._faults.add(
                "filled samples", f"{where}: missing, infinite or huge values", conditioner.missing - before[0]
            )
            self._faults.add("gaps", f"{where}: a gap; waiting for a full window", conditioner.gaps - before[1])
            self._faults.add("withheld decisions", f"{where}: the model overflowed", stream.overflows - before[2])
        if self._unchecked >= _RECENT // 2:
            self._unchecked, clock = 0, measure(np.array(self._ticks[-_RECENT // 2 :]))
            if clock and self._clock and not 0.8 < clock.period / self._clock.period < 1.25:
                self._faults.add("changes of rate", f"{self.name}: the sample rate has changed")
                decisions += self._timed(stream.gap())
                self._held = []  # with the old clock still set, the new one is measured on more samples
        return decisions

    def _timed(self, decisions: list[Decision]) -> list[Decision]:
        if self._table.layout and self._table.layout.columns.time is not None:
            for decision in decisions:
                tick = self._ticks[decision.index - self.samples - 1]
                decision.time = shown_time(tick, self._table.layout.columns.time_format)
        return decisions
