"""Turns decisions into start and end events: smoothing, then hysteresis, then a minimum duration."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tsedge.runtime.card import EventSettings
from tsedge.runtime.stream import Decision


@dataclass(frozen=True)
class Event:
    kind: Literal["start", "end"]
    label: str
    index: int  # of the first decision that belongs to the event, or of the last
    time: float | str | None  # of that decision
    detected: int  # index of the decision that settled it
    confidence: float  # the highest smoothed probability so far


class EventDetector:
    """One event at a time. A gap in the stream ends the open one."""

    def __init__(self, labels: Sequence[str], settings: EventSettings, hop: int) -> None:
        self._labels, self._settings = labels, settings
        self._eligible = [at for at, label in enumerate(labels) if label != settings.background]
        self._keep = math.exp(-hop / settings.smoothing) if settings.smoothing else 0.0
        self._needed = 1 + math.ceil(settings.min_duration / hop)
        self._levels: list[float] = []
        self._class = 0
        self._peak = 0.0
        self._first: Decision | None = None  # of the open event, or of one that is still too short
        self._last: Decision | None = None
        self._length = 0

    def push(self, decisions: Iterable[Decision]) -> list[Event]:
        events = []
        for decision in decisions:
            if decision.fresh:
                events += self.close()
            now = decision.probabilities.tolist() if decision.label is not None else [0.0] * len(self._labels)
            before = self._levels or now
            self._levels = levels = [new + self._keep * (old - new) for old, new in zip(before, now, strict=True)]
            best = max(self._eligible, key=levels.__getitem__)
            entering = levels[best] >= self._settings.enter
            if self._first and (levels[self._class] < self._settings.leave or (entering and best != self._class)):
                events += self._end(decision.index)
            if not self._first and entering:
                self._class, self._first, self._length, self._peak = best, decision, 0, 0.0
            if self._first:
                self._last, self._length = decision, self._length + 1
                self._peak = max(self._peak, levels[self._class])
                if self._length == self._needed:
                    events.append(self._event("start", self._first, decision.index))
        return events

    def close(self) -> list[Event]:
        """End the open event, if there is one, and forget the past."""
        self._levels = []
        return self._end(self._last.index if self._last else 0)

    def _end(self, detected: int) -> list[Event]:
        started, self._first = self._first and self._length >= self._needed, None
        return [self._event("end", self._last, detected)] if started and self._last else []

    def _event(self, kind: Literal["start", "end"], at: Decision, detected: int) -> Event:
        return Event(kind, self._labels[self._class], at.index, at.time, detected, self._peak)
