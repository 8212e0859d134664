"""Samples in, decisions out: for one sensor, or for many in one batched call."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.runtime import frames
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.base import Decoder
from tsedge.runtime.runner import Runner
from tsedge.signal.conditioner import Conditioner, Piece
from tsedge.signal.dates import shown_time
from tsedge.signal.time_units import TimeColumn, UnknownUnit
from tsedge.signal.timeline import Stretch, Timeline

_KEPT_TIMESTAMPS = 2048  # more than a resampler holds back
_WARMING_UP = 0  # in place of a decision's index, for a step before the first window is full
_FLOAT32 = np.dtype(np.float32)
_ARRAY = np.ndarray  # Python does not cache the look-up of a name in numpy

# The top byte of a float32 holds its sign and the upper seven bits of its exponent, which bound its size.
_TOP_BYTES = slice(3 if sys.byteorder == "little" else 0, None, 4)
_EXPONENT_BITS = 0x7F  # of that byte
_EXPONENT_BIAS = 127


def _size_bound(top_byte: int) -> float:
    """What every float32 with this top byte is smaller than. The exponent's last bit is in the next byte."""
    largest_exponent = 2 * (top_byte & _EXPONENT_BITS) + 1 - _EXPONENT_BIAS
    return 2.0 ** (largest_exponent + 1)


_ASCII_IF_MODEST = bytes(0x00 if _size_bound(top) <= limits.MAGNITUDE else 0xFF for top in range(256))


def _all_modest(floats: bytes) -> bool:
    """Whether no number is NaN, infinite or huge. With the caches cold after a step, numpy would take microseconds."""
    return floats[_TOP_BYTES].translate(_ASCII_IF_MODEST).isascii()


