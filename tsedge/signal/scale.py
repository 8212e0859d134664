"""The size of the training samples, by which input in other units shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import quoted

_LOOKED_AT = 1 << 16  # samples


@dataclass(frozen=True)
class Scale:
    low: tuple[float, ...]  # of each channel
    high: tuple[float, ...]
    least: float  # nearly every sample has a channel this far from zero

    @staticmethod
    def of(samples: Array) -> "Scale":
        some = samples[:: 1 + len(samples) // _LOOKED_AT]
        least = float(np.percentile(np.abs(some).max(axis=1), 1))
        return Scale(tuple(some.min(axis=0).tolist()), tuple(some.max(axis=0).tolist()), least)

    def doubt(self, samples: Array, channels: Sequence[str]) -> str | None:
        """Why most of these samples are unlike any in training, if they are."""
        some, margin = samples[:: 1 + len(samples) // _LOOKED_AT], np.subtract(self.high, self.low) / 4
        outside = ((some < self.low - margin) | (some > self.high + margin)) & (margin > 0)
        if outside.any(axis=1).mean() > 0.5:
            at = int(outside.sum(axis=0).argmax())
            span = f"{self.low[at]:.4g} to {self.high[at]:.4g}"
            found = f"lie outside the training data, where {quoted(channels[at])} is from {span}"
        elif (np.abs(some).max(axis=1) < self.least / 2).mean() > 0.5:
            found = "are much smaller than those of the training data"
        else:
            return None
        return f"most samples {found}; are the units the same?"
