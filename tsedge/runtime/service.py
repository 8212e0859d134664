"""Runs a source through a model until it ends or is stopped, with one stream for each sensor."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from tsedge.errors import TsedgeError
from tsedge.runtime.events import Event, EventDetector
from tsedge.runtime.faults import FaultLog
from tsedge.runtime.feed import Feed
from tsedge.runtime.model import Model
from tsedge.runtime.pacing import Pacer
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge.runtime.stream import Decision
from tsedge.samples.live_table import BAD_LINES
from tsedge.samples.reading import Reading

Sink = Callable[[str | None, Sequence[Decision], Sequence[Event]], None]

_IDLE = 60.0  # seconds of silence after which a sensor gives up its place to a new one
_PAUSE = 5.0  # seconds of silence, at least, that break a live stream


@dataclass
class _Sensor:
    feed: Feed
    events: EventDetector | None
    heard: float


class Service:
    def __init__(
        self,
        model: Model,
        source: Source,
        sink: Sink,
        reading: Reading | None = None,
        events: bool = False,
        max_sensors: int = 256,
        timeout: float = 30.0,
    ) -> None:
        self._model, self._source, self._sink, self._events = model, source, sink, events
        self._reading = (reading or Reading()).over(model.card.reading)
        self._max_sensors, self._timeout = max_sensors, timeout
        self._sensors: dict[str | None, _Sensor] = {}
        self._faults, self._pacer = FaultLog(), Pacer()
        self._fed = self._decided = False
        self._problem = f"{source.name} is empty" if not source.live else f"nothing came from {source.name}"
        rate = self._reading.rate or model.sample_rate
        self._pause = max(_PAUSE, 2 * model.window / rate) if rate and source.live else float("inf")

    def run(self) -> None:
        """Open events are closed however this ends."""
        # The source is closed last, so that it can still publish the ends of events.
        with contextlib.closing(self._source), contextlib.closing(self._source.read()) as items:
            try:
                self._follow(items)
            finally:
                for name in self._sensors:
                    self._close(name)
                self._faults.summarise()
        self._conclude()

    def _follow(self, items: Iterator[Chunk | Outage]) -> None:
        started = time.monotonic()
        for item in items:
            now = time.monotonic()
            if isinstance(item, Outage):
                self._faults.add("outages", item.reason)
                self._problem = item.reason
                for name in self._sensors:
                    self._break(name)
            elif item.data:
                self._take(item, now)
            else:
                self._watch(now)
            late = self._source.live and not self._fed and 0 < self._timeout < now - started
            if late and not any(sensor.feed.promising for sensor in self._sensors.values()):
                raise TsedgeError(f"no valid sample in {self._timeout:g} s: {self._problem}")
        for name, sensor in self._sensors.items():
            self._emit(name, sensor.feed.push(b"", final=True))

    def _take(self, chunk: Chunk, now: float) -> None:
        name = chunk.sensor
        if name not in self._sensors and not self._admit(name, now):
            return
        sensor = self._sensors[name]
        if now - sensor.heard > self._pause:
            self._break(name)
        sensor.heard = now
        try:
            decisions = sensor.feed.push(chunk.data)
        except TsedgeError as error:
            if not self._fed and name is None:
                raise
            self._problem = str(error)
            self._faults.add("unusable input", str(error))
            return
        if not self._fed:
            self._problem = sensor.feed.problem
        self._emit(name, decisions)
        if name is None and (rest := self._pacer.rest(sensor.feed.samples, sensor.feed.wanted, now)):
            time.sleep(max(0, now + rest - time.monotonic()))

    def _admit(self, name: str | None, now: float) -> bool:
        if len(self._sensors) >= self._max_sensors:
            oldest = min(self._sensors, key=lambda other: self._sensors[other].heard)
            if now - self._sensors[oldest].heard < _IDLE:
                self._faults.add("dropped messages", f"{name} is dropped: --max-sensors is {self._max_sensors}")
                return False
            self._break(oldest)
            del self._sensors[oldest]
        feed = Feed(self._model, self._reading, self._faults, name or self._source.name)
        self._sensors[name] = _Sensor(feed, self._model.events() if self._events else None, now)
        return True

    def _watch(self, now: float) -> None:
        """End the events of sensors that have fallen silent."""
        for name, sensor in self._sensors.items():
            if now - sensor.heard > self._pause:
                self._close(name)

    def _break(self, name: str | None) -> None:
        with contextlib.suppress(TsedgeError):
            self._emit(name, self._sensors[name].feed.outage())
        self._close(name)

    def _emit(self, name: str | None, decisions: list[Decision]) -> None:
        sensor = self._sensors[name]
        self._fed = self._fed or sensor.feed.samples > 0
        if not decisions:
            return
        self._decided = True
        if sensor.events and self._source.live and decisions[0].time is None:
            arrival = datetime.now().astimezone().isoformat(timespec="milliseconds")
            for decision in decisions:
                decision.time = arrival
        self._sink(name, decisions, sensor.events.push(decisions) if sensor.events else ())

    def _close(self, name: str | None) -> None:
        detector = self._sensors[name].events
        if detector and (events := detector.close()):
            self._sink(name, (), events)

    def _conclude(self) -> None:
        name, counts = self._source.name, self._faults.counts
        if not self._fed:
            raise TsedgeError(f"no valid sample: {self._problem}")
        if self._source.strict and counts[BAD_LINES]:
            raise TsedgeError(f"{name} has {counts[BAD_LINES]} bad lines; the first: {self._faults.first[BAD_LINES]}")
        if not self._decided:
            raise TsedgeError(f"{name} has no {self._model.window} valid samples in a row, which one decision needs")
