"""The last steps that readers share."""

from collections.abc import Sequence
from dataclasses import replace

from tsedge.data.label.classes import refuse_measured_labels
from tsedge.data.recordings import Recording, Request
from tsedge.errors import TsedgeError, quoted
from tsedge.tables.columns import Columns
from tsedge_plugins.readers.series import rows_as_series
from tsedge_plugins.readers.table import Table


def finish(table: Table, request: Request, names: Sequence[str], columns: Columns) -> list[Recording]:
    if columns.label is not None and request.expected is None:
        try:
            refuse_measured_labels(
                list(table.labels.values()), f"{request.path}: column {quoted(names[columns.label])}"
            )
        except TsedgeError as error:
            other = "; or say where the labels are, with --label, --pattern or --intervals" * (
                not request.reading.label
            )
            raise TsedgeError(f"{error}{other}") from None
    recordings = table.recordings()
    return rows_as_series(recordings, columns) if columns.row_channels else recordings


def with_note(recordings: list[Recording], note: str) -> list[Recording]:
    return [*recordings[:-1], *(replace(last, notes=(*last.notes, note)) for last in recordings[-1:])]


def cut_short(request: Request, line: int) -> str:
    return f"{request.path}, line {line}: the last line is cut short and left out"
