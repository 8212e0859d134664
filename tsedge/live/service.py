"""Runs a source through a model until it ends or is stopped, with one stream for each sensor.

A source delivers bytes under one or more topics. Each topic has one sensor or, with a group column, one for each group.
"""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tsedge.errors import TsedgeError
from tsedge.live.feed import Batch, Feed
from tsedge.live.pacing import Pacer
from tsedge.live.sensor import Sensor
from tsedge.read_options import ReadOptions
from tsedge.runtime.events import Event, EventDetector
from tsedge.runtime.model import ExportedModel
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge.runtime.stream import Decision
from tsedge.tables.live_table import BAD_LINES, PROBE, Break
from tsedge.tables.mixed_sources import MixedSources

Sink = Callable[[str | None, Sequence[Decision], Sequence[Event]], None]

_IDLE = 60.0  # seconds of silence after which a sensor gives up its place to a new one
_PAUSE = 5.0  # seconds of silence, at least, that break a live stream
_WATCH = 0.5  # seconds between two looks for silent sensors
_OUTAGES = "outages and failed retries"
_SILENCES = "silences"
_DROPPED = "dropped messages"
_UNUSABLE = "unusable messages"


@dataclass
class _Lane:
    name: str | None  # as the sink gets it
    sensor: Sensor
    events: EventDetector | None
    heard: float
    silent: bool = False


@dataclass
class _Topic:
    name: str | None
    feed: Feed
    heard: float
    silent: bool = False
    lanes: dict[str | None, _Lane] = field(default_factory=dict)  # by group


