"""Tells a table that holds a whole series in each row from one that holds a sample of many channels."""

import re
from collections.abc import Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.read_options import is_numbered
from tsedge.tables import cells
from tsedge.tables.cells import Column

NARROWEST = 24  # columns. A table with fewer is taken to hold samples.

_CHANNEL = re.compile(r"(ch|chan|channel|electrode)[ _.-]?\d+", re.I)

_MOST_CHANNELS = 12  # that are looked for in a row
_FEWEST_ROWS = 3
_ENOUGH_ROWS = 1000
_SHORTEST_SERIES = 8  # values
_RELATED = 0.4  # a correlation
_LIKE_SAMPLES = 0.8  # the correlation of a row with the one before it


def refuse_series_in_rows(columns: Sequence[Column], timed: bool) -> None:
    """Stop where time seems to run along the rows, and say how to read them."""
    if len(columns) < NARROWEST or not _are_numbered([column.name for column in columns]):
        return
    if all(_CHANNEL.fullmatch(column.name) for column in columns[1:-1]):
        return
    label = label_at_edge(columns)
    table = _as_table([column for column in columns if column is not label])
    if len(table) < _FEWEST_ROWS or not table.std(axis=0).any():
        return
    channels = _likeliest_channels(table)
    if not _time_runs_along_rows(table, channels, timed):
        return
    label_option = f" --label {cells.for_shell(label.name)}" if label else ""
    raise TsedgeError(
        f"seems to hold a whole series in each row, not a sample of {len(columns)} channels. Give the number of "
        f"channels that take turns along a row (x1 y1 z1 x2 ...), which looks like --row-channels {channels}"
        f"{label_option}. If each row is one sample, give --channels {as_ranges([column.at for column in columns])}"
    )


def label_at_edge(columns: Sequence[Column]) -> Column | None:
    """The first or last column, if it holds a few small whole numbers and its neighbour does not."""
    if len(columns) < 2:
        return None
    for edge, neighbour in ((columns[0], columns[1]), (columns[-1], columns[-2])):
        few = len(set(edge.cells)) <= max(2, len(edge.cells) // 4)
        measured = not neighbour.whole or len(set(neighbour.cells)) > 4 * len(set(edge.cells)) > 4
        padded = len(neighbour.cells) < len(edge.cells)
        if edge.cells and edge.whole and few and (measured or (padded and edge is columns[-1])):
            return edge
    return None


def are_like_samples(table: Array) -> bool:
    """Whether rows that claim to be series are too short for that, or too like the rows before them."""
    first_rows = np.nan_to_num(table[:_ENOUGH_ROWS].astype(float))
    return table.shape[1] < _SHORTEST_SERIES or _rows_follow_each_other(first_rows) > _LIKE_SAMPLES


def _rows_follow_each_other(table: Array) -> float:
    """How well a row is told by the one or two before it, as a correlation. Samples are; series are not."""
    scores = _standardised(table)
    return max(abs(float(np.mean(scores[lag:] * scores[:-lag]))) for lag in (1, 2))


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether the names are none, or a few words with numbers, as in x0, y0, x1."""
    return all(map(is_numbered, names)) or len({re.sub(r"\d+", "", name) for name in names}) <= _MOST_CHANNELS


def _as_table(columns: Sequence[Column]) -> Array:
    """The columns up to the first that has empty cells, which pad short series."""
    full = max(len(column.cells) for column in columns)
    kept = []
    for column in columns:
        if column.values is None or len(column.values) < 0.9 * full:
            break
        kept.append(column.values)
    rows = min(map(len, kept), default=0)
    return np.stack([values[:rows] for values in kept], axis=1) if len(kept) >= NARROWEST // 2 else np.empty((0, 0))


def _standardised(table: Array) -> Array:
    spread = table.std(axis=0)
    scores: Array = (table - table.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return scores


def _column_correlation(scores: Array, lag: int) -> float:
    """How strongly standardised columns that lie `lag` apart are related, from 0 to 1."""
    return abs(float(np.mean(scores[:, lag:] * scores[:, :-lag])))


def _time_runs_along_rows(table: Array, channels: int, timed: bool) -> bool:
    rows, width = table.shape
    if _rows_follow_each_other(table) < _RELATED + 1 / np.sqrt(rows):
        scores = _standardised(table)
        along = max(_column_correlation(scores, lag) for lag in (channels, 2 * channels))
        return along > _RELATED or channels > 1 or (rows < width and not timed)
    # Windows cut from one slow signal resemble each other too. Each then starts where the last one ended.
    within = np.mean((table[:, channels:] - table[:, :-channels]) ** 2)
    across = np.mean((table[1:, :channels] - table[:-1, -channels:]) ** 2)
    down = np.mean(np.diff(table, axis=0) ** 2)
    return bool(max(within, across) < down / 4)


def _likeliest_channels(table: Array) -> int:
    """The nearest distance at which columns are related, or else the period with which their statistics repeat."""
    width, scores = table.shape[1], _standardised(table)
    periods = [period for period in range(1, _MOST_CHANNELS + 1) if width % period == 0 and width >= 4 * period]
    related = [_column_correlation(scores, lag) for lag in range(1, max(periods) + 1)]
    for period in periods[1:]:
        if related[period - 1] > max(_RELATED, 2 * max(related[: period - 1])):
            return period
    profiles = [table.mean(axis=0), np.log(table.std(axis=0) + 1e-12)]
    profiles += [np.mean(scores[:, lag:] * scores[:, :-lag], axis=0) for lag in (1, 2)]

    def cost(period: int) -> float:
        """The Bayesian information criterion of one value for each place in the period."""
        total = 0.0
        for profile in profiles:
            misfit = np.mean([profile[place::period].var() for place in range(period)])
            total += len(profile) * np.log(misfit + 1e-12) + 2 * period * np.log(len(profile))
        return total

    return min(periods, key=cost)


def as_ranges(positions: Sequence[int]) -> str:
    """The numbers of the columns at these positions, as in 2-49,51-98."""
    numbers = np.array(positions) + 1
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
