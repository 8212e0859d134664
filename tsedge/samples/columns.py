"""Gives each column of a table its role: channel, time, label, group, or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.errors import TsedgeError, unknown
from tsedge.samples import Array, cells, limits
from tsedge.samples.cells import key
from tsedge.samples.reading import Inputs, Reading, is_numbered

_UNIT = r"[ _.\-]*[(\[]?(s|secs?|seconds?|ms|msec|millis(econds?)?|[uμ]s|micros(econds?)?|ns|nanos(econds?)?)[)\]]?"
_TIME = re.compile(
    rf"((\w+[ _.\-])?(time|time[ _]?stamp|date|date[ _]?time|epoch|elapsed|uptime|unix)([ _]\w+)?)({_UNIT})?"
    rf"|t{_UNIT}|ts|t|zeit|temps|tiempo|{_UNIT}"
)
_INDEX = re.compile(r"index|idx|id|n|no\.?|nr\.?|#|row|seq|sample|counter|count|frame|packet|unnamed: \d+")
_LABEL = re.compile(r"(class|activity)?[ _]?(label|class|activity|gesture|target|annotation)([ _]?(id|name))?")
_NOTE = re.compile(r"(anomaly|change[ _]?point|event|subject|user|participant|session|trial)([ _]?id)?")
_SCALES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Columns:
    channels: tuple[int, ...]
    time: int | None = None
    time_format: str | None = None  # for dates
    time_scale: float | None = None  # seconds per unit; None for a counter that gives no rate
    label: int | None = None
    group: int | None = None
    left_out: tuple[str, ...] = ()  # what the user should be told about


def assign(
    names: Sequence[str], head: Sequence[Sequence[str]], decimal: str, reading: Reading, expected: Inputs | None
) -> Columns:
    """The roles of columns that have these names and whose first cells are `head`."""
    keys = [key(name) for name in names]
    twice = [name for name in names if keys.count(key(name)) > 1]
    if twice:
        raise TsedgeError(f"has two columns named {twice[0]!r}")
    head = [[cell for cell in column if not cells.is_missing(cell)] for column in head]
    values = [_numbers(column, decimal) for column in head]
    chosen = named_channels(names, reading, expected)
    label, group = _find(names, reading.label), _find(names, reading.group)
    if expected and not chosen and sum(column is not None for column in values) == len(expected.channels):
        # A table without a header that is exactly as wide as the model holds nothing else.
        label, group = (None if at is None or is_numbered(names[at]) else at for at in (label, group))
    free = [at for at in range(len(names)) if at not in (label, group, *chosen)]
    free = [at for at in free if head[at] or not is_numbered(names[at])]
    if label is None and not (reading.label or reading.pattern or reading.intervals):
        label = next((at for at in free if _LABEL.fullmatch(keys[at])), None)
    free = [at for at in free if at != label]

    spare = None if expected is None or chosen else sum(values[at] is not None for at in free)
    spare = None if spare is None or expected is None else spare - len(expected.channels)
    clocks = [at for at in free if _is_clock(at, keys[at], head[at], values[at], len(free), spare)]
    time = _time_column(names, head, clocks, reading, required=expected is None)
    free = [at for at in free if at not in (time, *clocks)]

    text = [at for at in free if values[at] is None]
    notes = [at for at in free if at not in text and (_LABEL.fullmatch(keys[at]) or _NOTE.fullmatch(keys[at]))]
    left_out = [f"column {names[at]!r} is left out: it holds no numbers" for at in text] + [
        f"column {names[at]!r} is left out: it looks like an annotation (--channels can name it)" for at in notes
    ]
    guessed = [
        at for at in clocks if not (_TIME.fullmatch(keys[at]) or _INDEX.fullmatch(keys[at]) or is_numbered(keys[at]))
    ]
    left_out += [
        f"column {names[at]!r} is no channel: it counts time or rows (--channels can name it)" for at in guessed
    ]
    channels = chosen or [at for at in free if at not in text + notes]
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
        if (ticks := values[time]) is None:
            dates = [cell for cell in head[time] if cells.is_date(cell)] or head[time]
            form, scale = cells.date_format(dates, reading.time_format), 1.0
        else:
            scale = _time_scale(keys[time], ticks, reading, reading.rate or (expected.rate if expected else None))
    return Columns(tuple(channels), time, form, scale, label, group, () if chosen else tuple(left_out))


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


def _is_clock(at: int, name: str, head: Sequence[str], values: Array | None, width: int, spare: int | None) -> bool:
    """Whether a column counts time or rows. `spare` is how many columns a model has no use for."""
    if values is None:
        return 2 * sum(map(cells.is_date, head[:20])) > len(head[:20]) or bool(_TIME.fullmatch(name))
    if _TIME.fullmatch(name) and len(name) > 2:
        return True
    steps = np.diff(values[np.isfinite(values)])
    if width < 2 or not np.any(steps > 0) or np.mean(steps >= 0) < 0.9 or (spare is not None and spare <= 0):
        return False
    if (_TIME.fullmatch(name) or _INDEX.fullmatch(name)) and np.mean(steps >= 0) > 0.98:
        return True
    if spare is not None:
        return at < spare
    low, step, high = np.percentile(steps, [10, 50, 90])
    if len(steps) < 4 or step <= 0 or at > (1 if is_numbered(name) else 0):
        return False
    whole = bool(np.all(values == np.round(values)))
    even = high - low <= (1 if whole and step > 3 else 0.1 * step if len(steps) > 30 else 1e-3 * step)
    return bool(even or (len(steps) > 200 and high - low < step and np.mean(steps >= 0) > 0.995))


def _time_column(
    names: Sequence[str], head: Sequence[Sequence[str]], clocks: list[int], reading: Reading, required: bool
) -> int | None:
    if reading.time == "none":
        clocks[:] = [at for at in clocks if _TIME.fullmatch(key(names[at])) or _INDEX.fullmatch(key(names[at]))]
        return None
    if reading.time and (required or _find(names, reading.time) in clocks):
        return _require(names, reading.time)

    def is_time(at: int) -> bool:
        if _TIME.fullmatch(key(names[at])):
            return len(set(head[at])) > 1 or "date" not in key(names[at]) or len(clocks) == 1
        counts = all(cell.isdigit() for cell in head[at][:2]) and len(head[at]) > 1
        return not _INDEX.fullmatch(key(names[at])) and not (counts and int(head[at][1]) - int(head[at][0]) == 1)

    # Of several, the finest: a time of day beside a date, milliseconds beside seconds.
    return max((at for at in clocks if head[at] and is_time(at)), key=lambda at: len(set(head[at])), default=None)


def _time_scale(name: str, ticks: Array, reading: Reading, rate: float | None) -> float | None:
    """Seconds per unit of a numeric time column."""
    if hint := re.search(rf"(?:^|[ _.\-(\[]|time|stamp){_UNIT}$", name):
        unit = {"mil": "ms", "mse": "ms", "mic": "us", "μs": "us", "nan": "ns", "sec": "s"}.get(hint[1][:3], hint[1])
        return _SCALES[unit]
    steps = np.diff(ticks)
    steps = steps[steps >= 0]
    middle = float(np.median(ticks))
    epoch = [scale for scale in _SCALES.values() if 9e8 < middle * scale < 4e9]
    step = float(np.median(steps) or np.mean(steps)) if np.any(steps > 0) else 0.0
    if 20_000 < middle < 80_000 and step < (1 if "date" in name else 5e-5):
        return 86_400.0  # a spreadsheet's dates are days since 1900
    if rate and step:
        nearest = min(_SCALES.values(), key=lambda scale: abs(np.log(step * scale * rate)))
        if abs(np.log(step * nearest * rate)) < 0.3 and not (step == 1 and not epoch):
            return nearest
    if reading.time_unit and not (epoch and epoch[0] < 1):
        return _SCALES[reading.time_unit]
    if epoch and (epoch[0] < 1 or step <= 3600):
        return epoch[0]
    if step == 1 or not step:
        return None
    return 1.0 if step < 1 else 1e-3 if step <= 2000 else 1e-6 if step < 1e6 else 1e-9
