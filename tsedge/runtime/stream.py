"""Samples in, decisions out: for one sensor, or for many in one batched call."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.runtime import frames
from tsedge.runtime.classes import Classes
from tsedge.runtime.runner import Runner
from tsedge.signal.conditioner import Conditioner, Piece
from tsedge.signal.dates import shown_time
from tsedge.signal.time_units import TimeColumn, UnknownUnit
from tsedge.signal.timeline import Stretch, Timeline
from tsedge.storage.card import Card

_BLANKS = 32
_RECENT = 2048  # timestamps that are kept: more than a resampler holds back
_FLOAT = np.dtype(np.float32)
# The byte of a float32 that holds its sign and most of its exponent. `_SIZES` makes it ASCII if the number is modest.
_EXPONENTS = slice(3 if sys.byteorder == "little" else 0, None, 4)
_SIZES = bytes(0 if 2.0 ** (2 * (top & 0x7F) - 125) <= limits.MAGNITUDE else 0xFF for top in range(256))


@dataclass(slots=True, eq=False)
class Decision:
    """The model's answer for `samples[index - window : index]`."""

    index: int
    label: str | None  # None: far from every class, or a fault
    probabilities: Array
    embedding: Array | None = None
    fresh: bool = False  # the first decision, or the first after a gap
    time: float | str | None = None  # of the window's last sample, where the source has times
    fault: str | None = None  # which channels have failed, and how


