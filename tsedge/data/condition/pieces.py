"""Takes one recording through the timeline and the conditioner, as a stream does with live rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.conditioner import Conditioner, Piece
from tsedge.signal.rates import rate_ratio
from tsedge.signal.timeline import Stretch, Timeline

_BLOCK_ROWS = 1 << 16  # handled at once, which bounds the temporary arrays


@dataclass(frozen=True)
class _Block:
    """A `Stretch` without its rows, which would be a second copy of the recording."""

    length: int
    lost: Array | None = None  # samples before each row
    ratio: float | None = None  # of the recording's rate to the wanted one, where that changes


class ConditionedRecording:
    """`recording` has its rows in the order of time, without repeats. The pieces count those rows."""

    def __init__(self, recording: Recording, options: ReadOptions, inputs: Inputs) -> None:
        self.recording = recording
        self.conditioner = Conditioner()
        self.timeline: Timeline | None = None
        self.rate = recording.rate or options.rate  # before resampling
        try:
            if recording.times and not recording.whole:
                self.timeline = Timeline(recording.times.column, options, inputs)
                self._blocks = self._put_in_order(self.timeline, recording.times.ticks)
                self.rate = self.timeline.rate
            else:
                self.conditioner.retime(rate_ratio(self.rate, inputs.rate))
                self._blocks = _even_blocks(len(recording.values))
        except TsedgeError as error:
            raise TsedgeError(f"{recording.name}: {error}") from None

    def pieces(self) -> Iterator[Piece]:
        """The unbroken stretches at the wanted rate. The conditioner counts gaps and holes as these are taken."""
        start = 0
        for block in self._blocks:
            if block.ratio is not None:
                yield from self.conditioner.retime(block.ratio)
            yield from self.conditioner.push(self.recording.values[start : start + block.length], block.lost)
            start += block.length
        yield from self.conditioner.finish()

    def _put_in_order(self, timeline: Timeline, ticks: Array) -> list[_Block]:
        """Sort the rows of `recording` as the timeline does, and return the blocks in which it gives them."""
        blocks = []
        row_numbers: list[Array | range] = []
        for stretch in _stretches(timeline, self.recording.values, ticks):
            blocks.append(_Block(len(stretch.rows), stretch.lost, stretch.ratio))
            numbers = stretch.rows.numbers
            if timeline.reordered:
                row_numbers.append(numbers)
            else:
                row_numbers.append(range(numbers[0], numbers[-1] + 1))  # the same numbers, in no memory
        if timeline.reordered:
            self.recording = self.recording.take(np.concatenate([np.asarray(part) for part in row_numbers]))
        return blocks


def _stretches(timeline: Timeline, values: Array, ticks: Array) -> Iterator[Stretch]:
    for start in range(0, len(values), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        yield from timeline.push(values[rows], ticks[rows])
    yield from timeline.finish()


def _even_blocks(row_count: int) -> list[_Block]:
    return [_Block(min(_BLOCK_ROWS, row_count - start)) for start in range(0, row_count, _BLOCK_ROWS)]
