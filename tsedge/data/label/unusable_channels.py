"""Stops at a channel with so few values that it would leave no window."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError, quoted
from tsedge.signal.clock import MAX_HOLE
from tsedge.tables.columns import channels_option

_FIRST_ROWS = 1000  # of each recording. Unless a channel is sparse in these, the rest is not looked at.
_MOST_ROWS_PER_VALUE = MAX_HOLE + 1  # a value, and the longest hole after it that is filled


def refuse_empty(root: Path, recordings: Sequence[Recording], names: Sequence[str]) -> None:
    for channel, name in enumerate(names):
        if all(_is_empty(recording.values[:, channel]) for recording in recordings):
            raise TsedgeError(f"{root}: the channel {quoted(name)} has no values; --channels chooses others")


def refuse_sparse(root: Path, recordings: Sequence[Recording]) -> None:
    """Stop at a slow sensor that fills only a few rows of a table. Its gaps would cut the other channels into bits."""
    if recordings[0].whole:
        return
    sparse_at_first = _are_sparse([recording.values[:_FIRST_ROWS] for recording in recordings])
    if not sparse_at_first.any():
        return
    sparse = _are_sparse([recording.values for recording in recordings])
    if not sparse.any() or sparse.all():
        return
    names = recordings[0].channel_names
    first_sparse = names[int(sparse.argmax())]
    others = [name for name, is_sparse in zip(names, sparse, strict=True) if not is_sparse]
    raise TsedgeError(
        f"{root}: the channel {quoted(first_sparse)} has a value in fewer than 1 of {_MOST_ROWS_PER_VALUE} rows, "
        f"and no window can span the gaps. Fill it in, or leave it out with {channels_option(others)}"
    )


def _is_empty(column: Array) -> bool:
    """The first value nearly always settles it, which spares a pass over the column."""
    return bool(np.isnan(column[:1]).all() and np.isnan(column).all())


def _are_sparse(tables: Sequence[Array]) -> Array:
    """For each channel, whether its values lie too far apart, on average, for the rows between them to be filled."""
    values = np.sum([np.isfinite(table).sum(axis=0) for table in tables], axis=0)
    leading_holes = len(tables)  # each table may start with one
    sparse: Array = (values + leading_holes) * _MOST_ROWS_PER_VALUE < sum(map(len, tables))
    return sparse
