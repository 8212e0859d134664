"""What the readers of whole series share, and series from the rows of a table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, Request, Runs
from tsedge.errors import TsedgeError
from tsedge.tables import cells
from tsedge.tables.columns import Columns, named_channels


def parse_values(row: Sequence[str], where: str) -> Array:
    with np.errstate(over="ignore"):
        try:
            return np.array(row, np.float32)
        except ValueError:
            decimal = "." if any("." in cell for cell in row) else ","
            try:
                return np.array([cells.number(cell.strip(), decimal) for cell in row], np.float32)
            except ValueError as error:
                raise TsedgeError(f"{where}: {error}") from None


def with_channels(recordings: list[Recording], request: Request) -> list[Recording]:
    """The channels that the user or the model names, in that order."""
    names = recordings[0].channel_names
    try:
        chosen = named_channels(names, request.reading, request.expected)
    except TsedgeError as error:
        raise TsedgeError(f"{request.path}: {error}") from None
    if not chosen:
        return recordings
    kept = () if request.expected else tuple(names[at] for at in chosen)
    return [replace(one, values=one.values[:, chosen], channels=kept, columns=len(names)) for one in recordings]


def without_padding(values: Array) -> Array:
    """A series (samples, channels) less the empty samples at its end."""
    known = np.flatnonzero(~np.isnan(values).all(axis=1))
    return values[: known[-1] + 1 if len(known) else 0]


def rows_as_series(recordings: Sequence[Recording], columns: Columns) -> list[Recording]:
    """A series for each row of a table that was read as if its rows were samples."""
    assert columns.row_channels
    series = []
    for table in recordings:
        runs = table.labels
        labels = np.repeat(runs.names, np.diff([*runs.starts, len(table.values)])) if runs else None
        for number, row in enumerate(table.values):
            values = without_padding(row.reshape(-1, columns.row_channels))
            if not len(values):
                raise TsedgeError(f"{table.name}, row {number + 1}: has no values")
            label = None if labels is None else Runs.constant(str(labels[number]))
            name = f"{table.name}:{number + 1}"
            series.append(Recording(name, values, labels=label, group=table.group, whole=True, notes=table.notes))
    return series
