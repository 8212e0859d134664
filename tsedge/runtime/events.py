"""Turns decisions into start and end events: smoothing, then hysteresis, then a minimum duration."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tsedge.runtime.decision import Decision
from tsedge.storage.card import EventSettings

_MIN_UNKNOWN_WINDOWS = 0.5  # for which unknown input must last to be an event


@dataclass(frozen=True)
class Event:
    kind: Literal["start", "end"]
    label: str | None  # None for unknown input, and for a fault
    index: int  # of the event's first decision for a start, and of its last for an end
    time: float | str | None  # of the decision at `index`
    detected: int  # index of the decision that settled it
    confidence: float  # the highest smoothed probability so far
    fault: str | None = None  # that of the event's first decision


@dataclass(frozen=True)
class TrackRules:
    """Event settings at one hop, where durations count decisions."""

    decay: float  # the share of a smoothed level that the next decision keeps
    enter: float
    leave: float
    min_length: int

    @staticmethod
    def of(settings: EventSettings, hop: int) -> "TrackRules":
        decay = math.exp(-hop / settings.smoothing) if settings.smoothing else 0.0
        return TrackRules(decay, settings.enter, settings.leave, min_length=1 + math.ceil(settings.min_duration / hop))


@dataclass(frozen=True)
class EventRules:
    """For each kind of event. Exported C follows them too."""

    labelled: TrackRules
    unknown: TrackRules
    faults: TrackRules

    @staticmethod
    def of(settings: EventSettings, hop: int, window: int) -> "EventRules":
        # Known input is rejected now and then too, most of all where one class gives way to another.
        lasting = replace(EventSettings.usual(window, background=None), min_duration=_MIN_UNKNOWN_WINDOWS * window)
        return EventRules(
            labelled=TrackRules.of(settings, hop),
            unknown=TrackRules.of(lasting, hop),
            faults=TrackRules.of(EventSettings(), hop),
        )


class EventDetector:
    """Labels, unknown input and faults each have one event at a time. A gap in the stream ends them all."""

    def __init__(self, labels: Sequence[str], settings: EventSettings, hop: int, window: int = 0) -> None:
        self._labels = labels
        self._no_label_levels = [0.0] * len(labels)
        rules = EventRules.of(settings, hop, window)
        self._labelled = _Track(labels, rules.labelled, settings.background)
        self._unknown = _Track([None], rules.unknown)
        self._faults = _Track([None], rules.faults)

    def push(self, decisions: Iterable[Decision]) -> list[Event]:
        events = []
        for decision in decisions:
            if decision.fresh:
                events += self.close()
            if decision.fault is not None:
                events += self._labelled.close(decision.index)
                events += self._unknown.close(decision.index)
                events += self._faults.push(decision, [1.0])
                continue
            events += self._faults.close(decision.index)
            if not self._labels:
                continue
            is_unknown = decision.label is None
            if is_unknown or self._unknown.started:  # it costs nothing until something is rejected
                events += self._unknown.push(decision, [float(is_unknown)], earlier_levels=[0.0])
            events += self._labelled.push(decision, self._levels(decision))
        return events

    def close(self) -> list[Event]:
        """End the open events, and forget the past."""
        return [event for track in (self._labelled, self._unknown, self._faults) for event in track.close()]

    def _levels(self, decision: Decision) -> list[float]:
        """How much a decision speaks for each label. One without probabilities is taken for certain."""
        if decision.label is None:
            return self._no_label_levels
        return decision.probabilities.tolist() or [float(label == decision.label) for label in self._labels]


@dataclass(slots=True)
class _Episode:
    """Decisions in a row that speak for one label. It is an event once it is long enough."""

    position: int  # of its label
    first: Decision
    last: Decision
    length: int = 0  # in decisions
    peak: float = 0.0  # the highest level


class _Track:
    """One event at a time, for whichever of `labels` has the highest smoothed level."""

    def __init__(self, labels: Sequence[str | None], rules: TrackRules, background: str | None = None) -> None:
        self._labels = labels
        self._rules = rules
        self._eligible = [at for at, label in enumerate(labels) if label is None or label != background]
        self._levels: list[float] = []
        self._episode: _Episode | None = None

    @property
    def started(self) -> bool:
        """Whether a decision has come since the last `close`."""
        return bool(self._levels)

    def push(self, decision: Decision, new: list[float], earlier_levels: list[float] | None = None) -> list[Event]:
        """Smoothing starts from `earlier_levels`. Without them, the first decision is taken to have lasted."""
        before = self._levels or earlier_levels or new
        levels = [now + self._rules.decay * (old - now) for old, now in zip(before, new, strict=True)]
        self._levels = levels
        best = max(self._eligible, key=levels.__getitem__)
        is_entering = levels[best] >= self._rules.enter

        events = []
        if self._episode:
            has_faded = levels[self._episode.position] < self._rules.leave
            is_overtaken = is_entering and best != self._episode.position
            if has_faded or is_overtaken:
                events += self._end(decision.index)
        if not self._episode and is_entering:
            self._episode = _Episode(best, first=decision, last=decision)
        if episode := self._episode:
            episode.last = decision
            episode.length += 1
            episode.peak = max(episode.peak, levels[episode.position])
            if episode.length == self._rules.min_length:
                events.append(self._event("start", episode, decision.index))
        return events

    def close(self, detected: int | None = None) -> list[Event]:
        """`detected` is the index of the decision that ends the event, where it is not the event's own last."""
        if not self.started:
            return []
        self._levels = []
        return self._end(detected)

    def _end(self, detected: int | None) -> list[Event]:
        episode = self._episode
        self._episode = None
        if episode is None or episode.length < self._rules.min_length:
            return []
        return [self._event("end", episode, detected or episode.last.index)]

    def _event(self, kind: Literal["start", "end"], episode: _Episode, detected: int) -> Event:
        decision = episode.first if kind == "start" else episode.last
        return Event(
            kind=kind,
            label=self._labels[episode.position],
            index=decision.index,
            time=decision.time,
            detected=detected,
            confidence=episode.peak,
            fault=episode.first.fault,
        )
