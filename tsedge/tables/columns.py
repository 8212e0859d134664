"""Gives each column of a table its role: channel, time, label, group, or none."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge import limits
from tsedge.errors import TsedgeError, quoted, unknown
from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.signal import dates
from tsedge.tables import cells, clocks, wide
from tsedge.tables.cells import Column, key
from tsedge.tables.mixed_sources import names_a_source, refuse_turns

_LABEL = re.compile(r"(class|activity)?[ _]?(label|class|activity|gesture|target|annotation)([ _]?(id|name))?")
_LABEL_OR_MEASUREMENT = re.compile(r"activity|target|annotation")
_ANNOTATION = re.compile(
    r"(anomaly|change[ _]?point|event|subject|user|participant|session|trial)([ _]?(id|no\.?|nr\.?|number))?"
    r"|\w+[ _]id"
)
_NUMBER_IN_TEXT = re.compile(r"\W{0,3}?([a-z]\w* ?[:=] ?|[a-z]+'(?=[-\d]))?[+-]?\d+([.,]\d+)?\D{0,8}[23]?", re.I)
_WHOLE_NUMBER_IN_TEXT = re.compile(r"[(\[#](\d{1,18})[)\]]?:?")
_HEXADECIMAL = re.compile(r"[\da-f]+", re.I)
_RANGE = re.compile(r"(\d{1,6})-(\d{1,6})")

_FEW_VALUES = 8  # a column of text with more different numbers in it is a measurement
_SHORTEST_RUN = 20  # rows that a label lasts, on average
_FEWEST_STEPS = 4  # of a series in a row


class Doubt(str):
    """A note on a column that one table cannot settle. Labelling weighs it against the paths of all files."""

    column: str

    def __new__(cls, note: str, column: str = "") -> "Doubt":
        doubt = super().__new__(cls, note)
        doubt.column = column
        return doubt


class TakenAsLabels(Doubt):
    """The column gives the labels, though its name could be a measurement's."""


class MayBeLabels(Doubt):
    """The column is left out, though it holds a few values in long runs."""


class MayBeChannel(Doubt):
    """The column is left out as a clock, though a measurement can rise as evenly for a while."""


@dataclass(frozen=True)
class Columns:
    channels: tuple[int, ...]
    time: int | None = None
    time_format: str | None = None  # for dates
    time_scale: float | None = None  # seconds per unit, where the header or the form of the dates states it
    label: int | None = None
    group: int | None = None
    notes: tuple[str, ...] = ()  # what the user should be told about
    counter: int | None = None  # a first column that only counts; a line with anything else there is no sample
    sources: tuple[int, ...] = ()  # columns that may tell several devices apart
    without_numbers: tuple[int, ...] = ()  # columns that are no channels because their first rows hold none
    row_channels: int | None = None  # set where the `channels` of each row are a whole series of this many


def assign(
    names: Sequence[str], head: Sequence[Sequence[str]], decimal: str, reading: ReadOptions, expected: Inputs | None
) -> Columns:
    """The roles of columns that have these names and whose first cells are `head`."""
    _refuse_repeats(names)
    table = [Column.of(at, name, head[at], decimal) for at, name in enumerate(names)]
    if reading.row_channels and _holds_series(table, reading.row_channels, expected):
        return _assign_series(table, reading, reading.row_channels, expected)
    chosen = named_channels(names, reading, expected)
    label, group, notes = _label_and_group(table, chosen, reading, expected)
    free = [column for column in table if column.at not in (label, group, *chosen)]
    unused = [column for column in free if not column.cells and is_numbered(column.name)]
    free = [column for column in free if column not in unused]
    if group is not None:
        free = [_within_groups(column, head[column.at], head[group]) for column in free]

    time, counting = _time_and_clocks(table, free, bool(chosen), reading, expected)
    others = [column for column in free if column not in counting and column.at != time]
    text = [column for column in others if column.values is None]
    annotations = [column for column in others if _is_named_annotation(column)]
    measured = [column for column in others if column not in text + annotations]
    sources = [] if group is not None else _possible_sources(others, None if time is None else table[time], reading)
    for column in sources:
        refuse_turns(column.name, head[column.at], column.values is None, None if time is None else head[time], decimal)

    channels = chosen or [column.at for column in measured]
    if not chosen:
        if not expected or len(channels) < len(expected.channels):
            for column in text:
                refuse_lost_numbers(column.name, column.cells)
        if not expected:
            wide.refuse_series_in_rows(measured, timed=time is not None)
        notes += [_note(column, f"column {quoted(column.name)} is left out: it holds no numbers") for column in text]
        notes += [_note(column, left_out(column.name, "it looks like an annotation")) for column in annotations]
        notes += _notes_on_clocks(counting, time)
    _check_channels([names[at] for at in channels], expected)

    form, scale = (None, None) if time is None else _time_form(table[time], reading)
    counts_first = any(column.at == 0 != time and column.values is not None for column in counting)
    return Columns(
        channels=tuple(channels),
        time=time,
        time_format=form,
        time_scale=scale,
        label=label,
        group=group,
        notes=tuple(notes),
        counter=0 if counts_first else None,
        sources=tuple(column.at for column in sources if column.values is None or names_a_source(column.name, False)),
        without_numbers=() if chosen or expected else tuple(column.at for column in text + unused),
    )


