"""Finds the samples among messages that name their values, and tells them from status messages."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables import cells
from tsedge.tables.columns import named_channels
from tsedge.tables.messages import TypedCell

Object = Mapping[str, TypedCell]

_THIRD_IN_LIST = re.compile(r"(?P<list>.+?)\.2\.[^\d]")  # the path of a value in the third object of a list


def usual_object(objects: Iterable[Object]) -> Object:
    """The first of the objects with the most common keys. Others may be status messages, or have optional keys."""
    first_with: dict[frozenset[str], Object] = {}
    counts: Counter[frozenset[str]] = Counter()
    for one in objects:
        keys = frozenset(one)
        first_with.setdefault(keys, one)
        counts[keys] += 1
    usual_keys, _ = counts.most_common(1)[0]
    return first_with[usual_keys]


def needed_keys(sample: Object, options: ReadOptions, expected: Inputs | None) -> set[str]:
    """The keys that make an object like this one a sample. Raises if it cannot give the channels that are wanted."""
    keys = list(sample)
    if not expected and not options.channels:
        _refuse_packets(keys)
    named = [keys[position] for position in named_channels(keys, options, expected)]
    numeric = [key for key, value in sample.items() if _is_number(value)]
    if expected:
        nulls = [key for key, value in sample.items() if value is None]
        count = len(named or [*numeric, *nulls])
        if count < len(expected.channels):
            raise TsedgeError(f"has {count} numbers, but the model takes {len(expected.channels)}")
    return set(named or numeric)


def _is_number(value: TypedCell) -> bool:
    if isinstance(value, str):
        return cells.is_number(value.strip())
    return value is not None


def _refuse_packets(keys: Iterable[str]) -> None:
    """Stop where a message holds a list of samples, each of which would become channels of its own."""
    for key in keys:
        third = _THIRD_IN_LIST.match(key)
        if third:
            raise TsedgeError(
                f"seems to have several samples in each message, in the list {quoted(third['list'])}; "
                "write one sample a line. If the list holds different sensors, "
                f"give --channels with names of the form {third['list']}.0.KEY"
            )
