"""The channels and timestamps of a data frame that is pushed into a stream. No data frame library is imported."""

from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.signal import dates
from tsedge.signal.time_units import TimeColumn
from tsedge.storage.card import Card
from tsedge.tables import cells, clock_names
from tsedge.tables.columns import named_channels

_INDEX = ""  # the name of a time column that is the frame's index

# Values of numpy's `dtype.kind`.
_NUMBER_KINDS = ("f", "i", "u")
_DATE_KIND = "M"
_DURATION_KIND = "m"


def is_frame(samples: Any) -> bool:
    return hasattr(samples, "columns") and all(isinstance(name, str) for name in samples.columns)


def channels(frame: Any, card: Card) -> Any:
    """The model's columns, in its order. All columns, if their names do not tell which those are."""
    names = list(frame.columns)
    group = card.reading.group
    if group in names and len(set(frame[group])) > 1:
        raise TsedgeError(f"the rows are of several groups in column {quoted(group)}; give each a stream of its own")
    positions = named_channels(names, ReadOptions(), card.inputs)
    if positions:
        names = [names[position] for position in positions]
    return frame[names]


def time_column(frame: Any, card: Card) -> TimeColumn | None:
    """The column that is named as a time, or else an index of dates or durations. None if its stamps stand still."""
    if card.reading.time == "none":
        return None
    name = _time_column_name(frame, card)
    stamps = _stamps(frame, name)
    if not len(stamps) or _stand_still(stamps):
        return None

    kind = stamps.dtype.kind
    if kind == _DATE_KIND:
        return TimeColumn(name, scale=1.0, form=dates.ISO)
    if kind == _DURATION_KIND:
        return TimeColumn(name, scale=1.0)
    if name == _INDEX:  # which then only numbers or names the rows
        return None
    if kind in _NUMBER_KINDS:
        return TimeColumn(name, scale=clock_names.stated_scale(name))

    texts = [str(stamp) for stamp in stamps]
    if not cells.is_date(texts[0]):
        return None
    return TimeColumn(name, scale=1.0, form=dates.date_format(texts, card.reading.time_format))


def ticks(frame: Any, column: TimeColumn) -> Array:
    """The frame's timestamps, as numbers or as numpy's dates or durations."""
    if column.name != _INDEX and column.name not in frame.columns:
        raise TsedgeError(f"the frame lacks the time column {quoted(column.name)}, which the earlier ones had")
    stamps = _stamps(frame, column.name)
    if column.form and stamps.dtype.kind != _DATE_KIND:
        return np.array([dates.seconds(str(stamp), column.form) for stamp in stamps])
    return stamps


def _time_column_name(frame: Any, card: Card) -> str:
    channel_names = channels(frame, card).columns
    for name in frame.columns:
        if name not in channel_names and (name == card.reading.time or clock_names.names_time(name)):
            return str(name)
    return _INDEX


def _stamps(frame: Any, name: str) -> Array:
    stamps: Any = getattr(frame, "index", ()) if name == _INDEX else frame[name]
    return np.asarray(getattr(stamps, "values", stamps))  # with a time zone, only `values` gives numpy's dates


def _stand_still(stamps: Array) -> bool:
    return len(stamps) > 1 and bool((stamps == stamps[0]).all())
