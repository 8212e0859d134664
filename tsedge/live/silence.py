"""Ends the streams, and with them the events, of sensors that have stopped sending."""

import math

from tsedge.live.router import Router, Topic
from tsedge.runtime.problems import ProblemLog
from tsedge.runtime.source import Source

_MIN_SILENT_SECONDS = 5.0
_SILENT_WINDOWS = 2  # a silence must also last as long as this many windows
_CHECK_SECONDS = 0.5  # between two looks at the sensors
_SILENCES = "silences"  # the kind of problem, as the log counts it


def silence_limit(source: Source, window: int, rate: float | None) -> float:
    """The seconds without a sample that break a stream. There is no limit unless samples are due at a known rate."""
    if not source.live or not rate:
        return math.inf
    return max(_MIN_SILENT_SECONDS, _SILENT_WINDOWS * window / rate)


class SilenceWatch:
    def __init__(self, router: Router, problems: ProblemLog, limit: float) -> None:
        self._router = router
        self._problems = problems
        self._limit = limit  # seconds
        self._last_check = 0.0

    def check(self, now: float) -> None:
        """Call this for each item of the source; it looks only now and then."""
        if now - self._last_check < _CHECK_SECONDS:
            return
        self._last_check = now
        for topic in self._router.topics:
            self._check_topic(topic, now)

    def _check_topic(self, topic: Topic, now: float) -> None:
        # Interrupting a topic marks all its sensors as silent, so those to report are picked first.
        active = [sensor for sensor in topic.sensors.values() if not sensor.silent]
        fallen_silent = [sensor for sensor in active if now - sensor.last_heard > self._limit]
        if not topic.silent and now - topic.last_heard > self._limit:
            self._router.interrupt(topic, now)
        for sensor in fallen_silent:
            self._router.end_stream(topic, sensor)
            self._problems.add(
                _SILENCES,
                f"{sensor.name} has sent no sample for {self._limit:.0f} s; its next decision needs a full window",
            )
