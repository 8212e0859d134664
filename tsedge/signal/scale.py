"""The range of the training samples, against which input in other units shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import quoted

_MAX_SAMPLES = 65_536  # of more, an evenly spread part is looked at
_LEAST_PERCENTILE = 1  # the per cent of training samples whose magnitude is under `Scale.least`
_MARGIN = 0.25  # the share of a channel's range by which a value must leave it to count as outside
_MUCH_SMALLER = 0.5  # times `Scale.least`, under which a sample's magnitude is too small
_MOST = 0.5  # the share of the samples that must be unusual for a warning


@dataclass(frozen=True)
class Scale:
    low: tuple[float, ...]  # the minimum of each channel
    high: tuple[float, ...]  # the maximum of each channel
    least: float  # nearly every sample has a channel this far from zero

    @staticmethod
    def of(samples: Array) -> "Scale":
        samples = _thinned(samples)
        return Scale(
            low=tuple(samples.min(axis=0).tolist()),
            high=tuple(samples.max(axis=0).tolist()),
            least=float(np.percentile(_magnitudes(samples), _LEAST_PERCENTILE)),
        )

    def unit_warning(self, samples: Array, channels: Sequence[str]) -> str | None:
        """A warning if most of these samples are unlike any in training."""
        samples = _thinned(samples)
        is_outside = self._is_outside(samples)
        is_small = _magnitudes(samples) < _MUCH_SMALLER * self.least
        if is_outside.any(axis=1).mean() > _MOST:
            worst = int(is_outside.sum(axis=0).argmax())
            span = f"{self.low[worst]:.4g} to {self.high[worst]:.4g}"
            finding = f"lie outside the training data, where {quoted(channels[worst])} is from {span}"
        elif is_small.mean() > _MOST:
            finding = "are much smaller than those of the training data"
        else:
            return None
        return f"most samples {finding}; are the units the same?"

    def _is_outside(self, samples: Array) -> Array:
        """For each value, whether it is well outside its channel's range. A constant channel has no range."""
        margin = _MARGIN * np.subtract(self.high, self.low)
        too_low = samples < self.low - margin
        too_high = samples > self.high + margin
        is_outside: Array = (too_low | too_high) & (margin > 0)
        return is_outside


def _thinned(samples: Array) -> Array:
    stride = 1 + len(samples) // _MAX_SAMPLES
    return samples[::stride]


def _magnitudes(samples: Array) -> Array:
    """The largest absolute value in each sample."""
    magnitudes: Array = np.abs(samples).max(axis=1)
    return magnitudes
