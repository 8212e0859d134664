"""Tells a table that holds a whole series in each row from one that holds a sample of many channels."""

import re
from collections.abc import Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, for_shell
from tsedge.read_options import is_numbered
from tsedge.tables.columns import as_ranges
from tsedge.tables.evidence import Column

MIN_WIDTH = 24  # columns. A narrower table is taken to hold samples.
MIN_STEPS = 4  # samples of a series in a row

_NUMBERED_CHANNEL = re.compile(r"(ch|chan|channel|electrode)[ _.-]?\d+", re.I)

_MAX_CHANNELS = 12  # that are looked for in a row
_MIN_ROWS = 3
_MIN_FILLED_SHARE = 0.9  # of the rows. A column with fewer values is where short series are padded.
_MIN_ROWS_PER_LABEL = 4
_FEW_LABELS = 2  # so many are plausible however few rows there are
_MIN_VALUES_PER_LABEL = 4  # a column with this many times the labels' different values is a measurement
_RELATED = 0.4  # the correlation above which rows or columns count as related
_STANDS_OUT = 2  # how many times the correlation at a period exceeds those at shorter lags
_MUCH_SMOOTHER = 4  # how many times smaller the squared steps along the rows are than those down the columns
_TINY = 1e-12  # keeps logarithms finite


def refuse_series_in_rows(columns: Sequence[Column], timed: bool) -> None:
    """Stop where time seems to run along the rows, and say how to read them."""
    if len(columns) < MIN_WIDTH or not _may_name_steps([column.name for column in columns]):
        return
    label = label_at_edge(columns)
    table = _unpadded_table([column for column in columns if column is not label])
    if len(table) < _MIN_ROWS or not table.std(axis=0).any():
        return
    channels = _likeliest_channels(table)
    if not _time_runs_along_rows(table, channels, timed):
        return
    label_option = f" --label {for_shell(label.name)}" if label else ""
    all_columns = as_ranges([column.position for column in columns])
    raise TsedgeError(
        f"seems to hold a whole series in each row, not a sample of {len(columns)} channels. Give the number of "
        f"channels that take turns along a row (x1 y1 z1 x2 ...), which looks like --row-channels {channels}"
        f"{label_option}. If each row is one sample, give --channels {all_columns}"
    )


def label_at_edge(columns: Sequence[Column]) -> Column | None:
    """The first or last column, if it holds a few whole numbers and its neighbour does not."""
    if len(columns) <= 1:
        return None
    first = columns[0]
    last = columns[-1]
    if _holds_class_codes(first) and _is_measured(columns[1], beside=first):
        return first
    follows_padding = len(columns[-2].filled) < len(last.filled)
    if _holds_class_codes(last) and (follows_padding or _is_measured(columns[-2], beside=last)):
        return last
    return None


def row_correlation(table: Array) -> float:
    """How well a row is told by the one or two before it, from 0 to 1. Samples are; series are not."""
    scores = _standardised(table)
    return max(abs(float(np.mean(scores[lag:] * scores[:-lag]))) for lag in (1, 2))


def _holds_class_codes(column: Column) -> bool:
    max_labels = max(_FEW_LABELS, len(column.filled) // _MIN_ROWS_PER_LABEL)
    return column.is_whole and 0 < column.distinct <= max_labels


def _is_measured(column: Column, beside: Column) -> bool:
    if not column.is_whole:
        return True
    return beside.distinct > 1 and column.distinct > _MIN_VALUES_PER_LABEL * beside.distinct


def _may_name_steps(names: Sequence[str]) -> bool:
    """Whether the names are none, or a few words with numbers, as in x0, y0, x1. ch1, ch2 are channels."""
    if all(map(_NUMBERED_CHANNEL.fullmatch, names[1:-1])):
        return False
    stems = {re.sub(r"\d+", "", name) for name in names}
    return all(map(is_numbered, names)) or len(stems) <= _MAX_CHANNELS


def _unpadded_table(columns: Sequence[Column]) -> Array:
    """The values of the columns up to the first that has empty cells. It is empty if those are too few to judge."""
    longest = max(len(column.filled) for column in columns)
    kept = []
    for column in columns:
        if column.values is None or len(column.values) < _MIN_FILLED_SHARE * longest:
            break
        kept.append(column.values)
    if len(kept) < MIN_WIDTH // 2:
        return np.empty((0, 0))
    rows = min(map(len, kept))
    return np.stack([values[:rows] for values in kept], axis=1)


def _standardised(table: Array) -> Array:
    spread = table.std(axis=0)
    scores: Array = (table - table.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return scores


def _column_correlation(scores: Array, lag: int) -> float:
    """How strongly standardised columns that lie `lag` apart are related, from 0 to 1."""
    return abs(float(np.mean(scores[:, lag:] * scores[:, :-lag])))


def _time_runs_along_rows(table: Array, channels: int, timed: bool) -> bool:
    rows, width = table.shape
    correlation_by_chance = 1 / np.sqrt(rows)
    if row_correlation(table) >= _RELATED + correlation_by_chance:
        return _rows_continue_each_other(table, channels)
    scores = _standardised(table)
    along_rows = max(_column_correlation(scores, channels), _column_correlation(scores, 2 * channels))
    return along_rows > _RELATED or channels > 1 or (rows < width and not timed)


def _rows_continue_each_other(table: Array, channels: int) -> bool:
    """Windows cut from one slow signal resemble each other as samples do, but each starts where the last one ended."""
    along_rows = np.mean((table[:, channels:] - table[:, :-channels]) ** 2)
    from_end_to_start = np.mean((table[1:, :channels] - table[:-1, -channels:]) ** 2)
    down_columns = np.mean(np.diff(table, axis=0) ** 2)
    return bool(max(along_rows, from_end_to_start) < down_columns / _MUCH_SMOOTHER)


def _likeliest_channels(table: Array) -> int:
    """The nearest distance at which columns are related, or else the period with which their statistics repeat."""
    width = table.shape[1]
    scores = _standardised(table)
    periods = [period for period in range(1, _MAX_CHANNELS + 1) if width % period == 0 and width >= MIN_STEPS * period]
    correlations = {lag: _column_correlation(scores, lag) for lag in range(1, max(periods) + 1)}
    for period in periods[1:]:
        at_shorter_lags = max(correlations[lag] for lag in range(1, period))
        if correlations[period] > max(_RELATED, _STANDS_OUT * at_shorter_lags):
            return period

    statistics = [
        table.mean(axis=0),
        np.log(table.std(axis=0) + _TINY),
        np.mean(scores[:, 1:] * scores[:, :-1], axis=0),
        np.mean(scores[:, 2:] * scores[:, :-2], axis=0),
    ]
    return min(periods, key=lambda period: sum(_information_criterion(one, period) for one in statistics))


def _information_criterion(statistic: Array, period: int) -> float:
    """The Bayesian information criterion of one value for each place in the period, with its penalty doubled."""
    misfit = np.mean([statistic[place::period].var() for place in range(period)])
    return float(len(statistic) * np.log(misfit + _TINY) + 2 * period * np.log(len(statistic)))