class Stream:
    """One sensor's way through a model. Streams share the model, never state."""

    def __init__(self, card: Card, classes: Classes, runner: Runner, lane: int = 0, ratio: float = 1.0) -> None:
        self._classes, self._runner, self._hop, self._window = classes, runner, card.hop, card.window
        self._buffer = runner.samples[lane]
        self._row = self._buffer.shape[1:]
        self._bytes, self._sample_size = self._buffer.data.cast("B"), self._buffer[0].nbytes
        self._probabilities = runner.outputs["probabilities"][lane]
        self._shares: Any = self._probabilities.data
        self._embedding = runner.outputs["embedding"][lane] if "embedding" in runner.outputs else None
        self._fault_scores: Any = runner.outputs["faults"][lane].data if card.faults else memoryview(b"")
        self._ratio, self._card = ratio, card
        self._fill = self._wait = 0  # samples in the buffer; steps before the next decision
        self._direct = False  # whether clean samples may go past the conditioner
        self._blanks: list[tuple[Decision, Any]] = []
        self.overflows = 0  # decisions withheld because the model's output was not finite
        self.reset()

    @property
    def count(self) -> int:
        """The samples so far, as `index` counts them."""
        return self._count

    @property
    def wanted(self) -> int:
        """Samples that can wait to be pushed together, since fewer complete no hop."""
        steady = self._direct and not (self.timeline and self.timeline.waiting)
        return self._hop - self._fill if steady and self._hop <= self._window else 1

    def reset(self) -> None:
        """Start again as a new stream: `index` counts from 0."""
        self.conditioner = Conditioner(self._ratio)
        self.timeline: Timeline | None = None
        self._ticks = np.empty(0)  # of the last samples
        self._count = 0
        self._restart()

    def gap(self) -> list[Decision]:
        """Say that samples were lost, or have ended. `index` goes on; the next decision needs a full window.

        Returns the decisions that were still held back, for a resampler or for timestamps to show their clock.
        """
        decisions = self._follow(self.timeline.finish()) if self.timeline else []
        return decisions + self._timed(self._drain(self.conditioner.finish))

    def retime(self, ratio: float, timeline: Timeline | None) -> None:
        """After `gap`, go on at this ratio of rates, or by the timestamps of this timeline."""
        self.conditioner.retime(ratio)
        self.timeline = timeline

    def push(self, samples: ArrayLike, times: ArrayLike | None = None) -> list[Decision]:
        """Take (n, channels) samples, for any n, and return the decisions that they complete.

        `times` has the time of each, in seconds. They show the rate, gaps, and samples that are out of order.
        """
        if times is not None:
            return self._push_timed(self._check(samples), times)
        # A step leaves the caches cold, and then each call into numpy costs microseconds. Bytes cost less.
        values: Any = samples
        if type(values) is not np.ndarray or values.dtype is not _FLOAT or values.shape[1:] != self._row:
            if frames.is_frame(values) and self._has_times(values):
                return self._push_frame(values)
            values = self._check(values)
        if not self._direct or not (data := values.tobytes())[_EXPONENTS].translate(_SIZES).isascii():
            return self._run(self._hops(values, None))
        fill, count, size = self._fill, self._count, self._sample_size
        new = len(data) // size
        end, self._count = fill + new, count + new
        if end > self._hop or (end == self._hop and self._wait):
            return self._run(self._cut(values, range(count + 1, self._count + 1)))
        self._bytes[fill * size : end * size] = data
        if end < self._hop:
            self._fill = end
            return []
        self._fill = 0
        self._runner.step(True)
        return self._decide(self._count)

    def _has_times(self, frame: Any) -> bool:
        """The first frame settles that, unless the stream was given a rate to resample from."""
        first = not self._count and not self.timeline and self._ratio == 1
        if first and (column := frames.time_column(frame, self._card)):
            self.timeline = Timeline(column, ReadOptions(), self._card.inputs)
        return self.timeline is not None

    def _push_frame(self, frame: Any) -> list[Decision]:
        assert self.timeline is not None
        column = self.timeline.column
        try:
            return self._push_timed(self._check(frame), frames.ticks(frame, column))
        except UnknownUnit:
            raise TsedgeError(
                f"column {quoted(column.name)} names no unit, and gives the model's rate in none; "
                "name the unit, as in time_ms, or leave the column out"
            ) from None

    def _push_timed(self, values: Array, times: ArrayLike) -> list[Decision]:
        ticks = np.asarray(times)
        if ticks.dtype.kind in "mM":  # numpy's durations and dates
            ticks = (ticks - np.zeros((), ticks.dtype)) / np.timedelta64(1, "s")
        if ticks.dtype.kind not in "fiu" or ticks.shape != (len(values),) or not np.isfinite(ticks).all():
            raise TsedgeError(f"times must be {len(values)} finite numbers of seconds, one for each sample")
        self.timeline = self.timeline or Timeline(TimeColumn(scale=1.0), ReadOptions(), self._card.inputs)
        return self._follow(self.timeline.push(values, ticks.astype(np.float64, copy=False)))

    def _follow(self, stretches: list[Stretch]) -> list[Decision]:
        decisions = []
        for stretch in stretches:
            if stretch.ratio is not None:
                decisions += self._timed(self._drain(partial(self.conditioner.retime, stretch.ratio)))
            self._ticks = np.concatenate([self._ticks[-_RECENT:], stretch.rows.ticks])
            values, lost = stretch.rows.values, stretch.lost
            decisions += self._timed(self.push(values) if lost is None else self._run(self._hops(values, lost)))
        return decisions

    def _timed(self, decisions: list[Decision]) -> list[Decision]:
        if self.timeline:
            for decision in decisions:
                tick = self._ticks.item(decision.index - self._count - 1)
                decision.time = shown_time(tick, self.timeline.column.form)
        return decisions

    def _drain(self, release: Callable[[], list[Piece]]) -> list[Decision]:
        """Decide on what the conditioner held back, as it gives that up."""
        self._catch_up()
        self._direct = False
        return self._run(self._cut_all(release()))

    def _check(self, samples: Any) -> Array:
        if frames.is_frame(samples):
            samples = frames.channels(samples, self._card)
        try:
            values = np.asarray(samples, np.float32)
        except (TypeError, ValueError) as error:
            raise TsedgeError(f"samples must be numbers of shape (n, {self._row[0]}): {error}") from None
        if values.shape[1:] == self._row:
            return values
        if values.ndim == 1 and (self._row == (1,) or len(values) in (0, *self._row)):
            return values.reshape(-1, *self._row)
        raise TsedgeError(f"the model takes {self._row[0]} channels, as (n, {self._row[0]}), but got {values.shape}")

    def _restart(self) -> None:
        # Every state depends on the last window alone, so what it holds now is gone by the next decision.
        self._fill = -self._window % self._hop
        self._wait = (self._window - 1) // self._hop
        self._fresh, self._direct = True, False

    def _catch_up(self) -> None:
        if self._direct and self.conditioner.count != self._count:
            self.conditioner.bypassed(self._count, self._buffer[self._fill - 1])

    def _hops(self, values: Array, lost: Array | None) -> Iterator[int]:
        self._catch_up()
        self._count += len(values)
        yield from self._cut_all(self.conditioner.push(values, lost))
        self._direct = self.conditioner.transparent

    def _cut_all(self, pieces: list[Piece]) -> Iterator[int]:
        for piece in pieces:
            if piece.fresh:
                self._restart()
            yield from self._cut(piece.values, piece.counts)

    def _cut(self, values: Array, counts: Any) -> Iterator[int]:
        """Fill the buffer. Each time it is full, yield the decision's index, or 0 while warming up."""
        buffer, fill, taken = self._buffer, self._fill, 0
        for end in range(self._hop - fill, len(values) + 1, self._hop):
            buffer[fill:] = values[taken:end]
            fill, taken = 0, end
            if self._wait:
                self._wait -= 1
                yield 0
            else:
                yield int(counts[end - 1])
        self._fill = fill + len(values) - taken
        buffer[fill : self._fill] = values[taken:]

    def _run(self, hops: Iterator[int]) -> list[Decision]:
        decisions = []
        for index in hops:
            self._runner.step(index > 0)
            if index:
                decisions += self._decide(index)
        return decisions

    def _decide(self, index: int) -> list[Decision]:
        shares = self._shares.tolist()
        top = max(shares)
        if not top < 2:  # a softmax is NaN throughout or not at all
            self.overflows += 1
            return []
        if not self._blanks:  # made many at a time, since only the first finds the caches cold
            rows = np.empty((_BLANKS, len(shares)), np.float32)
            self._blanks = [(Decision(0, None, row), row.data) for row in rows]
        (decision, probabilities), best = self._blanks.pop(), shares.index(top)
        probabilities[:] = self._shares
        decision.index, decision.fresh, self._fresh = index, self._fresh, False
        fault_scores = self._fault_scores.tolist()
        if self._embedding is None and not (fault_scores and max(fault_scores) > 0):
            decision.label = self._classes.labels[best]
        else:
            decision.embedding = None if self._embedding is None else self._embedding.copy()
            decision.label, decision.fault = self._classes.judge(best, decision.embedding, fault_scores)
        return [decision]


