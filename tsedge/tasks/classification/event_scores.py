"""Scores and tunes events, with the runtime's own detector."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.recordings import label_key
from tsedge.data.windows import Windows
from tsedge.errors import unknown
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import Event, EventDetector
from tsedge.storage.card import EventSettings
from tsedge.tasks.classification.predictions import ClassPredictions

_SECONDS_PER_HOUR = 3600
_MISS_COST = 12  # false alarms that one missed event is as bad as

# The settings that tuning tries. Durations are in windows.
_SMOOTHINGS = (0, 0.125, 0.25, 0.5, 1)
_ENTER_LEVELS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_MIN_DURATIONS = (0, 0.25, 0.5, 1)
_ENTER_OVER_LEAVE = 3


@dataclass(frozen=True)
class Tally:
    found: int
    false_alarms: int
    recall: float | None
    false_alarms_per_hour: float | None  # None without a sample rate
    delay_samples: float | None  # median, from an event's start until it is reported
    delay_seconds: float | None

    def line(self, events: int) -> str:
        line = f"{self.found} of {events} found, {self.false_alarms} false alarms"
        if self.false_alarms_per_hour is not None:
            line += f" ({self.false_alarms_per_hour:.1f} an hour)"
        if self.delay_seconds is not None:
            line += f", median delay {self.delay_seconds:.1f} s"
        elif self.delay_samples is not None:
            line += f", median delay {self.delay_samples:g} samples"
        return line


@dataclass(frozen=True)
class EventScores(Tally):
    events: int
    hours: float | None
    raw: Tally  # of taking each run of equal decisions as an event

    def lines(self, tuned_here: bool = False) -> list[str]:
        caveat = ", with settings tuned on validation data" if tuned_here else ""
        return [
            f"events: {self.line(self.events)}{caveat}",
            f"events without smoothing, for comparison: {self.raw.line(self.events)}",
        ]


def background_class(windows: Windows, named: str | None) -> str | None:
    """The class that is no event: the one named, or where labels change, one that fills over half the time."""
    labels = windows.corpus.labels
    if named is not None:
        for label in labels:
            if label_key(label) == label_key(named):
                return label
        raise unknown("--background class", named, labels)
    counts = windows.class_counts()
    if windows.corpus.continuous and counts.max() > counts.sum() / 2:
        return labels[counts.argmax()]
    return None


@dataclass(frozen=True)
class _TrueEvents:
    """An entry for each. Positions are those of the corpus."""

    stretches: Array  # the unbroken stretch of decisions that it lies in
    classes: Array
    starts: Array
    stops: Array

    def __len__(self) -> int:
        return len(self.starts)

    @staticmethod
    def within(corpus: Corpus, stretch_starts: Array, stretch_stops: Array, background: str | None) -> "_TrueEvents":
        edges = np.r_[corpus.run_starts, len(corpus.samples)]
        rows = []
        for stretch, (start, stop) in enumerate(zip(stretch_starts, stretch_stops, strict=True)):
            first_run = np.searchsorted(edges, start, "right") - 1
            for run in range(first_run, np.searchsorted(edges, stop)):
                target = corpus.run_targets[run]
                if corpus.labels[target] != background:
                    rows.append((stretch, target, max(edges[run], start), min(edges[run + 1], stop)))
        return _TrueEvents(*np.array(rows, np.int64).reshape(-1, 4).T)


class Replay:
    """Decisions as a stream would give them, beside the true events of the stretches that they cover."""

    def __init__(self, predictions: ClassPredictions, background: str | None) -> None:
        windows = predictions.windows
        corpus = windows.corpus
        self._window = windows.length
        self._step = predictions.step
        self._rate = corpus.inputs.rate
        self._model_labels = corpus.labels[: predictions.probabilities.shape[1]]
        self._class_of = {label: target for target, label in enumerate(corpus.labels)}

        spans = np.searchsorted(corpus.spans[:, 0], windows.starts, "right")
        begins_stretch = np.r_[True, (np.diff(windows.starts) != predictions.step) | (np.diff(spans) != 0)]
        ends_stretch = np.roll(begins_stretch, -1)
        ends = windows.starts + windows.length
        self._decisions = [
            replace(decision, index=end, fresh=fresh)
            for decision, end, fresh in zip(predictions.decisions, ends.tolist(), begins_stretch.tolist(), strict=True)
        ]
        self._stretch_starts = windows.starts[begins_stretch]
        samples = int((ends[ends_stretch] - self._stretch_starts).sum())
        self.hours = samples / self._rate / _SECONDS_PER_HOUR if self._rate else None
        self.truth = _TrueEvents.within(corpus, self._stretch_starts, ends[ends_stretch], background)

    def with_settings(self, settings: EventSettings) -> Tally:
        return self._tally(self._decisions, settings)

    def without_smoothing(self, background: str | None) -> Tally:
        certain = np.eye(len(self._model_labels))
        decisions = [replace(one, probabilities=certain[one.probabilities.argmax()]) for one in self._decisions]
        return self._tally(decisions, EventSettings(background=background))

    def _tally(self, decisions: list[Decision], settings: EventSettings) -> Tally:
        """A detected event that finds no true one is a false alarm."""
        detector = EventDetector(self._model_labels, settings, self._step, self._window)
        events = detector.push(decisions) + detector.close()
        reported_at: Array = np.full(len(self.truth), np.inf)
        false_alarms = 0
        for label, start, end in _class_events(events):
            found = self._found_by(label, start, end)
            reported_at[found] = np.minimum(reported_at[found], start.detected)
            if not found.any():
                false_alarms += 1

        delays = np.maximum(0, reported_at - self.truth.starts)[np.isfinite(reported_at)]
        delay = float(np.median(delays)) if len(delays) else None
        return Tally(
            found=len(delays),
            false_alarms=false_alarms,
            recall=len(delays) / len(self.truth) if len(self.truth) else None,
            false_alarms_per_hour=false_alarms / self.hours if self.hours else None,
            delay_samples=delay,
            delay_seconds=delay / self._rate if self._rate and delay is not None else None,
        )

    def _found_by(self, label: str, start: Event, end: Event) -> Array:
        """The true events of its class that a detected one overlaps, or that ended at most a window before it."""
        truth = self.truth
        stretch = np.searchsorted(self._stretch_starts, start.index - self._window, "right") - 1
        is_near = (start.index <= truth.stops + self._window) & (end.index > truth.starts)
        found: Array = is_near & (truth.stretches == stretch) & (truth.classes == self._class_of[label])
        return found


def _class_events(events: Iterable[Event]) -> Iterator[tuple[str, Event, Event]]:
    """The label, start and end of each event of a class. One without a label is no find and no false alarm."""
    starts: dict[str, Event] = {}
    for event in events:
        if event.label is None:
            continue
        if event.kind == "start":
            starts[event.label] = event
        else:
            yield event.label, starts.pop(event.label), event


def score_events(predictions: ClassPredictions, settings: EventSettings) -> EventScores:
    replay = Replay(predictions, settings.background)
    return EventScores(
        **vars(replay.with_settings(settings)),
        events=len(replay.truth),
        hours=replay.hours,
        raw=replay.without_smoothing(settings.background),
    )


def tune(predictions: ClassPredictions, default: EventSettings) -> EventSettings:
    """The settings whose misses and false alarms cost least on held-out decisions."""
    replay = Replay(predictions, default.background)
    if not len(replay.truth):
        return default
    window = predictions.windows.length
    axes = (_SMOOTHINGS, _ENTER_LEVELS, _MIN_DURATIONS)
    candidates = [
        EventSettings(
            smoothing=smoothing * window,
            enter=enter,
            leave=enter / _ENTER_OVER_LEAVE,
            min_duration=duration * window,
            background=default.background,
        )
        for smoothing, enter, duration in itertools.product(*axes)
    ]
    tallies = map(replay.with_settings, candidates)
    costs = np.array([tally.false_alarms - _MISS_COST * tally.found for tally in tallies])
    return candidates[_with_neighbours(costs.reshape([len(axis) for axis in axes])).argmin()]


def _with_neighbours(costs: Array) -> Array:
    """Each cost plus those of the settings around it. There are few events, so a lone best is luck."""
    for axis, size in enumerate(costs.shape):
        before = costs.take(np.arange(size) - 1, axis, mode="clip")
        after = costs.take(np.arange(size) + 1, axis, mode="clip")
        costs = costs + (before + after) / 2
    return costs
