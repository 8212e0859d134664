"""Samples with their timestamps, as the parts of a timeline hand them on."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array


@dataclass(frozen=True)
class Stamped:
    values: Array  # (rows, channels)
    ticks: Array  # each row's timestamp
    numbers: Array  # each row's place in the order of arrival, from 0

    @staticmethod
    def empty(channels: int) -> "Stamped":
        return Stamped(np.empty((0, channels), np.float32), np.empty(0), np.empty(0, np.int64))

    @staticmethod
    def joined(*parts: "Stamped") -> "Stamped":
        """The rows of all parts, in new arrays."""
        return Stamped(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.ticks for part in parts]),
            np.concatenate([part.numbers for part in parts]),
        )

    def copy(self) -> "Stamped":
        return Stamped(self.values.copy(), self.ticks.copy(), self.numbers.copy())

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, chosen: slice | Array) -> "Stamped":
        return Stamped(self.values[chosen], self.ticks[chosen], self.numbers[chosen])