class Streams:
    """Many sensors, stepped together. Each has its own warm-up, gaps and reset."""

    def __init__(self, card: Card, classes: Classes, runner: Runner, ratio: float = 1.0) -> None:
        self._runner = runner
        self._streams = [Stream(card, classes, runner, lane, ratio) for lane in range(len(runner.samples))]

    def __len__(self) -> int:
        return len(self._streams)

    def reset(self, sensor: int) -> None:
        self._streams[sensor].reset()

    def push(self, samples: Sequence[ArrayLike] | Array) -> list[list[Decision]]:
        """Take (n, channels) samples for each sensor, where n may differ, and return each one's decisions."""
        if len(samples) != len(self):
            raise TsedgeError(f"got samples for {len(samples)} sensors, but there are {len(self)} streams")
        chunks = [stream._check(chunk) for stream, chunk in zip(self._streams, samples, strict=True)]
        hops = {lane: stream._hops(chunks[lane], None) for lane, stream in enumerate(self._streams)}
        decisions: list[list[Decision]] = [[] for _ in chunks]
        while ready := {lane: index for lane in hops if (index := next(hops[lane], None)) is not None}:
            if len(ready) == len(self):
                self._runner.step(any(ready.values()))
            else:
                self._runner.step_some(list(ready))
            for lane, index in ready.items():
                if index:
                    decisions[lane] += self._streams[lane]._decide(index)
        return decisions
