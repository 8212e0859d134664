"""Scores and tunes events, with the runtime's own detector."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import label_key
from tsedge.data.windows import Windows
from tsedge.errors import unknown
from tsedge.runtime.events import Event, EventDetector
from tsedge.runtime.stream import Decision
from tsedge.storage.card import EventSettings
from tsedge.tasks.classification.predictions import Predictions

_MISS_COST = 12  # false alarms that one missed event is as bad as


@dataclass(frozen=True)
class Tally:
    found: int
    false_alarms: int
    recall: float | None
    false_alarms_per_hour: float | None  # None without a sample rate
    delay_samples: float | None  # median, from an event's start until it is reported
    delay_seconds: float | None


@dataclass(frozen=True)
class EventScores(Tally):
    events: int
    hours: float | None
    raw: Tally  # of taking each run of equal decisions as an event

    def lines(self) -> list[str]:
        def line(tally: Tally) -> str:
            hourly = "" if tally.false_alarms_per_hour is None else f" ({tally.false_alarms_per_hour:.1f} an hour)"
            delay = (
                f"{tally.delay_seconds:.1f} s"
                if tally.delay_seconds is not None
                else f"{tally.delay_samples or 0:g} samples"
            )
            delay = f", median delay {delay}" if tally.found else ""
            return f"{tally.found} of {self.events} found, {tally.false_alarms} false alarms{hourly}{delay}"

        return [f"events: {line(self)}", f"events without smoothing, for comparison: {line(self.raw)}"]


def background_class(windows: Windows, named: str | None) -> str | None:
    """The class that is no event: the one named, or where labels change, one that fills over half the time."""
    labels = windows.corpus.labels
    if named is not None:
        keys = list(map(label_key, labels))
        if label_key(named) not in keys:
            raise unknown("--background class", named, labels)
        return labels[keys.index(label_key(named))]
    counts = windows.class_counts()
    return labels[counts.argmax()] if windows.corpus.continuous and 2 * counts.max() > counts.sum() else None


class Replay:
    """Decisions beside the true events of the stretches that they cover. Positions are those of the corpus."""

    def __init__(self, predictions: Predictions, background: str | None) -> None:
        windows, corpus = predictions.windows, predictions.windows.corpus
        self._window, self._step, self._rate = windows.length, predictions.step, corpus.inputs.rate
        self._labels = corpus.labels[: predictions.probabilities.shape[1]]
        self._codes = {label: code for code, label in enumerate(corpus.labels)}
        span = np.searchsorted(corpus.spans[:, 0], windows.starts, "right")
        fresh = np.r_[True, (np.diff(windows.starts) != predictions.step) | (np.diff(span) != 0)]
        ends = windows.starts + windows.length
        self._decisions = [
            replace(decision, index=end, fresh=first)
            for decision, end, first in zip(predictions.decisions, ends.tolist(), fresh.tolist(), strict=True)
        ]
        self._starts, stops = windows.starts[fresh], ends[np.roll(fresh, -1)]
        self.samples = int((stops - self._starts).sum())
        edges = np.r_[corpus.run_starts, len(corpus.samples)]
        truth = [
            (stretch, corpus.run_targets[run], max(edges[run], start), min(edges[run + 1], stop))
            for stretch, (start, stop) in enumerate(zip(self._starts, stops, strict=True))
            for run in range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop))
            if corpus.labels[corpus.run_targets[run]] != background
        ]
        self.truth = np.array(truth, np.int64).reshape(-1, 4)  # stretch, class, start, stop

    def tuned(self, settings: EventSettings) -> Tally:
        return self._tally(self._decisions, settings)

    def raw(self, background: str | None) -> Tally:
        certain = np.eye(len(self._labels))
        decisions = [replace(one, probabilities=certain[one.probabilities.argmax()]) for one in self._decisions]
        return self._tally(decisions, EventSettings(background=background))

    def _tally(self, decisions: list[Decision], settings: EventSettings) -> Tally:
        """A true event is found by a detected one of its class that overlaps it or starts within a window of
        its end. A detected event that finds none is a false alarm."""
        detector = EventDetector(self._labels, settings, self._step, self._window)
        events = detector.push(decisions) + detector.close()
        reported: Array = np.full(len(self.truth), np.inf)
        stretch, target, start, stop = self.truth.T
        false = 0
        for label, first, last in _class_events(events):
            its = np.searchsorted(self._starts, first.index - self._window, "right") - 1
            near = (first.index <= stop + self._window) & (last.index > start)
            matches = near & (stretch == its) & (target == self._codes[label])
            reported[matches] = np.minimum(reported[matches], first.detected)
            false += not matches.any()
        delays = np.maximum(0, reported - start)[np.isfinite(reported)]
        delay = float(np.median(delays)) if len(delays) else None
        return Tally(
            len(delays),
            false,
            len(delays) / len(self.truth) if len(self.truth) else None,
            false * 3600 * self._rate / self.samples if self._rate else None,
            delay,
            delay / self._rate if self._rate and delay is not None else None,
        )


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


def score_events(predictions: Predictions, settings: EventSettings) -> EventScores:
    replay, rate = Replay(predictions, settings.background), predictions.windows.corpus.inputs.rate
    hours = replay.samples / rate / 3600 if rate else None
    return EventScores(
        **vars(replay.tuned(settings)), events=len(replay.truth), hours=hours, raw=replay.raw(settings.background)
    )


def tune(predictions: Predictions, default: EventSettings) -> EventSettings:
    """The settings whose misses and false alarms cost least on held-out decisions.

    Costs are averaged with those of neighbouring settings: there are few events, and a lone best is luck.
    """
    replay, window = Replay(predictions, default.background), predictions.windows.length
    if not len(replay.truth):
        return default
    axes = ([0, 0.125, 0.25, 0.5, 1], [0.3, 0.4, 0.5, 0.6, 0.7, 0.8], [0, 0.25, 0.5, 1])
    candidates = [
        EventSettings(smoothing * window, enter, enter / 3, duration * window, default.background)
        for smoothing, enter, duration in itertools.product(*axes)
    ]
    tallies = map(replay.tuned, candidates)
    costs = np.reshape([tally.false_alarms - _MISS_COST * tally.found for tally in tallies], list(map(len, axes)))
    for axis in range(costs.ndim):
        at = np.arange(costs.shape[axis])
        costs = costs + (costs.take(at - 1, axis, mode="clip") + costs.take(at + 1, axis, mode="clip")) / 2
    return candidates[costs.argmin()]
