"""One NumPy array whose name does not say what it holds: a .npy file, or the only array of a .npz file."""

from tokenize import TokenError

import numpy as np

from tsedge.arrays import Array
from tsedge.data.cases import check_order, from_arrays
from tsedge.data.recordings import Recording, Request
from tsedge.data.tables import check_width, choose_channels, from_columns, numbered_columns
from tsedge.errors import TsedgeError

NUMBER_KINDS = "fiub"  # numpy's letters for floats, integers and truth values
MAX_CHANNELS = 32  # of an array whose shape alone is taken to show which axis they are


def read(request: Request) -> list[Recording]:
    with request.path.open("rb") as file:
        try:
            values = np.lib.format.read_array(file, allow_pickle=False)  # type: ignore[no-untyped-call]
        except (ValueError, SyntaxError, TokenError):  # the last two come from a damaged header
            raise TsedgeError(
                f"{request.path} is no whole .npy file of plain numbers. An array of Python objects is a pickle, "
                "which tsedge never loads"
            ) from None
    return from_lone_array(request, values)


def from_lone_array(request: Request, values: Array) -> list[Recording]:
    """A vector is one channel, a matrix or an array with fields is a table, and three axes are cases."""
    path = request.path
    fields = values.dtype.names
    if fields and values.ndim == 1 and all(values[field].ndim == 1 for field in fields):
        return from_columns(request, fields, [[values[field] for field in fields]])
    if values.dtype.kind not in NUMBER_KINDS or values.ndim not in (1, 2, 3) or not values.size:
        raise TsedgeError(
            f"{path} holds {values.dtype} of the shape {values.shape}, but tsedge needs real numbers of the shape "
            "(samples,), (samples, channels) or (cases, channels, time)"
        )
    if values.ndim == 3 or _holds_series_for_model(values, request):
        if not request.expected:
            check_order(str(path), values, channels=MAX_CHANNELS)
        return choose_channels(request, from_arrays(str(path), values))

    columns = values[None] if values.ndim == 1 else _columns_of(values, request)
    check_width(request, len(columns))
    return from_columns(request, numbered_columns(len(columns)), [list(columns)])


def _holds_series_for_model(values: Array, request: Request) -> bool:
    """Whether a model of one channel is given a matrix of which neither side can be its table's columns."""
    model = request.expected
    if model is None or values.ndim != 2 or request.reading.row_channels or request.reading.channels:
        return False
    return len(model.channels) == 1 and not {1, model.columns} & set(values.shape) and values.shape[1] > MAX_CHANNELS


def _columns_of(matrix: Array, request: Request) -> Array:
    """(columns, rows). The rows of a wide matrix are its channels only where the user or a model says so."""
    rows, width = matrix.shape
    model = request.expected
    fits_model = model is not None and width in (len(model.channels), model.columns)
    if rows >= width or request.reading.row_channels or fits_model:
        return matrix.T
    if rows == 1 or request.reading.channels or model:
        return matrix
    raise TsedgeError(
        f"{request.path}: the rows of its array of {rows} by {width} may be channels or series; "
        f"give --channels 1-{rows} if they are channels, or --row-channels 1 if each is a series"
    )
