"""Runs a source through a model until it ends or is stopped.

Each item that the source yields goes to the `Router`, which keeps a stream for every sensor. The `SilenceWatch` ends
the streams of sensors that have stopped sending, the `Pacer` sleeps between hops, and the `Outcome` says when the
command has failed. Only this file reads the clock.
"""

import contextlib
import time
from collections.abc import Iterator

from tsedge.live.feed import FeedOptions
from tsedge.live.outcome import Outcome
from tsedge.live.pacing import Pacer
from tsedge.live.pcm import PcmFormat
from tsedge.live.router import Router, RoutingOptions, Sink, Topic
from tsedge.live.silence import SilenceWatch, silence_limit
from tsedge.options import over_stored
from tsedge.read_options import ReadOptions
from tsedge.runtime.model import ExportedModel
from tsedge.runtime.source import Chunk, Outage, Source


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
        pcm: str | None = None,
    ) -> None:
        """`timeout` is the seconds that a live source has for its first sample; 0 is for ever.

        `pcm` is the encoding of raw binary samples, for a source that brings those in place of lines.
        """
        given = reading or ReadOptions()
        reading = over_stored(given, model.card.reading)
        feed = FeedOptions(
            reading=reading,
            needs_group=bool(given.group),
            pcm=PcmFormat(pcm, len(model.card.channels), reading.rate) if pcm else None,
            expected=model.card.inputs,
            window=model.window,
        )
        if feed.pcm:
            source.expect_binary(feed.pcm.find_start)
        options = RoutingOptions(feed=feed, events=events, max_sensors=max_sensors)
        self._source = source
        self._timeout = timeout
        self._outcome = Outcome(source, model.window)
        self._router = Router(model, source, sink, options, self._outcome)
        self._pacer = Pacer()
        limit = silence_limit(source, model.window, rate=reading.rate or model.sample_rate)
        self._silence = SilenceWatch(self._router, source.problems, limit)

    def run(self) -> None:
        """Open events are closed however this ends."""
        # These run in reverse. The source is closed after the events, so that it can still publish their ends.
        with contextlib.ExitStack() as at_the_end:
            at_the_end.callback(self._source.problems.summarise)
            at_the_end.callback(self._source.close)
            items = at_the_end.enter_context(contextlib.closing(self._source.read()))
            at_the_end.callback(self._router.close_all_events)
            self._follow(items)
        self._outcome.conclude()

    def _follow(self, items: Iterator[Chunk | Outage]) -> None:
        started = time.monotonic()
        for item in items:
            now = time.monotonic()
            self._silence.check(now)
            if isinstance(item, Outage):
                self._outcome.note_outage(item.reason)
                self._router.interrupt_all(now)
            elif item.data:
                topic = self._router.take(item, now)
                if topic:
                    self._sleep_until_next_hop(topic, now)
            if not self._outcome.has_rows:
                is_promising = any(topic.feed.promising for topic in self._router.topics)
                self._outcome.check_timeout(self._timeout, now - started, is_promising)
        self._router.finish(time.monotonic())

    def _sleep_until_next_hop(self, topic: Topic, now: float) -> None:
        """Only a source with a single sensor is paced, since a sleep would hold up any other."""
        sensor = topic.sensors.get(None)
        if topic.name is not None or sensor is None:
            return
        seconds = self._pacer.rest(sensor.stream.count, topic.feed.wanted, now)
        if seconds:
            time.sleep(max(0, now + seconds - time.monotonic()))
