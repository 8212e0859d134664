"""Follows a source until it ends, is stopped or has been recorded for long enough. Only this file reads the clock."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.live.feed import Batch, Feed, FeedOptions
from tsedge.live.outcome import Outcome
from tsedge.live.recorder.arrivals import Arrival
from tsedge.live.recorder.places import Places
from tsedge.live.recorder.track import Track, set_aside
from tsedge.live.router import output_name
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge.tables.live_table import Break
from tsedge.tables.mixed_sources import MixedSources

# Takes a track and the samples that it has just saved.
Watcher = Callable[[Track, Array], None]
# Makes a block that an interrupt waits for, so that what has been read is also saved.
Guard = Callable[[], contextlib.AbstractContextManager[None]]

_GRACE_SECONDS = 1.0  # that samples which are counted may be late by


@dataclass(frozen=True)
class Limits:
    seconds: float = math.inf  # from the first sample
    timeout: float = 30.0  # seconds that a live source has for its first sample; 0 is for ever
    max_sensors: int = 256


@dataclass
class _Topic:
    name: str | None  # None for a source without topics
    feed: Feed
    tracks: dict[str | None, Track] = field(default_factory=dict)  # by the value of the column that names sensors


class Session:
    def __init__(
        self, source: Source, places: Places, options: FeedOptions, limits: Limits, watcher: Watcher | None = None
    ) -> None:
        if options.pcm:
            source.expect_binary(options.pcm.find_start)
        self._tracks: list[Track] = []
        self._source = source
        self._places = places
        self._options = options
        self._limits = limits
        self._watcher = watcher
        self._outcome = Outcome(source, options.window)
        self._topics: dict[str | None, _Topic] = {}
        self._arrival = Arrival(time.monotonic(), waited=0.0)  # of the source's latest item
        self._deadline = math.inf  # from the first sample on
        self._complete: set[Track] = set()  # that have had all the samples of `limits.seconds`

    @property
    def tracks(self) -> list[Track]:
        """Those that have saved something."""
        return [track for track in self._tracks if track.saved.paths]

    def run(self, uninterrupted: Guard = contextlib.nullcontext) -> None:
        """An interrupt is an ordinary end. The files are finished however this ends."""
        with contextlib.ExitStack() as at_the_end:  # these run in reverse
            at_the_end.callback(self._source.problems.summarise)
            at_the_end.callback(self._source.close)
            items = at_the_end.enter_context(contextlib.closing(self._source.read()))
            at_the_end.callback(self._finish_tracks)
            with contextlib.suppress(KeyboardInterrupt):
                self._follow(items, uninterrupted)
            for topic in self._topics.values():
                self._save(topic, topic.feed.stop())
        if not self.tracks:
            raise TsedgeError(f"nothing was recorded: {self._outcome.obstacle}")

    def _follow(self, items: Iterator[Chunk | Outage], uninterrupted: Guard) -> None:
        started = time.monotonic()
        for item in self._timed(items):
            if self._arrival.time >= self._deadline:
                return
            with uninterrupted():
                if isinstance(item, Outage):
                    self._take_outage(item)
                elif item.data:
                    self._take_chunk(item)
            if not self._outcome.has_samples:
                is_promising = any(topic.feed.promising for topic in self._topics.values())
                self._outcome.check_timeout(self._limits.timeout, self._arrival.time - started, is_promising)
            elif len(self._complete) == len(self._tracks):
                return
        for topic in self._topics.values():
            self._save(topic, topic.feed.push(b"", final=True))

    def _timed(self, items: Iterator[Chunk | Outage]) -> Iterator[Chunk | Outage]:
        """The same items, with `_arrival` set for each."""
        asked = time.monotonic()
        for item in items:
            now = time.monotonic()
            self._arrival = Arrival(now, waited=self._arrival.waited + now - asked)
            yield item
            asked = time.monotonic()

    def _take_outage(self, outage: Outage) -> None:
        for topic in self._topics.values():
            with contextlib.suppress(TsedgeError):  # the few lines before an outage are too little to refuse a source
                self._save(topic, topic.feed.outage())
        for track in self._tracks:
            track.end_file()
        self._outcome.note_outage(outage.reason)

    def _take_chunk(self, chunk: Chunk) -> None:
        topic = self._topics.get(chunk.sensor)
        if topic is None:
            if len(self._topics) >= self._limits.max_sensors:
                self._outcome.note_dropped(chunk.sensor, self._limits.max_sensors)
                return
            topic = _Topic(chunk.sensor, Feed(chunk.sensor or self._source.name, self._source, self._options))
            self._topics[chunk.sensor] = topic
        self._save(topic, topic.feed.push(chunk.data))

    def _save(self, topic: _Topic, items: Iterable[Batch | Break]) -> None:
        try:
            for item in items:
                if isinstance(item, Batch):
                    self._save_batch(topic, item)
                else:
                    for track in topic.tracks.values():
                        track.end_file()
        except MixedSources as error:
            raise TsedgeError(self._set_blended_aside(topic, error)) from None
        except TsedgeError as error:
            self._outcome.note_unusable(topic.name, error)
            return
        if not self._outcome.has_samples:
            self._outcome.obstacle = topic.feed.problem

    def _save_batch(self, topic: _Topic, batch: Batch) -> None:
        track = topic.tracks.get(batch.group) or self._add_track(topic, batch.group)
        if track is None:
            return
        # Samples that have only a stated rate are counted, which is exact however they are delayed or hurried.
        counted_rate = batch.rate if batch.ticks is None else None
        if not self._outcome.has_samples:
            self._deadline = self._arrival.time + self._limits.seconds + (_GRACE_SECONDS if counted_rate else 0)
        if counted_rate and track.saved.samples + len(batch.values) >= self._limits.seconds * counted_rate:
            self._complete.add(track)
            wanted = max(1, round(self._limits.seconds * counted_rate))
            batch = replace(batch, values=batch.values[: max(0, wanted - track.saved.samples)])
        if len(batch.values):
            track.add(batch, self._arrival)
            self._outcome.has_samples = True
            if self._watcher:
                self._watcher(track, batch.values)

    def _add_track(self, topic: _Topic, group: str | None) -> Track | None:
        sensor = output_name(topic.name, group)
        if len(self._tracks) >= self._limits.max_sensors:
            self._outcome.note_dropped(sensor, self._limits.max_sensors)
            return None
        track = Track(sensor, self._places, self._options.reading, topic.feed.is_binary)
        topic.tracks[group] = track
        self._tracks.append(track)
        return track

    def _finish_tracks(self) -> None:
        for track in self._tracks:
            track.finish()

    def _set_blended_aside(self, topic: _Topic, error: MixedSources) -> str:
        """A second sensor has shown only after its first rows were saved. Returns the message about that."""
        message = str(error).replace("give --group", "give --sensor-column")
        track = topic.tracks.get(None)
        if track and track.saved.paths:
            track.end_file()
            kept = set_aside(track.saved.paths.pop())
            message += f". What came is kept as {kept}, which training passes over"
        return message
