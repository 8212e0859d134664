"""Takes one recording through the timeline and the conditioner, as a stream does with live rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.conditioner import Conditioner, Piece, hold, is_clean
from tsedge.signal.resample import rate_ratio
from tsedge.signal.timeline import Timeline

_BLOCK = 1 << 16  # rows


@dataclass(frozen=True)
class _Span:
    """A `Stretch` without its rows, which would be a second copy of the recording."""

    length: int
    lost: Array | None = None
    ratio: float | None = None


class Conditioning:
    """`recording` has its rows in the order of time, without repeats. The pieces count those rows."""

    def __init__(self, recording: Recording, reading: ReadOptions, inputs: Inputs) -> None:
        self.recording = recording
        self.timeline: Timeline | None = None
        self.conditioner = Conditioner()
        count = len(recording.values)
        try:
            if recording.times and not recording.whole:
                self.timeline = Timeline(recording.times.column, reading, inputs)
                self._spans = self._follow(self.timeline, recording.times.ticks)
            else:
                self.conditioner.retime(rate_ratio(reading.rate, inputs.rate))
                self._spans = [_Span(min(_BLOCK, count - start)) for start in range(0, count, _BLOCK)]
        except TsedgeError as error:
            raise TsedgeError(f"{recording.name}: {error}") from None

    def pieces(self) -> Iterator[Piece]:
        start = 0
        for span in self._spans:
            if span.ratio is not None:
                yield from self.conditioner.retime(span.ratio)
            yield from self.conditioner.push(self.recording.values[start : start + span.length], span.lost)
            start += span.length
        yield from self.conditioner.finish()

    def _follow(self, timeline: Timeline, ticks: Array) -> list[_Span]:
        values = self.recording.values
        spans: list[_Span] = []
        order: list[Array | range] = []
        for start in [*range(0, len(values), _BLOCK), None]:
            block = slice(start, (start or 0) + _BLOCK)
            for stretch in timeline.finish() if start is None else timeline.push(values[block], ticks[block]):
                spans.append(_Span(len(stretch.rows), stretch.lost, stretch.ratio))
                numbers = stretch.rows.numbers
                order.append(numbers if timeline.reordered else range(numbers[0], numbers[-1] + 1))
        if timeline.reordered:
            self.recording = self.recording.take(np.concatenate([np.asarray(part) for part in order]))
        return spans


def stretched(recording: Recording, length: int) -> Piece:
    """A whole series at this length. It cannot be broken at a gap, so every missing value is the last one."""
    values = recording.values if is_clean(recording.values) else hold(recording.values)
    if not len(values) or not is_clean(values):
        raise TsedgeError(f"{recording.name} has a channel without any value")
    if len(values) != length:
        positions = np.linspace(0, len(values) - 1, length)
        values = np.stack([np.interp(positions, np.arange(len(values)), channel) for channel in values.T], axis=1)
    return Piece(values, np.full(length, len(recording.values)), fresh=True)


def with_scale(recording: Recording, scale: float | None) -> Recording:
    return replace(recording, times=replace(recording.times, scale=scale)) if recording.times else recording
