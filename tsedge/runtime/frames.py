"""The channels and timestamps of a data frame that is pushed into a stream."""

from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.signal import dates
from tsedge.signal.time_units import TimeColumn
from tsedge.storage.card import Card
from tsedge.tables import cells, clocks
from tsedge.tables.columns import named_channels


def is_frame(samples: Any) -> bool:
    return hasattr(samples, "columns") and all(isinstance(name, str) for name in samples.columns)


def channels(frame: Any, card: Card) -> Any:
    """The model's columns, in its order."""
    names, group = list(frame.columns), card.reading.group
    if group in names and len(set(frame[group])) > 1:
        raise TsedgeError(f"the rows are of several groups in column {quoted(group)}; give each a stream of its own")
    return frame[[names[at] for at in named_channels(names, ReadOptions(), card.inputs)] or names]


def time_column(frame: Any, card: Card) -> TimeColumn | None:
    """The column that is named as a time, or else an index of dates, with no name. None if its stamps stand still."""
    if card.reading.time == "none":
        return None
    used = channels(frame, card).columns
    unused = [name for name in frame.columns if name not in used]
    name = next((name for name in unused if name == card.reading.time or clocks.names_time(name)), "")
    stamps = _stamps(frame, name)
    kind = stamps.dtype.kind
    if (not name and kind not in "mM") or not len(stamps) or (len(stamps) > 1 and (stamps == stamps[0]).all()):
        return None
    if kind in "fiu":
        return TimeColumn(name, clocks.stated_scale(name))
    if kind in "mM":
        return TimeColumn(name, 1.0, dates.ISO if kind == "M" else None)
    texts = list(map(str, stamps))
    return (
        TimeColumn(name, 1.0, dates.date_format(texts, card.reading.time_format)) if cells.is_date(texts[0]) else None
    )


def ticks(frame: Any, column: TimeColumn) -> Array:
    if column.name and column.name not in frame.columns:
        raise TsedgeError(f"the frame lacks the time column {quoted(column.name)}, which the earlier ones had")
    stamps = _stamps(frame, column.name)
    if column.form and stamps.dtype.kind != "M":
        return np.array([dates.seconds(str(stamp), column.form) for stamp in stamps])
    return stamps


def _stamps(frame: Any, name: str) -> Array:
    stamps: Any = frame[name] if name else getattr(frame, "index", ())
    return np.asarray(getattr(stamps, "values", stamps))  # with a time zone, only `values` gives numpy's dates
