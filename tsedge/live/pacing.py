"""Sleeps through the samples that cannot complete a hop, since waking for each costs as much as the decision."""

import math

_SHORTEST, _LONGEST = 0.005, 0.1  # seconds


class Pacer:
    """Learns how fast one sensor's samples arrive. It wakes before the last of a hop, so no decision is late."""

    def __init__(self) -> None:
        self._samples, self._time, self._period = 0, -math.inf, 0.0

    def rest(self, samples: int, wanted: int, now: float) -> float:
        """Seconds to sleep, where `samples` have been classified so far and `wanted` more are needed."""
        if samples == self._samples:
            return 0
        period = (now - self._time) / (samples - self._samples)
        seconds = min(period, self._period) * (wanted - 0.5)  # one pause is no reason to sleep longer
        self._samples, self._time, self._period = samples, now, period
        return min(seconds, _LONGEST) if wanted > 2 and seconds > _SHORTEST else 0
