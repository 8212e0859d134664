"""Gives each column of a table its role: channel, time, label, group, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge.errors import TsedgeError, unknown
from tsedge.samples import Array, cells, clocks, dates, limits
from tsedge.samples.cells import key
from tsedge.samples.reading import Inputs, Reading, is_numbered

_LABEL = re.compile(r"(class|activity)?[ _]?(label|class|activity|gesture|target|annotation)([ _]?(id|name))?")
_NOTE = re.compile(
    r"(anomaly|change[ _]?point|event|subject|user|participant|session|trial)([ _]?(id|no\.?|nr\.?|number))?"
)


@dataclass(frozen=True)
class Columns:
    channels: tuple[int, ...]
    time: int | None = None
    time_format: str | None = None  # for dates
    time_scale: float | None = None  # seconds per unit, where the header or the form of the dates states it
    label: int | None = None
    group: int | None = None
    notes: tuple[str, ...] = ()  # what the user should be told about


def assign(
    names: Sequence[str], head: Sequence[Sequence[str]], decimal: str, reading: Reading, expected: Inputs | None
) -> Columns:
    """The roles of columns that have these names and whose first cells are `head`."""
    keys = [key(name) for name in names]
    twice = [name for name in names if keys.count(key(name)) > 1]
    if twice:
        raise TsedgeError(f"has two columns named {twice[0]!r}")
    head = [[cell for cell in column if cell.lower() not in cells.MISSING] for column in head]
    values = [_numbers(column, decimal) for column in head]
    chosen = named_channels(names, reading, expected)
    label, group = _find(names, reading.label), _find(names, reading.group)
    if expected and not chosen and sum(column is not None for column in values) == len(expected.channels):
        # A table without a header that is exactly as wide as the model holds nothing else.
        label, group = (None if at is None or is_numbered(names[at]) else at for at in (label, group))
    free = [at for at in range(len(names)) if at not in (label, group, *chosen)]
    free = [at for at in free if head[at] or not is_numbered(names[at])]
    notes = []
    if label is None and not (reading.label or reading.labels_in_paths or reading.intervals):
        label = next((at for at in free if _LABEL.fullmatch(keys[at])), None)
        if label is not None and expected is None and re.match("target|annotation", keys[label]):
            notes.append(f"the labels are those of column {names[label]!r} (--label or --pattern name others)")
    free = [at for at in free if at != label]

    spare = None if expected is None or chosen else sum(values[at] is not None for at in free)
    spare = None if spare is None or expected is None else spare - len(expected.channels)
    counting = [at for at in free if clocks.is_clock(at, keys[at], head[at], values[at], len(free), spare)]
    if reading.time == "none":
        time, counting = None, [at for at in counting if clocks.is_named(keys[at])]
    elif reading.time and (expected is None or _find(names, reading.time) in counting):
        time = _require(names, reading.time)
    else:
        time = clocks.finest(keys, head, counting)
    free = [at for at in free if at not in (time, *counting)]

    text = [at for at in free if values[at] is None]
    marks = [at for at in free if at not in text and (_LABEL.fullmatch(keys[at]) or _NOTE.fullmatch(keys[at]))]
    for at in text + marks if not reading.channels and group is None else ():
        _refuse_turns(names[at], head[at])
    if not chosen:
        guessed = [
            at for at in counting if names[at] == "T" or not (clocks.is_named(keys[at]) or is_numbered(keys[at]))
        ]
        notes += [f"column {names[at]!r} is left out: it holds no numbers" for at in text]
        notes += [left_out(names[at], "it looks like an annotation") for at in marks]
        notes += [left_out(names[at], "it counts time or rows") for at in guessed]
    channels = chosen or [at for at in free if at not in text + marks]
    if not channels:
        raise TsedgeError("has no column that can be a channel; name them with --channels")
    limits.check("channels", len(channels), limits.CHANNELS)
    if expected and len(channels) != len(expected.channels):
        found = ", ".join(names[at] for at in channels[:12])
        raise TsedgeError(
            f"has {len(channels)} channels ({found}), but the model takes {len(expected.channels)}; "
            "choose them with --channels"
        )
    form = scale = None
    if time is not None:
        if values[time] is None:
            stamps = [cell for cell in head[time] if cells.is_date(cell)] or head[time]
            form, scale = dates.date_format(stamps, reading.time_format), 1.0
        else:
            scale = clocks.stated_scale(keys[time])
    return Columns(tuple(channels), time, form, scale, label, group, tuple(notes))


def left_out(name: str, reason: str) -> str:
    return f"column {name!r} is left out: {reason} (--channels can name it)"


def _find(names: Sequence[str], wanted: str | None) -> int | None:
    if wanted is None:
        return None
    for compared in (key, cells.loose_key):
        keys = [compared(name) for name in names]
        if compared(wanted) in keys:
            return keys.index(compared(wanted))
    digits = wanted.removeprefix("#")
    return int(digits) - 1 if digits.isdecimal() and 0 < int(digits) <= len(names) else None


def _require(names: Sequence[str], wanted: str) -> int:
    found = _find(names, wanted)
    if found is None:
        raise unknown("column", wanted, names)
    return found


def named_channels(names: Sequence[str], reading: Reading, expected: Inputs | None) -> list[int]:
    """The channels that the user or the model names; empty where they have to be worked out."""
    if reading.channels:
        return [_require(names, name) for name in reading.channels]
    if expected is None:
        return []
    headed = not all(map(is_numbered, names))
    if expected.named and headed:
        absent = [name for name in expected.channels if _find(names, name) is None]
        if absent:
            raise TsedgeError(
                f"lacks the model's channel {', '.join(map(repr, absent))}; its columns are {', '.join(names)}. "
                "If they are named differently, list them in the model's order with --channels"
            )
    elif headed or expected.named or expected.columns != len(names):
        return []
    return [_require(names, name) for name in expected.channels]


def _numbers(column: Sequence[str], decimal: str) -> Array | None:
    """The numbers of a column, or None if it mostly holds something else."""
    probe = column[:: max(1, len(column) // 20)]
    if 2 * sum(map(cells.is_number, probe)) < len(probe):
        return None
    try:
        return np.array(column if decimal == "." else [cell.replace(",", ".") for cell in column], float)
    except ValueError:
        found = []
        for cell in column:
            try:
                found.append(cells.number(cell, decimal))
            except ValueError:
                continue
        return np.array(found)


def _refuse_turns(name: str, column: Sequence[str]) -> None:
    """A column that changes from row to row among a few values tells the rows of several sources apart."""
    changes = sum(first != second for first, second in pairwise(column))
    if 1 < len(set(column)) <= len(column) // 8 and changes > 0.9 * len(column):
        raise TsedgeError(
            f"has rows of several sources in turn, which column {name!r} tells apart. For subjects or devices, give "
            f"--group {name!r}; for the sensors of one device, put them side by side; else name the --channels"
        )
