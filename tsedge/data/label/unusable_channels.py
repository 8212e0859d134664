"""Notices a slow sensor that fills only a few rows of a table. Its gaps would cut the other channels into bits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError, quoted
from tsedge.signal.timing import HOLE
from tsedge.tables.columns import channels_option
from tsedge.tables.layout import HEAD


def refuse_sparse_channels(root: Path, recordings: Sequence[Recording]) -> None:
    if recordings[0].whole or not _are_sparse([one.values[:HEAD] for one in recordings]).any():
        return
    sparse = _are_sparse([one.values for one in recordings])
    if not sparse.any() or sparse.all():
        return
    names = recordings[0].channel_names
    others = [name for name, is_sparse in zip(names, sparse, strict=True) if not is_sparse]
    raise TsedgeError(
        f"{root}: the channel {quoted(names[int(sparse.argmax())])} has a value in fewer than 1 of {HOLE + 1} rows, "
        f"and no window can span the gaps. Fill it in, or leave it out with {channels_option(others)}"
    )


def _are_sparse(tables: Sequence[Array]) -> Array:
    """For each channel, whether its values lie too far apart, on average, for the rows between them to be filled."""
    filled = np.sum([np.isfinite(table).sum(axis=0) for table in tables], axis=0)
    most_rows = (filled + len(tables)) * (HOLE + 1)  # each table may start with a hole
    sparse: Array = most_rows < sum(map(len, tables))
    return sparse
