"""Changes the sample rate of a stream, with anti-aliasing, whatever the chunks it comes in."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.signal.timing import same_rate

_LOBES = 8  # of the sinc, on each side
_PHASES = 256
_CUTOFF = 0.9  # of the lower Nyquist frequency


def rate_ratio(source: float | None, target: float | None) -> float:
    """Source samples per target sample: exactly 1 where the rates are the same or one is not known."""
    if source is None or target is None or same_rate(source, target):
        return 1.0
    if not 1 / limits.RATE_RATIO <= source / target <= limits.RATE_RATIO:
        raise TsedgeError(
            f"data at {source:.4g} Hz is too far from {target:.4g} Hz to be resampled; "
            "check --rate and --time-unit, or give --time none"
        )
    return source / target


class Resampler:
    """A Kaiser-windowed sinc. Output k lies at input position k × ratio; the ends repeat the outermost sample."""

    def __init__(self, ratio: float) -> None:
        self._ratio = ratio
        stretch = max(1.0, ratio)
        self._reach = math.ceil(_LOBES * stretch)
        offsets = np.arange(1 - self._reach, self._reach + 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
        taper = np.i0(7 * np.sqrt(np.clip(1 - (offsets / self._reach) ** 2, 0, 1)))
        taps = np.sinc(offsets * _CUTOFF / stretch) * taper
        self._taps = taps / taps.sum(axis=1, keepdims=True)
        self._held: tuple[Array, Array] | None = None
        self._first = self._made = 0

    def push(self, values: Array, marks: Array) -> tuple[Array, Array]:
        """The outputs that these inputs complete, each with the mark of the input at or before it."""
        if self._held is None:
            self._held = np.repeat(values[:1], self._reach - 1, 0), np.repeat(marks[:1], self._reach - 1)
            self._first, self._made = 1 - self._reach, 0
        values, marks = np.concatenate([self._held[0], values]), np.concatenate([self._held[1], marks])
        end = self._first + len(values) - self._reach
        positions = np.arange(self._made, max(self._made, math.ceil(end / self._ratio) + 1)) * self._ratio
        positions = positions[positions < end]
        whole = positions.astype(np.int64)
        phases = np.rint((positions - whole) * _PHASES).astype(np.intp)
        starts = whole - self._first - self._reach + 1
        result = np.empty((len(starts), values.shape[1]), np.float32)
        size = max(1, 2**20 // (self._reach * values.shape[1]))
        for at in range(0, len(starts), size):
            spans = sliding_window_view(values, 2 * self._reach, axis=0)[starts[at : at + size]]
            result[at : at + size] = np.einsum("nct,nt->nc", spans, self._taps[phases[at : at + size]])
        self._made += len(starts)
        spent = max(0, len(values) - 2 * self._reach)
        self._held, self._first = (values[spent:].copy(), marks[spent:].copy()), self._first + spent
        return result, marks[starts + self._reach - 1]

    def finish(self) -> tuple[Array, Array] | None:
        """The outputs still held back. The next push starts afresh."""
        if self._held is None:
            return None
        values, marks = self._held
        rest = self.push(np.repeat(values[-1:], self._reach, 0), np.repeat(marks[-1:], self._reach))
        self._held = None
        return rest
