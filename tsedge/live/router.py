"""Takes each chunk to its topic, each row to its sensor, and each result to the sink.

A source delivers bytes under one or more topics. Each topic has one sensor or, with a group column, one for each group.
"""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tsedge.errors import TsedgeError
from tsedge.live.feed import Batch, Feed, FeedOptions
from tsedge.live.outcome import Outcome
from tsedge.live.sensor import Sensor
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import Event
from tsedge.runtime.model import ExportedModel
from tsedge.runtime.source import Chunk, Source
from tsedge.tables.live_table import PROBE, Break

# Takes a sensor's name, or None for a source's only sensor, and its new results.
Sink = Callable[[str | None, Sequence[Decision], Sequence[Event]], None]

_GIVE_WAY_SECONDS = 60.0  # of silence, after which a topic or sensor gives up its place to a new one


@dataclass(frozen=True)
class RoutingOptions:
    feed: FeedOptions  # with the user's read options over those of the model
    events: bool  # whether events are detected
    max_sensors: int  # that are followed at once; it limits the topics too


@dataclass
class Topic:
    name: str | None  # None for a source without topics
    feed: Feed
    last_heard: float  # when its last bytes came
    silent: bool = False  # whether it was interrupted since
    sensors: dict[str | None, Sensor] = field(default_factory=dict)  # by group, or under None without a group column


