"""Turns decisions into start and end events: smoothing, then hysteresis, then a minimum duration."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tsedge.runtime.stream import Decision
from tsedge.storage.card import EventSettings


@dataclass(frozen=True)
class Event:
    kind: Literal["start", "end"]
    label: str | None  # None for unknown input, and for a fault
    index: int  # of the first decision that belongs to the event, or of the last
    time: float | str | None  # of that decision
    detected: int  # index of the decision that settled it
    confidence: float  # the highest smoothed probability so far
    fault: str | None = None  # that of the event's first decision


class EventDetector:
    """Classes, unknown input and faults each have one event at a time. A gap in the stream ends them all."""

    def __init__(self, labels: Sequence[str], settings: EventSettings, hop: int, window: int = 0) -> None:
        self._classes = _Track(labels, settings, hop)
        # Known input is rejected now and then too, most of all where one class gives way to another.
        self._unknown = _Track([None], EventSettings(window / 4, enter=0.6, leave=0.4, min_duration=window / 2), hop)
        self._faults = _Track([None], EventSettings(), hop)
        self._no_class = [0.0] * len(labels)

    def push(self, decisions: Iterable[Decision]) -> list[Event]:
        events = []
        for decision in decisions:
            if decision.fresh:
                events += self.close()
            if decision.fault is not None:
                events += self._classes.close(decision.index) + self._unknown.close(decision.index)
                events += self._faults.push(decision, [1.0])
                continue
            events += self._faults.close(decision.index)
            rejected = decision.label is None
            if rejected or self._unknown.started:  # it costs nothing until something is rejected
                events += self._unknown.push(decision, [float(rejected)], since=[0.0])
            events += self._classes.push(decision, self._no_class if rejected else decision.probabilities.tolist())
        return events

    def close(self) -> list[Event]:
        """End the open events, and forget the past."""
        return [event for track in (self._classes, self._unknown, self._faults) for event in track.close()]


class _Track:
    """One event at a time, for whichever of `labels` has the highest level."""

    def __init__(self, labels: Sequence[str | None], settings: EventSettings, hop: int) -> None:
        self._labels, self._settings = labels, settings
        self._eligible = [at for at, label in enumerate(labels) if label is None or label != settings.background]
        self._keep = math.exp(-hop / settings.smoothing) if settings.smoothing else 0.0
        self._needed = 1 + math.ceil(settings.min_duration / hop)  # decisions
        self._levels: list[float] = []
        self._current = 0  # the position among `labels` of the open event
        self._peak = 0.0
        self._first: Decision | None = None  # of the open event, or of one that is still too short
        self._last: Decision | None = None
        self._length = 0

    @property
    def started(self) -> bool:
        """Whether a decision has come since the last `close`."""
        return bool(self._levels)

    def push(self, decision: Decision, now: list[float], since: list[float] | None = None) -> list[Event]:
        """`since` are the levels before the first decision; without them, it is taken to have lasted."""
        before = self._levels or since or now
        self._levels = levels = [new + self._keep * (old - new) for old, new in zip(before, now, strict=True)]
        best = max(self._eligible, key=levels.__getitem__)
        entering = levels[best] >= self._settings.enter
        events = []
        if self._first and (levels[self._current] < self._settings.leave or (entering and best != self._current)):
            events += self._end(decision.index)
        if not self._first and entering:
            self._current, self._first, self._length, self._peak = best, decision, 0, 0.0
        if self._first:
            self._last, self._length = decision, self._length + 1
            self._peak = max(self._peak, levels[self._current])
            if self._length == self._needed:
                events.append(self._event("start", self._first, decision.index))
        return events

    def close(self, detected: int | None = None) -> list[Event]:
        if not self.started:
            return []
        self._levels = []
        return self._end(detected or (self._last.index if self._last else 0))

    def _end(self, detected: int) -> list[Event]:
        events = []
        if self._first and self._last and self._length >= self._needed:
            events.append(self._event("end", self._last, detected))
        self._first = None
        return events

    def _event(self, kind: Literal["start", "end"], at: Decision, detected: int) -> Event:
        fault = self._first.fault if self._first else None
        return Event(kind, self._labels[self._current], at.index, at.time, detected, self._peak, fault)