def left_out(name: str, reason: str) -> str:
    return f"column {quoted(name)} is left out: {reason} (--channels can name it)"


def channels_option(names: Sequence[str]) -> str:
    """The option that chooses these channels, for a message."""
    if all(map(is_numbered, names)):
        return "--channels " + wide.as_ranges([int(name[1:]) - 1 for name in names])
    return "--channels " + cells.for_shell(",".join(names))


def named_channels(names: Sequence[str], reading: ReadOptions, expected: Inputs | None) -> list[int]:
    """The channels that the user or the model names; empty where they have to be worked out."""
    if reading.channels:
        return [at for name in reading.channels for at in _require_range(names, name)]
    if expected is None:
        return []
    headed = not all(map(is_numbered, names))
    if expected.named and headed:
        absent = [name for name in expected.channels if _find(names, name) is None]
        if absent:
            raise TsedgeError(
                f"lacks the model's channel {', '.join(map(quoted, absent))}; its columns are {', '.join(names)}. "
                "If they are named differently, list them in the model's order with --channels"
            )
    elif headed or expected.named or expected.columns != len(names):
        return []
    return [_require(names, name) for name in expected.channels]


def refuse_lost_numbers(name: str, column: Sequence[str]) -> None:
    """Stop where a column that is left out as text holds a measurement, with a unit in each cell or among words."""
    found = [cell for cell in column if _NUMBER_IN_TEXT.fullmatch(cell)]
    checksums = all(map(_HEXADECIMAL.fullmatch, column)) and not all(map(str.isdecimal, column))
    if len(set(found)) <= _FEW_VALUES or len(found) < len(column) // 10 or checksums or _count_up(found):
        return
    unreadable = next((cell for cell in column if not cells.is_number(cell) and not cells.is_missing(cell)), None)
    fault = f"also text, such as {quoted(unreadable[:40])}" if unreadable else "none in its first rows"
    raise TsedgeError(
        f"has numbers in column {quoted(name)}, but {fault}. Leave only numbers in it, or say with --channels which "
        "columns to use"
    )


def _count_up(texts: Sequence[str]) -> bool:
    """Whether the texts are rising numbers in brackets, as the `(1250)` with which a logger stamps its lines."""
    matches = [_WHOLE_NUMBER_IN_TEXT.fullmatch(text) for text in texts]
    numbers = [int(match[1]) for match in matches if match]
    return len(numbers) == len(texts) and all(first <= second for first, second in pairwise(numbers))


