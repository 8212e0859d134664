"""Holes, gaps and the rate: the one path from raw samples to model input, in training and live."""

from dataclasses import dataclass

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.signal.resample import Resampler
from tsedge.signal.timing import HOLE


@dataclass(frozen=True)
class Piece:
    """Unbroken samples at the model's rate."""

    values: Array
    counts: Array  # for each, how many of the caller's samples had come
    fresh: bool  # whether a gap, or nothing, lies before it


def is_clean(values: Array) -> bool:
    """Whether no value is missing, infinite or absurdly large."""
    return not values.size or bool(values.min() > -limits.MAGNITUDE and values.max() < limits.MAGNITUDE)


def hold(values: Array) -> Array:
    """Each missing value replaced by the last one of its channel, or at the start by the first."""
    known = np.abs(values) < limits.MAGNITUDE
    source = np.maximum.accumulate(np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0)), axis=0)
    return np.take_along_axis(values, source, axis=0)


class Conditioner:
    """Fills up to HOLE missing samples in a row, breaks at anything longer, and resamples.

    Incomplete samples wait until a complete one shows that they were a hole, so chunking changes nothing.
    """

    def __init__(self, ratio: float = 1.0) -> None:
        """`ratio` is the samples that come for each one that goes out."""
        self.count = 0  # of the samples that came
        self.missing = self.gaps = 0
        self._resampler = None if ratio == 1 else Resampler(ratio)
        # The last complete sample, then the incomplete ones since. None after a gap.
        self._tail: tuple[Array, Array] | None = None

    @property
    def transparent(self) -> bool:
        """Whether clean samples would come out as they went in."""
        return self._resampler is None and self._tail is not None and len(self._tail[0]) == 1

    def bypassed(self, count: int, last: Array) -> None:
        """Take note that clean samples, up to number `count`, went past while this was transparent."""
        self.count, self._tail = count, (last[None].copy(), np.array([count]))

    def push(self, values: Array, lost: Array | None = None) -> list[Piece]:
        """`lost` has, for each sample, how many were lost before it."""
        if not len(values):
            return []
        counts = np.arange(self.count + 1, self.count + len(values) + 1)
        self.count += len(values)
        if lost is not None:
            before = np.repeat(np.arange(len(values)), lost)
            values, counts = np.insert(values, before, np.nan, 0), np.insert(counts, before, counts[before] - 1)
        pieces = []
        for piece in self._fill(values, counts):
            pieces += self._resample(piece)
        return pieces

    def finish(self) -> list[Piece]:
        """What the resampler still holds. What follows counts as after a gap."""
        self._tail = None
        return self._drain()

    def retime(self, ratio: float) -> list[Piece]:
        """Go on at another ratio, without a gap. Returns what the resampler still held."""
        rest = self._drain()
        self._resampler = None if ratio == 1 else Resampler(ratio)
        return rest

    def _fill(self, values: Array, counts: Array) -> list[Piece]:
        tail = self._tail
        if is_clean(values) and (tail is None or len(tail[0]) == 1):
            self._tail = values[-1:].copy(), counts[-1:]
            return [Piece(values, counts, tail is None)]
        if tail is not None:
            values, counts = np.concatenate([tail[0], values]), np.concatenate([tail[1], counts])
        complete = np.flatnonzero((np.abs(values) < limits.MAGNITUDE).all(axis=1))
        if not len(complete):
            return []
        last = complete[-1]
        ended = len(values) - 1 - last > HOLE
        self._tail = None if ended else (values[last:].copy(), counts[last:])
        apart = np.diff(complete) - 1
        breaks = np.flatnonzero(apart > HOLE)
        self.missing += int(apart[apart <= HOLE].sum())
        self.gaps += len(breaks) + int(ended)
        filled = hold(values)
        starts, stops = complete[np.r_[0, breaks + 1]], complete[np.r_[breaks, -1]] + 1
        fresh = [tail is None] + [True] * len(breaks)
        starts[0] += tail is not None
        spans = zip(starts, stops, fresh, strict=True)
        return [Piece(filled[start:stop], counts[start:stop], new) for start, stop, new in spans if stop > start]

    def _resample(self, piece: Piece) -> list[Piece]:
        if self._resampler is None:
            return [piece]
        rest = self._drain() if piece.fresh else []
        return [*rest, Piece(*self._resampler.push(piece.values, piece.counts), piece.fresh)]

    def _drain(self) -> list[Piece]:
        rest = self._resampler.finish() if self._resampler else None
        return [Piece(*rest, fresh=False)] if rest else []
