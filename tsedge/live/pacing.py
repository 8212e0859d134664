"""Sleeps through the samples that cannot complete a hop, since waking for each costs as much as the decision."""

import math

_MIN_SLEEP_SECONDS = 0.005  # a shorter sleep saves nothing
_MAX_SLEEP_SECONDS = 0.1  # bounds the delay if the sensor speeds up
_MIN_WANTED = 3  # samples; to sleep through fewer saves no waking
_WAKE_EARLY = 0.5  # sample periods before the last sample of the hop is due


class Pacer:
    """Learns how fast one sensor's samples arrive. It wakes before the last of a hop, so no decision is late."""

    def __init__(self) -> None:
        # All three are as of the last call that had new samples.
        self._samples = 0
        self._time = -math.inf
        self._period = 0.0  # seconds per sample

    def rest(self, samples: int, wanted: int, now: float) -> float:
        """Seconds to sleep, where the stream has had `samples` so far and needs `wanted` more."""
        if samples == self._samples:
            return 0
        latest_period = (now - self._time) / (samples - self._samples)
        period = min(latest_period, self._period)  # one pause is no reason to sleep longer
        self._samples = samples
        self._time = now
        self._period = latest_period

        seconds = period * (wanted - _WAKE_EARLY)
        if wanted < _MIN_WANTED or seconds <= _MIN_SLEEP_SECONDS:
            return 0
        return min(seconds, _MAX_SLEEP_SECONDS)