def _refuse_repeats(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if key(name) in seen:
            raise TsedgeError(f"has two columns named {quoted(name)}")
        seen.add(key(name))


def _label_and_group(
    table: Sequence[Column], chosen: Sequence[int], reading: ReadOptions, expected: Inputs | None
) -> tuple[int | None, int | None, list[str]]:
    """The positions of the two columns, and notes on them."""
    names = [column.name for column in table]
    label, group = _find(names, reading.label), _find(names, reading.group)
    if expected and not chosen and sum(column.values is not None for column in table) == len(expected.channels):
        # A table without a header that has exactly the model's number of numeric columns holds no others.
        label, group = (
            None if at is None or (is_numbered(names[at]) and table[at].values is not None) else at
            for at in (label, group)
        )
    if label is not None or reading.label or reading.labels_in_paths or reading.intervals:
        return label, group, []
    for column in table:
        if column.at not in (group, *chosen) and _LABEL.fullmatch(key(column.name)):
            doubtful = not expected and column.values is not None and _LABEL_OR_MEASUREMENT.fullmatch(key(column.name))
            note = f"the labels are those of column {quoted(column.name)} (--label or --pattern name others)"
            return column.at, group, [TakenAsLabels(note, column.name)] if doubtful else []
    return None, group, []


def _within_groups(column: Column, all_cells: Sequence[str], groups: Sequence[str]) -> Column:
    """The column with its steps taken within each group, since devices in turn have clocks of their own."""
    if column.values is None or len(column.values) != len(all_cells):
        return column
    order = np.argsort(groups, kind="stable")
    in_order = np.array(groups)[order]
    return dataclasses.replace(column, steps=np.diff(column.values[order])[in_order[1:] == in_order[:-1]])


def _time_and_clocks(
    table: Sequence[Column], free: Sequence[Column], channels_known: bool, reading: ReadOptions, expected: Inputs | None
) -> tuple[int | None, list[Column]]:
    """The position of the time column, and all free columns that count time or rows."""
    numeric = [column for column in free if column.values is not None]
    spare = len(numeric) - len(expected.channels) if expected and not channels_known else None

    def is_clock(column: Column) -> bool:
        needed = len(numeric) == 1 and not channels_known if spare is None else spare <= 0
        if needed and column.values is not None and not (len(column.name) > 2 and clocks.is_named(column.name)):
            # A table that lacks one of the model's channels must not make up for it with its time.
            return spare == 0 and column.at == 0 and len(numeric) > 1 and clocks.ticks_evenly(column)
        # Where a table has no header, a row number may stand before the time.
        in_front = column.at <= is_numbered(column.name) or (spare is not None and column.at < spare)
        return clocks.is_clock(column, may_be_channel=not channels_known and spare is None, in_front=in_front)

    counting = list(filter(is_clock, free))
    if reading.time == "none":
        return None, [column for column in counting if clocks.is_named(column.name) or clocks.is_certain(column)]
    names = [column.name for column in table]
    if reading.time and expected is None:
        return _require(names, reading.time), counting
    # The time column of training need not be in later data, where its number may be a channel's.
    named = _find(names, reading.time)
    if any(column.at == named for column in (free if channels_known or (spare or 0) > 0 else counting)):
        return named, counting
    time = clocks.finest(counting)
    return (time.at if time else None), counting


def _possible_sources(columns: Sequence[Column], time: Column | None, reading: ReadOptions) -> list[Column]:
    """The columns that may tell devices apart. Naming the channels rules out all but those that are named as ids."""
    time_repeats = time is not None and (time.values is None or bool(np.any(time.steps <= 0)))

    def is_possible(column: Column) -> bool:
        is_text = column.values is None
        if not names_a_source(column.name, is_text):
            is_label = _LABEL.fullmatch(key(column.name))
            if reading.channels or is_label or not (is_text or (time_repeats and column.whole)):
                return False
        return len(set(column.cells)) <= max(1, len(column.cells) // 2)

    return list(filter(is_possible, columns))


def _is_named_annotation(column: Column) -> bool:
    """A `target` with decimals, or an `activity` that changes from row to row, is a measurement."""
    name = key(column.name)
    if not (_LABEL.fullmatch(name) or _ANNOTATION.fullmatch(name)) or column.values is None:
        return False
    restless = len(set(column.cells)) > _FEW_VALUES and np.count_nonzero(column.steps) > len(column.steps) // 4
    return not restless and (column.whole or not _LABEL_OR_MEASUREMENT.fullmatch(name))


def _note(column: Column, text: str) -> str:
    """The note on a column that is left out."""
    changes = sum(first != second for first, second in pairwise(column.cells))
    in_long_runs = 0 < changes <= len(column.cells) // _SHORTEST_RUN
    is_id = names_a_source(column.name, column.values is None) or re.match("session|trial|change", key(column.name))
    return MayBeLabels(text, column.name) if in_long_runs and not is_id else text


def _notes_on_clocks(counting: Sequence[Column], time: int | None) -> list[str]:
    notes: list[str] = []
    for column in counting:
        expected_there = column.name != "T" and (clocks.is_named(column.name) or is_numbered(column.name))
        if not clocks.is_certain(column) and not (column.at == time and expected_there):
            reason = "it is taken as the time" if column.at == time else "it only counts up"
            notes.append(MayBeChannel(left_out(column.name, reason), column.name))
    return notes


def _check_channels(names: Sequence[str], expected: Inputs | None) -> None:
    if not names:
        raise TsedgeError("has no column that can be a channel; name them with --channels")
    limits.check("channels", len(names), limits.CHANNELS)
    if expected and len(names) != len(expected.channels):
        count = len(expected.channels)
        in_rows = len(names) >= wide.NARROWEST and len(names) % count == 0
        raise TsedgeError(
            f"has {len(names)} channels ({', '.join(names[:12])}), but the model takes {count}; "
            "choose them with --channels" + (f", or give --row-channels {count} for a series in each row" * in_rows)
        )


def _time_form(column: Column, reading: ReadOptions) -> tuple[str | None, float | None]:
    """The form of the time column's dates, and the seconds in a unit of it where that is stated."""
    if column.values is not None:
        return None, clocks.stated_scale(column.name)
    stamps = [cell for cell in column.cells if cells.is_date(cell)] or column.cells
    return dates.date_format(stamps, reading.time_format), 1.0


def _holds_series(table: Sequence[Column], channels: int, expected: Inputs | None) -> bool:
    """A model that was trained on series in rows also reads ordinary recordings."""
    return expected is None or sum(column.values is not None for column in table) >= _FEWEST_STEPS * channels + 2


def _assign_series(table: Sequence[Column], reading: ReadOptions, channels: int, expected: Inputs | None) -> Columns:
    """The roles of the columns of a table that has a whole series in each row."""
    chosen = named_channels([column.name for column in table], reading, None)
    label, group, notes = _label_and_group(table, chosen, reading, None)
    if expected and label is not None and is_numbered(table[label].name):
        # Later data may come without the labels, and then has a value where they were.
        column = table[label]
        fits_without = channels > 1 and len(table) % channels == 0 and column is not wide.label_at_edge(table)
        if column.values is not None and (fits_without or not column.whole):
            label = None
    free = [column for column in table if column.at not in (label, group)]
    while free and not free[-1].cells:
        free.pop()
    extra = [column for column in free if column.values is None or _is_named_annotation(column)]
    extra += [column for column in free[:2] if clocks.is_clock(column, may_be_channel=True, in_front=False)]
    values = [column for column in free if column not in extra]
    if not chosen:
        for column in free:
            if column.values is None:
                refuse_lost_numbers(column.name, column.cells)
        notes += [left_out(column.name, "it is no part of the series") for column in free if column in extra]
        edge = wide.label_at_edge(values) if label is None else None
        if edge and (channels == 1 or len(values) % channels):
            raise TsedgeError(
                f"seems to have labels in column {quoted(edge.name)}; give --label {cells.for_shell(edge.name)}, "
                f"or the columns of the series, as in --channels {values[0].at + 1}-{values[-1].at + 1}"
            )
    positions = chosen or [column.at for column in values]
    if not positions or len(positions) % channels:
        raise TsedgeError(
            f"has {len(positions)} numbers in a row, which make no series of --row-channels {channels}; if some are no "
            "part of it, give --label or --group, or the columns of the series, as in --channels 2-97"
        )
    return Columns(tuple(positions), label=label, group=group, notes=tuple(notes), row_channels=channels)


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


def _require_range(names: Sequence[str], wanted: str) -> Sequence[int]:
    """One column, or those from one number to another."""
    span = _RANGE.fullmatch(wanted)
    if span and _find(names, wanted) is None and 0 < int(span[1]) <= int(span[2]) <= len(names):
        return range(int(span[1]) - 1, int(span[2]))
    return [_require(names, wanted)]
