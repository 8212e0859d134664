"""Tells from the channels' names which are the three axes of one sensor."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tsedge.read_options import is_numbered

AXES = 3

_AXIS_LETTER = re.compile(r"[xyz]")
_AXIS_NUMBER = re.compile(r"\d+")


def sensors(channels: Sequence[str]) -> list[tuple[int, ...]]:
    """The positions of each sensor's channels: three axes, or one channel.

    Axes have names that differ only in x, y and z, or in one number.
    Channels without names are axes if they come in threes.
    """
    if all(is_numbered(name) for name in channels):
        size = AXES if len(channels) % AXES == 0 else 1
        return [tuple(range(first, first + size)) for first in range(0, len(channels), size)]

    triples: list[tuple[int, ...]] = []
    taken: set[int] = set()
    # Letters go first: acc1_x belongs with acc1_y and acc1_z, not with acc2_x and acc3_x.
    for axis_pattern in (_AXIS_LETTER, _AXIS_NUMBER):
        for positions in _differing_only_in(axis_pattern, channels):
            if len(positions) == AXES and taken.isdisjoint(positions):
                triples.append(tuple(positions))
                taken.update(positions)
    singles = [(position,) for position in range(len(channels)) if position not in taken]
    return sorted(triples + singles)


def _differing_only_in(pattern: re.Pattern[str], channels: Sequence[str]) -> list[list[int]]:
    """The positions of each set of channels whose names are the same but for one match of `pattern`."""
    positions_by_rest: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, channel in enumerate(channels):
        name = channel.casefold()
        for match in pattern.finditer(name):
            before = name[: match.start()]
            after = name[match.end() :]
            positions_by_rest[before, after].append(position)
    return list(positions_by_rest.values())
