"""MATLAB files. Their vectors and matrices of one length are the columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, Request
from tsedge.data.tables import check_width, from_columns, numbered_columns
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.tables.columns import asks_by_name, named_channels
from tsedge_plugins.readers.matlab_variables import Variable, load_variables
from tsedge_plugins.readers.stated_rate import names_a_rate, with_stated_rate

_SHOWN_VARIABLES = 5


@dataclass(frozen=True)
class _Column:
    name: str
    values: Array
    variable: Variable  # the vector that it is, or the matrix that it lies in


def read(request: Request) -> list[Recording]:
    variables = load_variables(request.path)
    columns = [column for variable in variables for column in _columns_of(variable, request)]
    if not any(column.variable.has_numbers for column in columns):
        raise TsedgeError(
            f"{request.path} holds no vector or matrix of real numbers. tsedge reads those, also within structs, "
            "but no table, timetable, object or array of more dimensions"
        )

    by_name = asks_by_name(request.reading, request.expected)
    table = _beside_named_channels(columns, request) if by_name else _longest(columns, request)
    used = {column.variable.name for column in table}
    names = [column.name for column in table]
    if len(used) == 1 and not by_name:
        names = numbered_columns(len(table))  # a lone variable is often named after its file
    recordings = from_columns(request, names, [[column.values for column in table]])

    if not request.reading.channels and not request.expected:
        recordings = _note_left_out(recordings, [variable for variable in variables if variable.name not in used])
    return with_stated_rate(request, recordings, _rates(variables, table))


def _columns_of(variable: Variable, request: Request) -> list[_Column]:
    """Time runs along the longer side of a matrix, unless its rows are said to be series."""
    values = variable.values
    if not values.size:
        return []
    if values.ndim == 1 and (variable.has_numbers or variable.has_text):
        return [_Column(variable.name, values, variable)]
    if values.ndim != 2 or not variable.has_numbers:
        return []
    rows, width = values.shape
    lines = values if width > rows and not request.reading.row_channels else values.T
    return [_Column(f"{variable.name}_{number}", line, variable) for number, line in enumerate(lines, 1)]


def _longest(columns: Sequence[_Column], request: Request) -> list[_Column]:
    """The columns of the greatest length. Shorter ones are settings, or signals at another rate."""
    signals = [column for column in columns if column.variable.has_numbers]
    longest = max(signals, key=lambda column: (len(column.values), not column.variable.is_in_list))
    if longest.variable.is_in_list:
        names = ", ".join(column.name for column in signals[:_SHOWN_VARIABLES])
        raise TsedgeError(
            f"{request.path} has its signals in a cell array or struct array ({names}), where they may be channels "
            f"or trials; name the channels, as in --channels {for_shell(longest.name)}"
        )
    table = [one for one in columns if len(one.values) == len(longest.values) and not one.variable.is_in_list]
    check_width(request, len(table))
    return table


def _beside_named_channels(columns: Sequence[_Column], request: Request) -> list[_Column]:
    """The columns that are as long as the channels which the user or the model names."""
    try:
        positions = named_channels([column.name for column in columns], request.reading, request.expected)
    except TsedgeError as error:
        raise TsedgeError(f"{request.path}: {error}") from None
    check_width(request, len(positions))
    first, *others = (columns[position] for position in positions)
    for other in others:
        if len(other.values) != len(first.values):
            raise TsedgeError(
                f"{request.path}: {quoted(first.name)} has {len(first.values):,} samples and {quoted(other.name)} has "
                f"{len(other.values):,}; with --channels, choose variables of one length"
            )
    return [column for column in columns if len(column.values) == len(first.values)]


def _note_left_out(recordings: list[Recording], unused: Sequence[Variable]) -> list[Recording]:
    names = [quoted(variable.name) for variable in unused if variable.values.size > 1 and not variable.has_text]
    if not names:
        return recordings
    shown = ", ".join(names[:_SHOWN_VARIABLES]) + (" and others" if len(names) > _SHOWN_VARIABLES else "")
    note = f"left out of a MATLAB file: {shown}; only its longest vectors and matrices of real numbers are read"
    return [replace(recording, notes=(*recording.notes, note)) for recording in recordings]


def _rates(variables: Sequence[Variable], table: Sequence[_Column]) -> dict[str, float]:
    """A rate holds for the struct that it lies in. One in another struct counts only if that has no signals."""
    rates = {
        variable.name: float(variable.values)
        for variable in variables
        if variable.values.ndim == 0 and variable.has_numbers and names_a_rate(variable.name)
    }
    own_structs = {_struct_of(column.variable.name) for column in table}
    beside_the_table = {name: rate for name, rate in rates.items() if _struct_of(name) in own_structs}
    with_signals = {_struct_of(one.name) for one in variables if one.has_numbers and one.values.size > 1} - {""}
    return beside_the_table or {name: rate for name, rate in rates.items() if _struct_of(name) not in with_signals}


def _struct_of(name: str) -> str:
    return name.rpartition(".")[0]
