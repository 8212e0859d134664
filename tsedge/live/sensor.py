"""One sensor of a live source: its stream, and reports of what is wrong with its samples."""

from collections import Counter

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.live.feed import Batch
from tsedge.read_options import ReadOptions
from tsedge.runtime.model import ExportedModel
from tsedge.runtime.problems import ProblemLog
from tsedge.runtime.stream import Decision
from tsedge.signal.resample import rate_ratio
from tsedge.signal.time_units import TimeColumn
from tsedge.signal.timeline import Timeline, report_rate
from tsedge.tables.layout import Layout

_PROBLEMS = {
    "filled samples": "samples are missing, infinite or huge, and take the values before them",
    "gaps": "a gap; the next decision needs a full window",
    "repeated samples": "samples came twice, and count once",
    "changes of rate": "the sample rate has changed",
    "withheld decisions": "the values are too large for the model, so a decision is withheld",
}


class Sensor:
    def __init__(self, name: str, model: ExportedModel, reading: ReadOptions, problems: ProblemLog) -> None:
        self.name = name
        self.stream = model.stream()
        self._card, self._reading, self._problems = model.card, reading, problems
        self._layout: Layout | None = None
        self._first_window: list[Array] | None = []  # its samples so far; None once it has been looked at
        self._told_rate = False
        self._counts: Counter[str] = Counter()  # as last reported

    def push(self, batch: Batch) -> list[Decision]:
        """Raises where the timestamps cannot be brought to the model's rate."""
        try:
            decisions = self._begin(batch) if batch.layout is not self._layout or batch.anew else []
            before = self.stream.count
            decisions += self.stream.push(batch.values, batch.ticks)
        except TsedgeError as error:
            raise TsedgeError(f"{self.name}: {error}") from None
        self._report(before)
        self._look_at(batch.values)
        return decisions

    def gap(self) -> list[Decision]:
        before = self.stream.count
        try:
            decisions = self.stream.gap()
        except TsedgeError as error:
            raise TsedgeError(f"{self.name}: {error}") from None
        self._report(before)
        return decisions

    def _begin(self, batch: Batch) -> list[Decision]:
        """A table with another layout, or another recording, has its own clock."""
        decisions = self.gap()
        if batch.anew:
            self.stream.reset()
        columns, inputs = batch.layout.columns, self._card.inputs
        if columns.time is None:
            self.stream.retime(rate_ratio(self._reading.rate, inputs.rate), None)
        else:
            column = TimeColumn(batch.layout.names[columns.time], columns.time_scale, columns.time_format)
            self.stream.retime(1.0, Timeline(column, self._reading, inputs))
        self._told_rate = self._told_rate and batch.layout is self._layout
        self._layout, self._counts = batch.layout, self._count()
        return decisions

    def _count(self) -> Counter[str]:
        conditioner, timeline = self.stream.conditioner, self.stream.timeline
        return Counter(
            {
                "filled samples": conditioner.missing,
                "gaps": conditioner.gaps,
                "repeated samples": timeline.sorter.repeats if timeline else 0,
                "changes of rate": timeline.changes if timeline else 0,
                "withheld decisions": self.stream.overflows,
            }
        )

    def _report(self, count_before: int) -> None:
        counts = self._count()
        if counts != self._counts:
            where = f"{self.name}, among samples {count_before + 1:,} to {max(count_before + 1, self.stream.count):,}"
            for kind, count in (counts - self._counts).items():
                self._problems.add(kind, f"{where}: {_PROBLEMS[kind]}", count)
            self._told_rate = self._told_rate and counts["changes of rate"] == self._counts["changes of rate"]
            self._counts = counts
        if not self._told_rate and self.stream.count > count_before:
            self._told_rate = True
            report_rate(self.name, self.stream.timeline, self._reading.rate, self._card.sample_rate)

    def _look_at(self, values: Array) -> None:
        """Say once if the first window has an empty channel, or values unlike those of training."""
        if self._first_window is None:
            return
        card = self._card
        self._first_window.append(values[: card.window])
        if sum(map(len, self._first_window)) < card.window:
            return
        window, self._first_window = np.concatenate(self._first_window)[: card.window], None
        for at in np.flatnonzero(np.isnan(window).all(axis=0))[:1]:
            self._problems.add(
                "empty channels", f"{self.name}: the channel {quoted(card.channels[at])} has no values so far"
            )
        if card.scale and (doubt := card.scale.doubt(window, card.channels)):
            self._problems.add("sensors unlike the training data", f"{self.name}: {doubt}")
