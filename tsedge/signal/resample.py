"""Changes the sample rate of a stream, with anti-aliasing, whatever the chunks it comes in."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsedge.arrays import Array

HALF_WIDTH = 8  # of the filter, in samples at the lower of the two rates
CUTOFF = 0.9  # of the lower Nyquist frequency; the gain there is one half
KAISER_BETA = 7  # gives a stop band about 70 dB down
PHASES = 256  # an output's position between two inputs is rounded to one of this many steps

_BATCH_VALUES = 1 << 21  # input values that are gathered at a time, to bound the memory


def _polyphase_filter(ratio: float) -> Array:
    """The taps of a Kaiser-windowed sinc, as (PHASES + 1, taps).

    Row p is for an output that lies p / PHASES past an input. The first half of its taps ends with that input.
    """
    widening = max(1.0, ratio)  # to go down in rate, the filter must cut at the output's Nyquist frequency
    half_taps = math.ceil(HALF_WIDTH * widening)
    fractions = np.arange(PHASES + 1) / PHASES
    distances = np.arange(1 - half_taps, half_taps + 1) - fractions[:, None]  # from the output, in input samples
    window = np.i0(KAISER_BETA * np.sqrt(np.clip(1 - (distances / half_taps) ** 2, 0, 1)))
    taps = np.sinc(distances * CUTOFF / widening) * window
    with_unit_gain: Array = taps / taps.sum(axis=1, keepdims=True)
    return with_unit_gain


class Resampler:
    """A polyphase filter for any ratio. Output k lies at input position k × ratio, so the filter adds no delay.

    The input is padded at both ends with copies of its outermost sample.
    Each input has a count, which is passed on to the outputs that lie between it and the next input.
    """

    def __init__(self, ratio: float) -> None:
        self._ratio = ratio
        self._filter = _polyphase_filter(ratio)
        self._taps = self._filter.shape[1]
        self._half_taps = self._taps // 2

        # The last inputs, which further outputs still need. There are none before the first push.
        self._values = np.empty(0)
        self._counts = np.empty(0)
        self._first_position = 0  # of the kept inputs; negative while they start with padding
        self._outputs = 0  # so far

    def push(self, values: Array, counts: Array) -> tuple[Array, Array]:
        """Take at least one input. Returns the values and counts of the outputs that are complete."""
        if not len(self._values):
            self._start(values[:1], counts[:1])
        values = np.concatenate([self._values, values])
        counts = np.concatenate([self._counts, counts])

        positions = self._next_positions(end=self._first_position + len(values) - self._half_taps)
        whole_positions = positions.astype(np.int64)
        phases = np.rint((positions - whole_positions) * PHASES).astype(np.intp)
        rows = whole_positions - self._first_position  # of the input at or before each output
        outputs = self._convolve(values, starts=rows - (self._half_taps - 1), phases=phases)
        self._outputs += len(outputs)

        spent = max(0, len(values) - self._taps)
        self._values = values[spent:].copy()
        self._counts = counts[spent:].copy()
        self._first_position += spent
        return outputs, counts[rows]

    def finish(self) -> tuple[Array, Array] | None:
        """The outputs still held back, or None if nothing was pushed. The next push starts afresh."""
        if not len(self._values):
            return None
        padding = self._half_taps
        rest = self.push(np.repeat(self._values[-1:], padding, axis=0), np.repeat(self._counts[-1:], padding))
        self._values = np.empty(0)
        return rest

    def _start(self, first_value: Array, first_count: Array) -> None:
        padding = self._half_taps - 1
        self._values = np.repeat(first_value, padding, axis=0)
        self._counts = np.repeat(first_count, padding)
        self._first_position = -padding
        self._outputs = 0

    def _next_positions(self, end: int) -> Array:
        """The positions, among the inputs, of the outputs that are still to come before `end`."""
        beyond_last = math.ceil(end / self._ratio) + 1  # one more than needed, against rounding
        positions = np.arange(self._outputs, beyond_last) * self._ratio
        before_end: Array = positions[positions < end]
        return before_end

    def _convolve(self, values: Array, starts: Array, phases: Array) -> Array:
        """For each output, the inputs from its start on, weighted by the taps of its phase."""
        channels = values.shape[1]
        outputs = np.empty((len(starts), channels), np.float32)
        batch_size = max(1, _BATCH_VALUES // (self._taps * channels))
        for first in range(0, len(starts), batch_size):
            batch = slice(first, first + batch_size)
            inputs = sliding_window_view(values, self._taps, axis=0)[starts[batch]]  # (outputs, channels, taps)
            outputs[batch] = np.einsum("oct,ot->oc", inputs, self._filter[phases[batch]])
        return outputs
