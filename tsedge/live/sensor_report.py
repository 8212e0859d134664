"""Tells the user what is wrong with one sensor's samples, and how they are brought to the model's rate."""

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import quoted
from tsedge.runtime.problems import ProblemLog
from tsedge.runtime.stream import Stream
from tsedge.signal.rate_report import report_rate
from tsedge.storage.card import Card

# Kinds of problem, as the log counts them.
_FILLED = "filled samples"
_GAPS = "gaps"
_REPEATS = "repeated samples"
_RATE_CHANGES = "changes of rate"
_WITHHELD = "withheld decisions"
_EMPTY_CHANNELS = "empty channels"
_UNLIKE_TRAINING = "sensors unlike the training data"

_DESCRIPTIONS = {
    _FILLED: "samples are missing, infinite or huge, and take the values before them",
    _GAPS: "a gap; the next decision needs a full window",
    _REPEATS: "samples came twice, and count once",
    _RATE_CHANGES: "the sample rate has changed",
    _WITHHELD: "the values are too large for the model, so a decision is withheld",
}


class SensorReport:
    def __init__(self, name: str, stream: Stream, card: Card, problems: ProblemLog) -> None:
        self.stated_rate: float | None = None  # of the samples, by a header or the user
        self._name = name
        self._stream = stream
        self._card = card
        self._problems = problems
        self._reported = self._counts()
        self._rate_is_reported = False
        self._first_window_is_checked = False
        self._first_samples: list[Array] = []

    def restart_counts(self) -> None:
        """The stream has been given new parts, which count from zero."""
        self._reported = self._counts()

    def expect_new_rate(self) -> None:
        """Report the rate again, once further samples have gone through."""
        self._rate_is_reported = False

    def update(self, count_before: int) -> None:
        """Report what the stream has met since its count was `count_before`."""
        counts = self._counts()
        if counts != self._reported:
            self._report_increases(counts, first_sample=count_before + 1)
        if not self._rate_is_reported and self._stream.count > count_before:
            self._rate_is_reported = True
            report_rate(self._name, self._stream.timeline, self.stated_rate, self._card.sample_rate)

    def check_first_window(self, values: Array) -> None:
        """Call this with all samples. It says once if the first window has an empty channel, or unusual values."""
        if self._first_window_is_checked:
            return
        card = self._card
        self._first_samples.append(values[: card.window])
        if sum(len(part) for part in self._first_samples) < card.window:
            return
        window = np.concatenate(self._first_samples)[: card.window]
        self._first_samples = []
        self._first_window_is_checked = True

        is_empty = np.isnan(window).all(axis=0)
        if is_empty.any():
            channel = card.channels[int(is_empty.argmax())]
            self._problems.add(_EMPTY_CHANNELS, f"{self._name}: the channel {quoted(channel)} has no values so far")
        warning = card.scale.unit_warning(window, card.channels) if card.scale else None
        if warning:
            self._problems.add(_UNLIKE_TRAINING, f"{self._name}: {warning}")

    def _counts(self) -> dict[str, int]:
        """The stream's count of each kind of problem."""
        stream = self._stream
        timeline = stream.timeline
        return {
            _FILLED: stream.conditioner.missing,
            _GAPS: stream.conditioner.gaps,
            _REPEATS: timeline.sorter.repeats if timeline else 0,
            _RATE_CHANGES: timeline.changes if timeline else 0,
            _WITHHELD: stream.overflows,
        }

    def _report_increases(self, counts: dict[str, int], first_sample: int) -> None:
        last_sample = max(first_sample, self._stream.count)
        where = f"{self._name}, among samples {first_sample:,} to {last_sample:,}"
        for kind, count in counts.items():
            increase = count - self._reported[kind]
            if increase > 0:
                self._problems.add(kind, f"{where}: {_DESCRIPTIONS[kind]}", increase)
        if counts[_RATE_CHANGES] != self._reported[_RATE_CHANGES]:
            self.expect_new_rate()
        self._reported = counts
