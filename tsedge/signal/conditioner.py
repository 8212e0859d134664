"""Holes, gaps and the rate: the one path from raw samples to model input, in training and live."""

from dataclasses import dataclass

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.signal.clock import MAX_HOLE
from tsedge.signal.resample import Resampler


@dataclass(frozen=True)
class Piece:
    """Unbroken samples at the model's rate."""

    values: Array  # (samples, channels)
    counts: Array  # for each sample, how many of the caller's samples had come by then
    fresh: bool  # whether a gap, or nothing, lies before the piece


def is_clean(values: Array) -> bool:
    """Whether no value is missing, infinite or absurdly large."""
    if not values.size:
        return True
    return bool(values.min() > -limits.MAGNITUDE and values.max() < limits.MAGNITUDE)  # NaN fails both


def hold(values: Array) -> Array:
    """Each missing value replaced by the last one of its channel, or at the start by the first."""
    is_valid = _is_valid(values)
    own_rows = np.arange(len(values))[:, None]
    first_valid_rows = is_valid.argmax(axis=0)
    last_valid_rows = np.maximum.accumulate(np.where(is_valid, own_rows, first_valid_rows), axis=0)
    return np.take_along_axis(values, last_valid_rows, axis=0)


def _is_valid(values: Array) -> Array:
    is_valid: Array = np.abs(values) < limits.MAGNITUDE
    return is_valid


class Conditioner:
    """Fills up to MAX_HOLE missing samples in a row, breaks at anything longer, and resamples.

    Incomplete samples wait until a complete one shows that they were a hole, so chunking changes nothing.
    """

    def __init__(self, ratio: float = 1.0) -> None:
        """`ratio` is the samples that come for each one that goes out."""
        self.count = 0  # samples that have come
        self.missing = 0  # samples that were filled in
        self.gaps = 0
        self._resampler = _resampler_for(ratio)

        # The tail is the last complete sample, which has gone out, then the incomplete ones since, which wait.
        # It is empty at the start and after a gap.
        self._tail_values = np.empty(0)
        self._tail_counts = np.empty(0)

    @property
    def transparent(self) -> bool:
        """Whether clean samples would come out as they went in."""
        return self._resampler is None and len(self._tail_counts) == 1

    def bypassed(self, count: int, last: Array) -> None:
        """Take note that clean samples went past while this was transparent, up to `last`, which is number `count`."""
        self.count = count
        self._set_tail(last[None], np.array([count]))

    def push(self, values: Array, lost: Array | None = None) -> list[Piece]:
        """Take (n, channels) samples. `lost` has, for each, how many were lost before it."""
        if not len(values):
            return []
        counts = np.arange(self.count + 1, self.count + len(values) + 1)
        self.count += len(values)
        if lost is not None:
            values, counts = _with_lost_samples(values, counts, lost)
        pieces = []
        for piece in self._fill(values, counts):
            pieces += self._resample(piece)
        return pieces

    def finish(self) -> list[Piece]:
        """What the resampler still holds. What follows counts as after a gap."""
        self._drop_tail()
        return self._drain_resampler()

    def retime(self, ratio: float) -> list[Piece]:
        """Go on at another ratio, without a gap. Returns what the resampler still held."""
        rest = self._drain_resampler()
        self._resampler = _resampler_for(ratio)
        return rest

    def _fill(self, values: Array, counts: Array) -> list[Piece]:
        """The pieces between the gaps, with their holes filled."""
        after_gap = len(self._tail_counts) == 0
        nothing_waits = len(self._tail_counts) <= 1
        if nothing_waits and is_clean(values):
            self._set_tail(values[-1:], counts[-1:])
            return [Piece(values, counts, after_gap)]

        if not after_gap:
            values = np.concatenate([self._tail_values, values])
            counts = np.concatenate([self._tail_counts, counts])
        complete_rows = np.flatnonzero(_is_valid(values).all(axis=1))
        if not len(complete_rows):
            return []
        self._keep_from(int(complete_rows[-1]), values, counts)

        filled = hold(values)
        pieces = []
        for number, (start, stop) in enumerate(self._spans_between_gaps(complete_rows)):
            goes_on_from_tail = number == 0 and not after_gap
            if goes_on_from_tail:
                start += 1  # the tail's complete sample has gone out already
            if start < stop:
                pieces.append(Piece(filled[start:stop], counts[start:stop], fresh=not goes_on_from_tail))
        return pieces

    def _keep_from(self, last_complete: int, values: Array, counts: Array) -> None:
        """Let the incomplete samples at the end wait, unless they are already too many for a hole."""
        incomplete = len(values) - last_complete - 1
        if incomplete > MAX_HOLE:
            self.gaps += 1
            self._drop_tail()
        else:
            self._set_tail(values[last_complete:], counts[last_complete:])

    def _spans_between_gaps(self, complete_rows: Array) -> list[tuple[int, int]]:
        """The start and stop of each span from a complete row to a complete row. Counts the holes and gaps."""
        missing_after = np.diff(complete_rows) - 1
        is_gap = missing_after > MAX_HOLE
        self.missing += int(missing_after[~is_gap].sum())
        self.gaps += int(is_gap.sum())

        first_rows = [int(complete_rows[0]), *complete_rows[1:][is_gap].tolist()]
        last_rows = [*complete_rows[:-1][is_gap].tolist(), int(complete_rows[-1])]
        return [(first, last + 1) for first, last in zip(first_rows, last_rows, strict=True)]

    def _set_tail(self, values: Array, counts: Array) -> None:
        self._tail_values = values.copy()  # the caller may use its array again
        self._tail_counts = counts

    def _drop_tail(self) -> None:
        self._set_tail(np.empty(0), np.empty(0))

    def _resample(self, piece: Piece) -> list[Piece]:
        if self._resampler is None:
            return [piece]
        before_the_gap = self._drain_resampler() if piece.fresh else []
        values, counts = self._resampler.push(piece.values, piece.counts)
        return [*before_the_gap, Piece(values, counts, piece.fresh)]

    def _drain_resampler(self) -> list[Piece]:
        rest = self._resampler.finish() if self._resampler else None
        if rest is None:
            return []
        values, counts = rest
        return [Piece(values, counts, fresh=False)]


def _resampler_for(ratio: float) -> Resampler | None:
    return None if ratio == 1 else Resampler(ratio)


def _with_lost_samples(values: Array, counts: Array, lost: Array) -> tuple[Array, Array]:
    """Put in a row of NaN for each lost sample. It never came, so it has the count of the sample before it."""
    next_rows = np.repeat(np.arange(len(values)), lost)
    return np.insert(values, next_rows, np.nan, axis=0), np.insert(counts, next_rows, counts[next_rows] - 1)
