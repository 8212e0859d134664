"""Gives each column of a table its role: channel, time, label, group, or none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge import limits
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.tables import cells, series_roles, wide
from tsedge.tables.columns import Columns, Remarks, left_out, named_channels
from tsedge.tables.evidence import Column
from tsedge.tables.label_columns import (
    LabelAndGroup,
    find_label_and_group,
    is_numeric_annotation,
    may_hold_labels,
    names_labels,
)
from tsedge.tables.lost_numbers import refuse_lost_numbers
from tsedge.tables.mixed_sources import names_a_source, refuse_turns
from tsedge.tables.time_columns import FoundClocks, find_clocks

_SHOWN_CHANNELS = 12  # in a message


@dataclass(frozen=True)
class _Leftovers:
    """The columns that no option names and that are no clocks, by what they hold."""

    measurements: Sequence[Column]
    texts: Sequence[Column]
    annotations: Sequence[Column]

    @staticmethod
    def of(columns: Sequence[Column]) -> "_Leftovers":
        measurements = []
        texts = []
        annotations = []
        for column in columns:
            if column.is_text:
                texts.append(column)
            elif is_numeric_annotation(column):
                annotations.append(column)
            else:
                measurements.append(column)
        return _Leftovers(measurements, texts, annotations)


def assign(
    names: Sequence[str], head: Sequence[Sequence[str]], decimal: str, options: ReadOptions, expected: Inputs | None
) -> Columns:
    """The roles of the columns with these names. `head` has the first cells of each column."""
    _refuse_repeated_names(names)
    table = [Column.of(position, name, head[position], decimal) for position, name in enumerate(names)]
    if options.row_channels and series_roles.holds_series(table, options.row_channels, expected):
        return series_roles.assign(table, options.row_channels, options, expected)

    # Roles go first to the columns that are named, then to the clocks. What is left may be channels.
    named = named_channels(names, options, expected)
    labelling = find_label_and_group(table, named, options, expected)
    taken = {labelling.label, labelling.group, *named}
    free = [column for column in table if column.position not in taken and not _is_void(column)]
    if labelling.group is not None:
        free = [column.within_groups(head[labelling.group]) for column in free]
    found_clocks = find_clocks(table, free, options, expected, channels_named=bool(named))
    rest = [column for column in free if column not in found_clocks.all and column.position != found_clocks.position]

    sources = _check_sources(rest, found_clocks.time, decimal, options) if labelling.group is None else ()
    leftovers = _Leftovers.of(rest)
    if named:
        channels = tuple(named)
        remarks = Remarks(notes=tuple(labelling.notes), doubted_label=labelling.doubted_label)
    else:
        _check_leftovers(leftovers, found_clocks, expected)
        channels = _positions(leftovers.measurements)
        remarks = _remarks(labelling, leftovers, found_clocks)
    _check_channels([names[position] for position in channels], expected)

    without_numbers: tuple[int, ...] = ()
    if not named and not expected:
        void = [column for column in table if column.position not in taken and _is_void(column)]
        without_numbers = _positions([*leftovers.texts, *void])
    return Columns(
        channels=channels,
        time=found_clocks.position,
        time_format=found_clocks.date_format(options.time_format),
        time_scale=found_clocks.scale(),
        label=labelling.label,
        group=labelling.group,
        counter=found_clocks.counter,
        sources=sources,
        without_numbers=without_numbers,
        remarks=remarks,
    )


def _positions(columns: Sequence[Column]) -> tuple[int, ...]:
    return tuple(column.position for column in columns)


def _is_void(column: Column) -> bool:
    """Whether a column has neither a name nor a value, as after a delimiter at the end of each line."""
    return not column.filled and is_numbered(column.name)


def _refuse_repeated_names(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if cells.key(name) in seen:
            raise TsedgeError(f"has two columns named {quoted(name)}")
        seen.add(cells.key(name))


def _check_sources(
    columns: Sequence[Column], time: Column | None, decimal: str, options: ReadOptions
) -> tuple[int, ...]:
    """Stop where a column shows devices in turn. Returns the columns in which a second device may yet appear."""
    time_repeats = time is not None and (time.is_text or bool(np.any(time.steps <= 0)))
    stamps = time.cells if time else None
    to_watch = []
    for column in columns:
        if _may_tell_sources_apart(column, time_repeats, options):
            refuse_turns(column.name, column.cells, is_text=column.is_text, stamps=stamps, decimal=decimal)
            if column.is_text or names_a_source(column.name, is_text=False):
                to_watch.append(column)
    return _positions(to_watch)


def _may_tell_sources_apart(column: Column, time_repeats: bool, options: ReadOptions) -> bool:
    """Naming the channels rules out all columns but those that are named as ids."""
    if not names_a_source(column.name, is_text=column.is_text):
        may_hold_ids = column.is_text or (time_repeats and column.is_whole)
        if not may_hold_ids or options.channels or names_labels(column.name):
            return False
    return column.distinct <= max(1, len(column.filled) // 2)


def _check_leftovers(leftovers: _Leftovers, found_clocks: FoundClocks, expected: Inputs | None) -> None:
    """Stop where taking the measurements as the channels would lose a channel, or misread series as samples."""
    may_lack_a_channel = not expected or len(leftovers.measurements) < len(expected.channels)
    if may_lack_a_channel:
        for column in leftovers.texts:
            refuse_lost_numbers(column.name, column.filled)
    if not expected:
        wide.refuse_series_in_rows(leftovers.measurements, timed=found_clocks.time is not None)


def _remarks(labelling: LabelAndGroup, leftovers: _Leftovers, found_clocks: FoundClocks) -> Remarks:
    notes = labelling.notes
    for column in leftovers.texts:
        notes.append(f"column {quoted(column.name)} is left out: it holds no numbers")
    for column in leftovers.annotations:
        notes.append(left_out(column.name, "it looks like an annotation"))
    doubted_clocks = found_clocks.doubted()
    for clock in doubted_clocks:
        reason = "it is taken as the time" if clock.position == found_clocks.position else "it only counts up"
        notes.append(left_out(clock.name, reason))
    unused = [*leftovers.texts, *leftovers.annotations]
    return Remarks(
        notes=tuple(notes),
        doubted_channels=tuple(clock.name for clock in doubted_clocks),
        doubted_label=labelling.doubted_label,
        possible_labels=tuple(column.name for column in unused if may_hold_labels(column)),
    )


def _check_channels(names: Sequence[str], expected: Inputs | None) -> None:
    if not names:
        raise TsedgeError("has no column that can be a channel; name them with --channels")
    limits.check("channels", len(names), limits.CHANNELS)
    if expected is None or len(names) == len(expected.channels):
        return
    wanted = len(expected.channels)
    message = (
        f"has {len(names)} channels ({', '.join(names[:_SHOWN_CHANNELS])}), but the model takes {wanted}; "
        "choose them with --channels"
    )
    if len(names) >= wide.MIN_WIDTH and len(names) % wanted == 0:
        message += f", or give --row-channels {wanted} for a series in each row"
    raise TsedgeError(message)
