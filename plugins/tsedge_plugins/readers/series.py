"""What the readers of whole series share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsedge.data.recordings import Recording, Request
from tsedge.errors import TsedgeError
from tsedge.samples import Array, cells
from tsedge.samples.columns import named_channels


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
