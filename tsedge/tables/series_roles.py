"""Gives their roles to the columns of a table that has a whole series in each row (--row-channels)."""

from collections.abc import Sequence

from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.tables import clock_values, wide
from tsedge.tables.columns import Columns, Remarks, left_out, named_channels
from tsedge.tables.evidence import Column
from tsedge.tables.label_columns import find_label_and_group, is_numeric_annotation
from tsedge.tables.lost_numbers import refuse_lost_numbers

_LEADING_COLUMNS = 2  # before a series, a row number and a time may stand


def holds_series(table: Sequence[Column], channels: int, expected: Inputs | None) -> bool:
    """A model that was trained on series in rows also reads ordinary recordings, which are narrower."""
    if expected is None:
        return True
    return sum(not column.is_text for column in table) >= _LEADING_COLUMNS + wide.MIN_STEPS * channels


def assign(table: Sequence[Column], channels: int, options: ReadOptions, expected: Inputs | None) -> Columns:
    """`channels` is how many take turns along a row."""
    named = named_channels([column.name for column in table], options, None)
    labelling = find_label_and_group(table, named, options, None)
    label = labelling.label
    notes = labelling.notes
    if expected and label is not None and _is_value_in_place_of_label(table[label], table, channels):
        label = None

    positions = named
    if not named:
        free = _without_empty_end([column for column in table if column.position not in (label, labelling.group)])
        for column in free:
            if column.is_text:
                refuse_lost_numbers(column.name, column.filled)
        extra = _outside_the_series(free)
        series = [column for column in free if column not in extra]
        if label is None:
            _refuse_unnamed_label(series, channels)
        positions = [column.position for column in series]
        notes += [left_out(column.name, "it is no part of the series") for column in extra]

    if not positions or len(positions) % channels:
        raise TsedgeError(
            f"has {len(positions)} numbers in a row, which make no series of --row-channels {channels}; if some are no "
            "part of it, give --label or --group, or the columns of the series, as in --channels 2-97"
        )
    return Columns(
        channels=tuple(positions),
        label=label,
        group=labelling.group,
        row_channels=channels,
        remarks=Remarks(notes=tuple(notes), doubted_label=labelling.doubted_label),
    )


def _is_value_in_place_of_label(column: Column, table: Sequence[Column], channels: int) -> bool:
    """Later data may come without the labels, and then has a value in the column that had them in training."""
    if not is_numbered(column.name) or column.is_text:
        return False
    if not column.is_whole:
        return True
    whole_row_is_a_series = channels > 1 and len(table) % channels == 0
    return whole_row_is_a_series and column is not wide.label_at_edge(table)


def _without_empty_end(columns: list[Column]) -> list[Column]:
    end = len(columns)
    while end and not columns[end - 1].filled:
        end -= 1
    return columns[:end]


def _outside_the_series(columns: Sequence[Column]) -> list[Column]:
    leading = columns[:_LEADING_COLUMNS]
    clocks = [column for column in leading if clock_values.is_clock(column, may_be_channel=True, in_front=False)]
    return [column for column in columns if column.is_text or is_numeric_annotation(column) or column in clocks]


def _refuse_unnamed_label(series: Sequence[Column], channels: int) -> None:
    edge = wide.label_at_edge(series)
    fills_the_channels = channels > 1 and len(series) % channels == 0
    if edge and not fills_the_channels:
        raise TsedgeError(
            f"seems to have labels in column {quoted(edge.name)}; give --label {for_shell(edge.name)}, "
            f"or the columns of the series, as in --channels {series[0].position + 1}-{series[-1].position + 1}"
        )