class Router:
    def __init__(
        self, model: ExportedModel, source: Source, sink: Sink, options: RoutingOptions, outcome: Outcome
    ) -> None:
        self._model = model
        self._source = source
        self._sink = sink
        self._options = options
        self._outcome = outcome
        self._topics: dict[str | None, Topic] = {}

    @property
    def topics(self) -> list[Topic]:
        return list(self._topics.values())

    def take(self, chunk: Chunk, now: float) -> Topic | None:
        """Decide on what a chunk completes. Returns its topic, or None if there is no room for that."""
        topic = self._topics.get(chunk.sensor) or self._add_topic(chunk.sensor, now)
        if topic is None:
            return None
        topic.last_heard = now
        topic.silent = False
        self._route(topic, topic.feed.push(chunk.data), now)
        topic.feed.wanted = _lines_wanted(topic)
        return topic

    def finish(self, now: float) -> None:
        """The input has ended: decide on all that still waits."""
        for topic in self.topics:
            self._route(topic, topic.feed.push(b"", final=True), now)
            self._route(topic, [Break.GAP], now)

    def interrupt_all(self, now: float) -> None:
        for topic in self.topics:
            self.interrupt(topic, now)

    def interrupt(self, topic: Topic, now: float) -> None:
        """Decide on the topic's lines that still wait, then end the streams of its sensors."""
        topic.silent = True
        with contextlib.suppress(TsedgeError):  # the few lines before an outage are too little to refuse a source on
            self._route(topic, topic.feed.outage(), now)
        for sensor in topic.sensors.values():
            self.end_stream(topic, sensor)

    def end_stream(self, topic: Topic, sensor: Sensor) -> None:
        """End the sensor's events. Its next decision needs a full window."""
        sensor.silent = True
        self._deliver(topic, sensor, Break.GAP)
        self._close_events(sensor)

    def close_all_events(self) -> None:
        for topic in self.topics:
            for sensor in topic.sensors.values():
                self._close_events(sensor)

    def _route(self, topic: Topic, items: Iterable[Batch | Break], now: float) -> None:
        try:
            for item in items:
                if isinstance(item, Batch):
                    self._route_batch(topic, item, now)
                else:
                    for sensor in topic.sensors.values():
                        self._deliver(topic, sensor, item)
        except TsedgeError as error:
            self._outcome.note_unusable(topic.name, error)
            return
        if not self._outcome.has_rows:
            self._outcome.obstacle = topic.feed.problem

    def _route_batch(self, topic: Topic, batch: Batch, now: float) -> None:
        sensor = topic.sensors.get(batch.group) or self._add_sensor(topic, batch.group, now)
        if sensor is None:
            return
        self._outcome.has_rows = True
        sensor.last_heard = now
        sensor.silent = False
        self._deliver(topic, sensor, batch)

    def _deliver(self, topic: Topic, sensor: Sensor, item: Batch | Break) -> None:
        """Give a sensor its rows or a gap, and the sink what comes of that."""
        try:
            decisions = sensor.push(item) if isinstance(item, Batch) else sensor.gap()
        except TsedgeError as error:
            self._outcome.note_unusable(topic.name, error)
            return
        if sensor.stream.count > 0:
            self._outcome.has_samples = True
        if not decisions:
            return
        self._outcome.has_decisions = True

        events: Sequence[Event] = ()
        if sensor.events:
            if self._source.live and decisions[0].time is None:
                _stamp_with_arrival_time(decisions)
            events = sensor.events.push(decisions)
        self._sink(sensor.output_name, decisions, events)

    def _close_events(self, sensor: Sensor) -> None:
        ends = sensor.events.close() if sensor.events else []
        if ends:
            self._sink(sensor.output_name, (), ends)

    def _add_topic(self, name: str | None, now: float) -> Topic | None:
        if not self._make_room_for_topic(now):
            self._outcome.note_dropped(name, self._options.max_sensors)
            return None
        feed = Feed(name or self._source.name, self._source, self._options.feed)
        topic = Topic(name, feed, last_heard=now)
        self._topics[name] = topic
        return topic

    def _add_sensor(self, topic: Topic, group: str | None, now: float) -> Sensor | None:
        name = output_name(topic.name, group)
        if not self._make_room_for_sensor(now):
            self._outcome.note_dropped(name, self._options.max_sensors)
            return None
        sensor = Sensor(
            name=topic.feed.name if group is None else f"{topic.feed.name} ({group})",
            output_name=name,
            model=self._model,
            reading=self._options.feed.reading,
            problems=self._source.problems,
            events=self._model.events() if self._options.events else None,
        )
        topic.sensors[group] = sensor
        return sensor

    def _make_room_for_topic(self, now: float) -> bool:
        """Whether there is room, if need be by forgetting a topic that has long been silent."""
        if len(self._topics) < self._options.max_sensors:
            return True
        quietest = min(self.topics, key=lambda topic: topic.last_heard)
        if now - quietest.last_heard < _GIVE_WAY_SECONDS:
            return False
        self.interrupt(quietest, now)
        del self._topics[quietest.name]
        return True

    def _make_room_for_sensor(self, now: float) -> bool:
        """Whether there is room, if need be by forgetting a sensor that has long been silent."""
        last_heard = {}  # by topic and group
        for topic in self.topics:
            for group, sensor in topic.sensors.items():
                last_heard[topic.name, group] = sensor.last_heard
        if len(last_heard) < self._options.max_sensors:
            return True
        quietest = min(last_heard, key=lambda place: last_heard[place])
        if now - last_heard[quietest] < _GIVE_WAY_SECONDS:
            return False
        topic_name, group = quietest
        topic = self._topics[topic_name]
        self.end_stream(topic, topic.sensors.pop(group))
        return True


def _lines_wanted(topic: Topic) -> int:
    """The lines that can wait to be parsed together, since fewer complete a hop for none of the topic's sensors."""
    if not topic.sensors or topic.feed.is_binary:
        return 0
    wanted = PROBE
    for sensor in topic.sensors.values():
        wanted = min(wanted, sensor.stream.wanted)
    return wanted


def output_name(topic: str | None, group: str | None) -> str | None:
    """The name of a sensor beside its results. None for a source's only sensor."""
    if group is None:
        return topic
    if topic is None:
        return group
    return f"{topic}/{group}"


def _stamp_with_arrival_time(decisions: list[Decision]) -> None:
    """An event needs a time, also where the samples have none."""
    arrival = datetime.now().astimezone().isoformat(timespec="milliseconds")
    for decision in decisions:
        decision.time = arrival
