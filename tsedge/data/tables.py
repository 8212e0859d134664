"""For readers: makes recordings of a table, whatever its file format, and applies the options that choose columns."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TextIO

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.data.cases import refuse_measured_labels
from tsedge.data.recordings import Recording, Request, Runs, Times
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import is_numbered, numbered
from tsedge.signal.clock import newest_first
from tsedge.tables import later_rows, roles, typed_columns, wide
from tsedge.tables.columns import Columns, channel_names, named_channels
from tsedge.tables.layout import HEAD, NoTable
from tsedge.tables.rows import Rows
from tsedge.tables.text_file import TextFile
from tsedge.tables.turns import Turns

_SHORTEST_SERIES = 8  # values
_COLUMNS_BESIDE_CHANNELS = 16  # room for clocks, labels, groups and annotations
_SAMPLE_CORRELATION = 0.8  # rows that are more like those before them are samples


def from_text(request: Request, file: TextIO) -> list[Recording]:
    """The recordings of a text table, or of a log of JSON messages. Its layout is worked out from its first lines."""
    text = TextFile(file, str(request.path), request.reading, request.expected)
    table = _Table(request, text.layout.names, text.layout.columns)
    for rows in text.blocks():
        table.add(_Block.of_rows(rows))
    last = text.last_sample
    if last is None:
        return table.recordings()
    if last.rows.bad_entries or table.cuts_a_label_short(last.rows):
        return note_cut_line(request, table.recordings(), last.line)
    table.add(_Block.of_rows(last.rows))
    return table.recordings()


def from_columns(request: Request, names: Sequence[str], blocks: Iterable[Sequence[Any]]) -> list[Recording]:
    """The recordings of a table whose columns have types. They get their roles as those of a text table do.

    Each block holds the next rows, as an array or a list for each of the `names`. A small table is one block.
    """
    table = None
    for block in _checked_blocks(request, names, blocks):
        try:
            columns = table.columns if table else _assign_roles(request, names, block)
            _check_end(names, block, columns)
            converted = _Block.of_columns(block, columns)
        except ValueError as error:
            raise TsedgeError(f"{request.path}: {error}") from None
        if table is None:
            table = _Table(request, names, columns)
        table.add(converted)
    if table is None:
        raise NoTable(f"{request.path} is empty")
    return table.recordings()


def choose_channels(request: Request, recordings: list[Recording]) -> list[Recording]:
    """The recordings with the channels that the user or the model names, in that order. Tables need no such step."""
    names = recordings[0].channel_names
    try:
        chosen = named_channels(names, request.reading, request.expected)
    except TsedgeError as error:
        raise TsedgeError(f"{request.path}: {error}") from None
    if not chosen:
        return recordings
    channels = _channel_names(request, names, chosen)
    return [replace(one, values=one.values[:, chosen], channels=channels, columns=len(names)) for one in recordings]


def numbered_columns(count: int) -> list[str]:
    """The names to give `from_columns` for a table that has none."""
    return [numbered(position) for position in range(count)]


def check_width(request: Request, columns: int) -> None:
    """Refuse a table with more columns than its channels can be, before any work is spent on each column."""
    options = request.reading
    has_named_channels = options.channels or request.expected
    most = limits.LINE if options.row_channels or has_named_channels else limits.CHANNELS + _COLUMNS_BESIDE_CHANNELS
    if columns > most:
        raise TsedgeError(
            f"{request.path} has {columns:,} columns, and the limit is {limits.CHANNELS:,} channels; "
            "choose some with --channels, or give --row-channels if each row is a series"
        )


def note_cut_line(request: Request, recordings: list[Recording], line: int) -> list[Recording]:
    """The recordings, with a note that the last line of their file, of this number, is cut short and left out."""
    if not recordings:
        return []
    *earlier, last = recordings
    note = f"{request.path}, line {line}: the last line is cut short and left out"
    return [*earlier, replace(last, notes=(*last.notes, note))]


def without_padding(values: Array) -> Array:
    """A series (samples, channels) less the samples at its end that have no value at all."""
    if values.size and not math.isnan(values[-1, 0]):  # most series have no padding
        return values
    with_a_value = np.flatnonzero(~np.isnan(values).all(axis=1))
    length = with_a_value[-1] + 1 if len(with_a_value) else 0
    return values[:length]


def rows_are_samples(values: Array) -> bool:
    """Whether the rows of a 2-D array are too short to be series, or too like the rows before them."""
    if values.shape[1] < _SHORTEST_SERIES:
        return True
    first_rows = np.nan_to_num(values[:HEAD].astype(float))
    return wide.row_correlation(first_rows) > _SAMPLE_CORRELATION


def _checked_blocks(request: Request, names: Sequence[str], blocks: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """The blocks that have rows."""
    for block in blocks:
        lengths = {len(column) for column in block}
        if len(block) != len(names) or len(lengths) > 1:
            raise TsedgeError(f"{request.path}: its columns must have a name each, and all the same length")
        if any(lengths):
            yield block


def _assign_roles(request: Request, names: Sequence[str], block: Sequence[Any]) -> Columns:
    head = [typed_columns.as_cells(column[:HEAD]) for column in block]
    return roles.assign(names, head, ".", request.reading, request.expected)


def _check_end(names: Sequence[str], block: Sequence[Any], columns: Columns) -> None:
    """The last rows of each block must bear out the roles that the first rows of the table gave."""
    if columns.watched:
        positions = later_rows.checked_columns(columns)
        end = {position: typed_columns.as_cells(block[position][-HEAD:]) for position in positions}
        later_rows.check_later_cells(names, end, columns, ".")


def _channel_names(request: Request, names: Sequence[str], chosen: Sequence[int]) -> tuple[str, ...]:
    """Channels that are in a model's order go by the model's names, whatever the file calls them."""
    return () if request.expected else channel_names(names, chosen, request.reading)


@dataclass(frozen=True)
class _Block:
    """The next rows of a table."""

    values: Array
    ticks: Array | None
    labels: Runs | None
    groups: Runs | None

    @staticmethod
    def of_rows(rows: Rows) -> "_Block":
        return _Block(
            values=rows.values,
            ticks=rows.ticks,
            labels=None if rows.labels is None else Runs.of(rows.labels),
            groups=None if rows.groups is None else Runs.of(rows.groups),
        )

    @staticmethod
    def of_columns(block: Sequence[Any], columns: Columns) -> "_Block":
        return _Block(
            values=typed_columns.channel_values([block[position] for position in columns.channels]),
            ticks=None if columns.time is None else typed_columns.ticks(block[columns.time], columns.time_format),
            labels=None if columns.label is None else Runs(*typed_columns.runs_of_names(block[columns.label])),
            groups=None if columns.group is None else Runs(*typed_columns.runs_of_names(block[columns.group])),
        )


class _GrowingRuns:
    """The labels or the groups of a table, as its blocks come."""

    def __init__(self) -> None:
        self.starts: list[int] = []
        self.names: list[str] = []

    def add(self, runs: Runs, first_row: int) -> None:
        for start, name in zip(runs.starts, runs.names, strict=True):
            if not self.names or name != self.names[-1]:
                self.starts.append(first_row + start)
                self.names.append(name)


class _Table:
    """Collects the rows of a table, block by block, into recordings."""

    def __init__(self, request: Request, names: Sequence[str], columns: Columns) -> None:
        if request.reading.group and columns.group is None and request.expected is None:
            raise TsedgeError(f"{request.path} has no group column {quoted(request.reading.group)}")
        self._request = request
        self._names = names
        self.columns = columns
        self._size = 0  # rows
        # Byte arrays grow in place, where joining the blocks at the end would need twice the memory.
        self._values = bytearray()
        self._ticks = bytearray()
        self._labels = _GrowingRuns()
        self._groups = _GrowingRuns()

    def add(self, block: _Block) -> None:
        if not len(block.values):
            return
        self._values += np.ascontiguousarray(block.values).data
        if block.ticks is not None:
            self._ticks += np.ascontiguousarray(block.ticks, np.float64).data
        if block.labels is not None:
            self._labels.add(block.labels, first_row=self._size)
        if block.groups is not None:
            self._groups.add(block.groups, first_row=self._size)
        self._size += len(block.values)

    def cuts_a_label_short(self, last: Rows) -> bool:
        """Whether the label of a line without its end is only the start of an earlier one."""
        if last.labels is None or not len(last.labels):
            return False
        label = last.labels[0]
        earlier = set(self._labels.names)
        return label not in earlier and any(name.startswith(label) for name in earlier)

    def recordings(self) -> list[Recording]:
        """One recording, those of each group, or a series for each row."""
        if self._size == 0:
            return []
        self._refuse_measured_labels()
        recordings = [_oldest_first(recording) for recording in self._by_group(self._as_one_recording())]
        channels = self.columns.row_channels
        if channels:
            return [series for recording in recordings for series in _rows_as_series(recording, channels)]
        return recordings

    def _refuse_measured_labels(self) -> None:
        request = self._request
        position = self.columns.label
        if position is None or request.expected is not None or not request.classes_wanted:
            return
        try:
            refuse_measured_labels(self._labels.names, f"{request.path}: column {quoted(self._names[position])}")
        except TsedgeError as error:
            if request.reading.label:
                raise
            raise TsedgeError(f"{error}; or say where the labels are, with --label, --pattern or --intervals") from None

    def _as_one_recording(self) -> Recording:
        names = self._names
        columns = self.columns
        labels = None
        times = None
        if columns.label is not None:
            labels = Runs(tuple(self._labels.starts), tuple(self._labels.names))
        if columns.time is not None:
            ticks = np.frombuffer(self._ticks, np.float64)
            times = Times(ticks, scale=columns.time_scale, form=columns.time_format, name=names[columns.time])
        return Recording(
            name=str(self._request.path),
            values=np.frombuffer(self._values, np.float32).reshape(self._size, len(columns.channels)),
            channels=_channel_names(self._request, names, columns.channels),
            labels=labels,
            times=times,
            columns=len(names) if all(map(is_numbered, names)) else None,
            notes=columns.remarks.notes,
            doubted_channels=columns.remarks.doubted_channels,
            doubted_label=columns.remarks.doubted_label,
            possible_labels=columns.remarks.possible_labels,
        )

    def _by_group(self, table: Recording) -> list[Recording]:
        if self.columns.group is None:
            return [table]
        parts = Turns(timed=table.times is not None).split(self._groups.starts, self._groups.names, self._size)
        recordings = []
        for part in parts:
            name = f"{table.name} ({part.group})" if len(parts) > 1 else table.name
            recordings.append(replace(table.take(part.rows), name=name, group=part.group))
        return recordings


def _oldest_first(recording: Recording) -> Recording:
    if recording.times and newest_first(recording.times.ticks):
        return recording.take(np.arange(len(recording.values))[::-1])
    return recording


def _rows_as_series(table: Recording, channels: int) -> list[Recording]:
    """A series for each row of a table that was read as if its rows were samples."""
    labels = None
    if table.labels:
        run_lengths = np.diff([*table.labels.starts, len(table.values)])
        labels = np.repeat(table.labels.names, run_lengths).tolist()
    series = []
    for position, row in enumerate(table.values):
        values = without_padding(row.reshape(-1, channels))
        if not len(values):
            raise TsedgeError(f"{table.name}, row {position + 1}: has no values")
        series.append(
            Recording(
                name=f"{table.name}:{position + 1}",
                values=values,
                labels=None if labels is None else Runs.constant(labels[position]),
                group=table.group,
                whole=True,
                notes=table.notes,
                doubted_label=table.doubted_label,
            )
        )
    return series