class Stream:
    """One sensor's way through a model. Streams share the model, never state."""

    def __init__(self, decoder: Decoder, runner: Runner, lane: int = 0, ratio: float = 1.0) -> None:
        """`ratio` is that of the samples' rate and the model's, as `rate_ratio` gives it."""
        self._card = decoder.card
        self._hop = decoder.card.hop
        self._window = decoder.card.window
        self._ratio = ratio
        self._runner = runner
        self._read_decision = decoder.reader({name: rows[lane : lane + 1] for name, rows in runner.outputs.items()})

        self._buffer = runner.samples[lane]  # (hop, channels): the samples of the next step
        self._buffer_bytes = self._buffer.data.cast("B")
        self._sample_shape = self._buffer.shape[1:]
        self._sample_bytes = self._buffer[0].nbytes
        self._hop_bytes = self._buffer.nbytes

        self._buffered = 0  # samples
        self._warm_up_steps = 0  # that are left before the next decision
        self._fresh = True  # whether the next decision is the first after a start or a gap
        self._direct = False  # whether clean samples may go past the conditioner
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
        if steady and self._hop <= self._window:
            return self._hop - self._buffered
        return 1

    def reset(self) -> None:
        """Start again as a new stream: `index` counts from 0."""
        self.conditioner = Conditioner(self._ratio)
        self.timeline: Timeline | None = None
        self._timestamps = np.empty(0)  # of the last samples
        self._count = 0
        self._start_window()

    def gap(self) -> list[Decision]:
        """Say that samples were lost, or have ended. `index` goes on; the next decision needs a full window.

        Returns the decisions that were still held back, for a resampler or for timestamps to show their clock.
        """
        decisions = self._follow(self.timeline.finish()) if self.timeline else []
        return decisions + self._with_times(self._drain(self.conditioner.finish))

    def retime(self, ratio: float, timeline: Timeline | None) -> None:
        """After `gap`, go on at this ratio of rates, or by the timestamps of this timeline."""
        self.conditioner.retime(ratio)
        self.timeline = timeline

    def push(self, samples: ArrayLike, times: ArrayLike | None = None) -> list[Decision]:
        """Take (n, channels) samples, for any n, and return the decisions that they complete.

        `times` has the time of each, in seconds. They show the rate, gaps, and samples that are out of order.
        """
        if times is not None:
            return self._push_timed(self._checked(samples), times)

        values: Any = samples
        is_ready = type(values) is _ARRAY and values.dtype is _FLOAT32 and values.shape[1:] == self._sample_shape
        if not is_ready:
            if frames.is_frame(values) and self._frames_have_times(values):
                return self._push_frame(values)
            values = self._checked(values)
        floats = values.tobytes()
        if not (self._direct and _all_modest(floats)):
            return self._run(self._condition(values))

        # The usual case, clean samples within one hop, is handled here as bytes, without a call into numpy.
        size = len(floats)
        if size == self._hop_bytes and not self._buffered and not self._warm_up_steps:
            self._buffer_bytes[:] = floats
            self._count += self._hop
        else:
            start = self._buffered * self._sample_bytes
            end = start + size
            if end > self._hop_bytes or (end == self._hop_bytes and self._warm_up_steps):
                return self._run(self._fill_directly(floats))
            self._buffer_bytes[start:end] = floats
            new = size // self._sample_bytes
            self._count += new
            if end < self._hop_bytes:
                self._buffered += new
                return []
            self._buffered = 0
        self._runner.step(True)
        return self._decide(self._count)

    def _checked(self, samples: Any) -> Array:
        """Whatever was pushed, as float32 (n, channels)."""
        (channels,) = self._sample_shape
        if frames.is_frame(samples):
            samples = frames.channels(samples, self._card)
        try:
            values = np.asarray(samples, np.float32)
        except (TypeError, ValueError) as error:
            raise TsedgeError(f"samples must be numbers of shape (n, {channels}): {error}") from None
        if values.shape[1:] == self._sample_shape:
            return values
        is_unambiguous_list = values.ndim == 1 and (channels == 1 or len(values) in (0, channels))
        if is_unambiguous_list:
            return values.reshape(-1, channels)
        raise TsedgeError(f"the model takes {channels} channels, as (n, {channels}), but got {values.shape}")

    # Samples with timestamps go through a timeline first.

    def _frames_have_times(self, frame: Any) -> bool:
        """The first frame settles that, unless the stream was given a rate to resample from."""
        if not self._count and not self.timeline and self._ratio == 1:
            column = frames.time_column(frame, self._card)
            if column:
                self.timeline = Timeline(column, ReadOptions(), self._card.inputs)
        return self.timeline is not None

    def _push_frame(self, frame: Any) -> list[Decision]:
        assert self.timeline is not None
        column = self.timeline.column
        try:
            return self._push_timed(self._checked(frame), frames.ticks(frame, column))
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
        if not self.timeline:
            self.timeline = Timeline(TimeColumn(scale=1.0), ReadOptions(), self._card.inputs)
        return self._follow(self.timeline.push(values, ticks.astype(np.float64, copy=False)))

    def _follow(self, stretches: list[Stretch]) -> list[Decision]:
        decisions = []
        for stretch in stretches:
            if stretch.ratio is not None:
                decisions += self._with_times(self._drain(partial(self.conditioner.retime, stretch.ratio)))
            self._timestamps = np.concatenate([self._timestamps[-_KEPT_TIMESTAMPS:], stretch.rows.ticks])
            if stretch.lost is None:
                new_decisions = self.push(stretch.rows.values)
            else:
                new_decisions = self._run(self._condition(stretch.rows.values, stretch.lost))
            decisions += self._with_times(new_decisions)
        return decisions

    def _with_times(self, decisions: list[Decision]) -> list[Decision]:
        if self.timeline:
            for decision in decisions:
                samples_since = self._count - decision.index
                decision.time = shown_time(self._timestamps.item(-1 - samples_since), self.timeline.column.form)
        return decisions

    # The conditioner fills holes and resamples. Each of these generators yields once for each step that is due.

    def _steps(self, values: Array) -> Iterator[int]:
        """For any samples."""
        floats = values.tobytes()
        return self._fill_directly(floats) if self._direct and _all_modest(floats) else self._condition(values)

    def _fill_directly(self, floats: bytes) -> Iterator[int]:
        """For clean samples, which may go past the conditioner."""
        first_index = self._count + 1
        self._count += len(floats) // self._sample_bytes
        return self._fill(floats, range(first_index, self._count + 1))

    def _condition(self, values: Array, lost: Array | None = None) -> Iterator[int]:
        self._catch_up_conditioner()
        self._count += len(values)
        yield from self._fill_from_pieces(self.conditioner.push(values, lost))
        self._direct = self.conditioner.transparent

    def _drain(self, release: Callable[[], list[Piece]]) -> list[Decision]:
        """Decide on what the conditioner held back, as it gives that up."""
        self._catch_up_conditioner()
        self._direct = False
        return self._run(self._fill_from_pieces(release()))

    def _catch_up_conditioner(self) -> None:
        """Tell it of the samples that went past it, since it fills a hole with the last of them."""
        if self._direct and self.conditioner.count != self._count:
            self.conditioner.bypassed(self._count, self._buffer[self._buffered - 1])

    def _fill_from_pieces(self, pieces: list[Piece]) -> Iterator[int]:
        for piece in pieces:
            if piece.fresh:
                self._start_window()
            yield from self._fill(piece.values.astype(np.float32, copy=False).tobytes(), piece.counts)

    def _start_window(self) -> None:
        # Every state depends on the last window alone, so what it holds now is gone by the next decision.
        self._buffered = self._card.lead_in
        self._warm_up_steps = (self._window - 1) // self._hop
        self._fresh = True
        self._direct = False

    def _fill(self, floats: bytes, indices: Any) -> Iterator[int]:
        """Each time the buffer is full, yield the index of its last sample, or `_WARMING_UP`."""
        sample_bytes = self._sample_bytes
        start = self._buffered * sample_bytes  # in the buffer
        taken = 0
        for end in range(self._hop_bytes - start, len(floats) + 1, self._hop_bytes):
            self._buffer_bytes[start:] = floats[taken:end]
            start = 0
            taken = end
            if self._warm_up_steps:
                self._warm_up_steps -= 1
                yield _WARMING_UP
            else:
                yield int(indices[end // sample_bytes - 1])
        rest = floats[taken:]
        self._buffer_bytes[start : start + len(rest)] = rest
        self._buffered = (start + len(rest)) // sample_bytes

    def _run(self, steps: Iterator[int]) -> list[Decision]:
        decisions = []
        for index in steps:
            self._runner.step(index != _WARMING_UP)
            if index != _WARMING_UP:
                decisions += self._decide(index)
        return decisions

    def _decide(self, index: int) -> list[Decision]:
        """The decision of the last step, unless the model has overflowed."""
        decision = self._read_decision()
        if decision is None:
            self.overflows += 1
            return []
        decision.index = index
        decision.fresh = self._fresh
        self._fresh = False
        return [decision]


class Streams:
    """Many sensors, stepped together. Each has its own warm-up, gaps and reset."""

    def __init__(self, decoder: Decoder, runner: Runner, ratio: float = 1.0) -> None:
        self._runner = runner
        self._streams = [Stream(decoder, runner, lane, ratio) for lane in range(len(runner.samples))]

    def __len__(self) -> int:
        return len(self._streams)

    def reset(self, sensor: int) -> None:
        self._streams[sensor].reset()

    def push(self, samples: Sequence[ArrayLike] | Array) -> list[list[Decision]]:
        """Take (n, channels) samples for each sensor, where n may differ, and return each one's decisions."""
        if len(samples) != len(self):
            raise TsedgeError(f"got samples for {len(samples)} sensors, but there are {len(self)} streams")
        chunks = [stream._checked(chunk) for stream, chunk in zip(self._streams, samples, strict=True)]
        steps = [stream._steps(chunk) for stream, chunk in zip(self._streams, chunks, strict=True)]
        decisions: list[list[Decision]] = [[] for _ in chunks]
        while due := _next_steps(steps):
            if len(due) == len(self):
                self._runner.step(any(index != _WARMING_UP for index in due.values()))
            else:
                self._runner.step_some(list(due))
            for lane, index in due.items():
                if index != _WARMING_UP:
                    decisions[lane] += self._streams[lane]._decide(index)
        return decisions


def _next_steps(steps: list[Iterator[int]]) -> dict[int, int]:
    """The lanes whose buffers are full once more, each with the index of that step."""
    indices = [next(lane_steps, None) for lane_steps in steps]
    return {lane: index for lane, index in enumerate(indices) if index is not None}
