"""Lets temporary arrays share memory: those that are never in use at the same time may lie at the same place."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Lifetime:
    """An array of `count` elements, which is in use from one statement to another, both included."""

    count: int
    first: int
    last: int

    def overlaps(self, other: "Lifetime") -> bool:
        return self.first <= other.last and other.first <= self.last


def place(arrays: Mapping[Key, Lifetime], alignment: int = 1) -> tuple[dict[Key, int], int]:
    """The offset of each array in one arena, and the arena's size, in elements. The largest are placed first."""
    offsets: dict[Key, int] = {}
    ends: dict[Key, int] = {}
    for key, array in sorted(arrays.items(), key=lambda item: -item[1].count):
        count = -(-array.count // alignment) * alignment
        offset = 0
        for other in sorted(offsets, key=offsets.__getitem__):
            if array.overlaps(arrays[other]) and offsets[other] < offset + count:
                offset = max(offset, ends[other])
        offsets[key] = offset
        ends[key] = offset + count
    return offsets, max(ends.values(), default=0)