class Service:
    def __init__(
        self,
        model: ExportedModel,
        source: Source,
        sink: Sink,
        reading: ReadOptions | None = None,
        events: bool = False,
        max_sensors: int = 256,
        timeout: float = 30.0,
    ) -> None:
        self._model, self._source, self._sink, self._events = model, source, sink, events
        self._needs_group = bool(reading and reading.group)
        self._reading = (reading or ReadOptions()).over(model.card.reading)
        self._max_sensors, self._timeout = max_sensors, timeout
        self._topics: dict[str | None, _Topic] = {}
        self._problems, self._pacer = source.problems, Pacer()
        self._has_rows = False  # whether any line was a sample,
        self._fed = False  # any sample reached the model,
        self._decided = False  # and any window was complete
        self._problem = f"nothing came from {source.name}" if source.live else f"{source.name} is empty"
        rate = self._reading.rate or model.sample_rate
        self._pause = max(_PAUSE, 2 * model.window / rate) if rate and source.live else float("inf")
        self._watched = 0.0

    def run(self) -> None:
        """Open events are closed however this ends."""
        # These run in reverse. The source is closed after the events, so that it can still publish their ends.
        with contextlib.ExitStack() as at_the_end:
            at_the_end.callback(self._problems.summarise)
            at_the_end.callback(self._source.close)
            items = at_the_end.enter_context(contextlib.closing(self._source.read()))
            at_the_end.callback(self._close_all_events)
            self._follow(items)
        self._conclude()

    def _lanes(self) -> list[_Lane]:
        return [lane for topic in self._topics.values() for lane in topic.lanes.values()]

    def _follow(self, items: Iterator[Chunk | Outage]) -> None:
        started = time.monotonic()
        for item in items:
            now = time.monotonic()
            if now - self._watched >= _WATCH:
                self._watch(now)
            if isinstance(item, Outage):
                self._problems.add(_OUTAGES, item.reason)
                self._problem = item.reason
                for topic in list(self._topics.values()):
                    self._break(topic, now)
            elif item.data:
                self._take(item, now)
            late = self._source.live and not self._has_rows and 0 < self._timeout < now - started
            if late and not any(topic.feed.promising for topic in self._topics.values()):
                raise TsedgeError(f"no valid sample in {self._timeout:g} s: {self._problem}")
        for topic in list(self._topics.values()):
            self._route(topic, topic.feed.push(b"", final=True), time.monotonic())
            self._route(topic, [Break.GAP], time.monotonic())

    def _take(self, chunk: Chunk, now: float) -> None:
        topic = self._topics.get(chunk.sensor) or self._add_topic(chunk.sensor, now)
        if topic is None:
            return
        topic.heard, topic.silent = now, False
        self._route(topic, topic.feed.push(chunk.data), now)
        streams = [lane.sensor.stream for lane in topic.lanes.values()]
        topic.feed.wanted = min([PROBE, *(stream.wanted for stream in streams)]) if streams else 0
        alone = topic.name is None and None in topic.lanes
        if alone and (rest := self._pacer.rest(streams[0].count, topic.feed.wanted, now)):
            time.sleep(max(0, now + rest - time.monotonic()))

    def _route(self, topic: _Topic, items: Iterable[Batch | Break], now: float) -> None:
        try:
            for item in items:
                if isinstance(item, Break):
                    for lane in topic.lanes.values():
                        self._feed(topic, lane, None)
                elif found := topic.lanes.get(item.group) or self._add_lane(topic, item.group, now):
                    self._has_rows, found.heard, found.silent = True, now, False
                    self._feed(topic, found, item)
        except TsedgeError as error:
            self._refuse(topic, error)
        else:
            self._problem = self._problem if self._has_rows else topic.feed.problem

    def _feed(self, topic: _Topic, lane: _Lane, batch: Batch | None) -> None:
        """Give a sensor its rows, or without any tell it of a gap."""
        try:
            decisions = lane.sensor.push(batch) if batch else lane.sensor.gap()
        except TsedgeError as error:
            self._refuse(topic, error)
            return
        self._fed = self._fed or lane.sensor.stream.count > 0
        if not decisions:
            return
        self._decided = True
        if lane.events and self._source.live and decisions[0].time is None:
            arrival = datetime.now().astimezone().isoformat(timespec="milliseconds")
            for decision in decisions:
                decision.time = arrival
        self._sink(lane.name, decisions, lane.events.push(decisions) if lane.events else ())

    def _refuse(self, topic: _Topic, error: TsedgeError) -> None:
        """Input that has never worked, or that blends devices, ends the command, unless there may be other topics."""
        if topic.name is None and (not self._fed or isinstance(error, MixedSources)):
            raise error
        self._problem = str(error)
        self._problems.add(_UNUSABLE, str(error))

    def _add_topic(self, name: str | None, now: float) -> _Topic | None:
        if len(self._topics) >= self._max_sensors:
            oldest = min(self._topics.values(), key=lambda topic: topic.heard)
            if not self._gives_way(oldest, name, now):
                return None
            self._break(oldest, now)
            del self._topics[oldest.name]
        feed = Feed(name or self._source.name, self._model.card, self._reading, self._needs_group, self._problems)
        self._topics[name] = _Topic(name, feed, now)
        return self._topics[name]

    def _add_lane(self, topic: _Topic, group: str | None, now: float) -> _Lane | None:
        name = topic.name if group is None else group if topic.name is None else f"{topic.name}/{group}"
        if len(self._lanes()) >= self._max_sensors:
            places = [(other, key) for other in self._topics.values() for key in other.lanes]
            owner, oldest = min(places, key=lambda place: place[0].lanes[place[1]].heard)
            if not self._gives_way(owner.lanes[oldest], name, now):
                return None
            self._end_stream(owner, owner.lanes.pop(oldest))
        shown = topic.feed.name if group is None else f"{topic.feed.name} ({group})"
        sensor = Sensor(shown, self._model, self._reading, self._problems)
        topic.lanes[group] = _Lane(name, sensor, self._model.events() if self._events else None, now)
        return topic.lanes[group]

    def _gives_way(self, oldest: _Topic | _Lane, newcomer: str | None, now: float) -> bool:
        if now - oldest.heard < _IDLE:
            self._problems.add(_DROPPED, f"{newcomer} is dropped: --max-sensors is {self._max_sensors}")
        return now - oldest.heard >= _IDLE

    def _watch(self, now: float) -> None:
        """Break the streams of sensors that have fallen silent, which also ends their events."""
        self._watched = now
        for topic in list(self._topics.values()):
            active = [lane for lane in topic.lanes.values() if not lane.silent]
            fallen_silent = [lane for lane in active if now - lane.heard > self._pause]
            if not topic.silent and now - topic.heard > self._pause:
                self._break(topic, now)
            for lane in fallen_silent:
                self._end_stream(topic, lane)
                self._problems.add(
                    _SILENCES,
                    f"{lane.sensor.name} has sent no sample for {self._pause:.0f} s; "
                    "its next decision needs a full window",
                )

    def _break(self, topic: _Topic, now: float) -> None:
        topic.silent = True
        with contextlib.suppress(TsedgeError):  # the few lines before an outage are too little to refuse a source on
            self._route(topic, topic.feed.outage(), now)
        for lane in topic.lanes.values():
            self._end_stream(topic, lane)

    def _end_stream(self, topic: _Topic, lane: _Lane) -> None:
        lane.silent = True
        self._feed(topic, lane, None)
        self._close_events(lane)

    def _close_all_events(self) -> None:
        for lane in self._lanes():
            self._close_events(lane)

    def _close_events(self, lane: _Lane) -> None:
        if lane.events and (events := lane.events.close()):
            self._sink(lane.name, (), events)

    def _conclude(self) -> None:
        name, counts = self._source.name, self._problems.counts
        if not self._fed:
            raise TsedgeError(f"no valid sample: {self._problem}")
        for kind in (BAD_LINES, _UNUSABLE, _DROPPED):
            if self._source.strict and counts[kind]:
                raise TsedgeError(f"{name} has {counts[kind]} {kind}; the first: {self._problems.first[kind]}")
        if not self._decided:
            raise TsedgeError(f"{name} has no {self._model.window} valid samples in a row, which one decision needs")
