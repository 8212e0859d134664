"""Tells from the channels' names which are the three axes of one sensor."""

import re
from collections.abc import Sequence

from tsedge.read_options import is_numbered

AXES = 3


def sensors(channels: Sequence[str]) -> list[tuple[int, ...]]:
    """The positions of each sensor's channels: three axes, or one channel.

    Axes have names that differ only in x, y and z, or in one number.
    Channels without names are axes if they come in threes.
    """
    if all(map(is_numbered, channels)):
        size = AXES if len(channels) % AXES == 0 else 1
        return [tuple(range(at, at + size)) for at in range(0, len(channels), size)]
    families: dict[tuple[str, str, bool], list[int]] = {}
    for at, name in enumerate(channels):
        for mark in re.finditer(r"[xyz]|\d+", name.casefold()):
            before, after = mark.string[: mark.start()], mark.string[mark.end() :]
            families.setdefault((before, after, mark[0].isdecimal()), []).append(at)
    found: list[tuple[int, ...]] = []
    taken: set[int] = set()
    for _, members in sorted(families.items(), key=lambda family: family[0][2]):  # letters first: acc1_x is acc1's
        if len(members) == AXES and taken.isdisjoint(members):
            found.append(tuple(members))
            taken.update(members)
    return sorted(found + [(at,) for at in range(len(channels)) if at not in taken])
