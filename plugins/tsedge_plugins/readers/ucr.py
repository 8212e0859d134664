"""The UCR archive's files: one univariate series a line, after its label. NaN pads the short ones."""

import re
from collections.abc import Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from tsedge.data.cases import refuse_measured_labels
from tsedge.data.recordings import Recording, Request, Runs, open_text
from tsedge.data.tables import note_cut_line, rows_are_samples, without_padding
from tsedge.errors import TsedgeError
from tsedge.tables.cells import is_missing, is_number, split, to_values
from tsedge.tables.dialect import guess_decimal, guess_delimiter, is_blank

_ARCHIVE_ENDINGS = ("_TRAIN", "_TEST")  # of the names of the archive's files
_WORD = re.compile(r'[^\s;,|"]+')
_LINES_FOR_DECIMAL = 3
_FEW_CLASSES = 20  # so many are plausible however few series there are
_FEW_ROWS = 20  # too few to tell whether they follow each other as samples do
_LONG_SERIES = 24  # values. A row of so many after a label is taken for a series without further evidence.
_COLUMNS_BESIDE_CHANNELS = 2  # a recording may have a time and a label


class _Line(NamedTuple):
    number: int
    text: str


def read(request: Request) -> list[Recording] | None:
    """None for a file that holds a recording, with a sample a line."""
    path = request.path
    is_from_archive = path.stem.endswith(_ARCHIVE_ENDINGS)
    if not is_from_archive and not _may_be_renamed(request):
        return None
    with open_text(path) as file:
        lines = [_Line(number, text) for number, text in enumerate(file, 1) if not is_blank(text)]
    if is_from_archive:
        lines = list(dropwhile(_is_title, lines))
    if not lines:
        raise TsedgeError(f"{path} is empty")

    delimiter = guess_delimiter([lines[0].text])
    if not is_from_archive and _starts_like_a_recording(split(lines[0].text, delimiter), request):
        return None
    recordings = _read_series(request, lines, delimiter)
    if request.expected:
        return recordings
    labels = [recording.labels.names[0] for recording in recordings if recording.labels]
    if not is_from_archive and _are_samples(recordings, labels):
        return None
    if request.classes_wanted:
        refuse_measured_labels(labels, f"{path}: the first column")
    return recordings


def _may_be_renamed(request: Request) -> bool:
    """Whether a file of another name may be from the archive: a lone .tsv, read without options for tables."""
    options = request.reading
    has_table_options = options.label or options.intervals or options.row_channels or options.channels
    return request.alone and request.path.suffix.lower() == ".tsv" and not has_table_options


def _is_title(line: _Line) -> bool:
    words = _WORD.findall(line.text)
    values = sum(is_number(word) or is_missing(word) for word in words)
    return values <= len(words) / 2


def _starts_like_a_recording(first_row: Sequence[str], request: Request) -> bool:
    is_header = not any(map(is_number, first_row[1:]))
    if is_header or request.expected is None:
        return is_header
    return len(first_row) <= len(request.expected.channels) + _COLUMNS_BESIDE_CHANNELS


def _read_series(request: Request, lines: Sequence[_Line], delimiter: str) -> list[Recording]:
    path = request.path
    decimal = _decimal_mark(request, lines, delimiter)
    full_width = len(split(lines[0].text, delimiter))
    recordings: list[Recording] = []
    for line in lines:
        row = split(line.text, delimiter)
        if len(row) < full_width and not line.text.endswith("\n"):
            return note_cut_line(request, recordings, line.number)
        try:
            values = without_padding(to_values(row[1:], decimal)[:, None])
        except ValueError as error:
            raise TsedgeError(f"{path}, line {line.number}: {error}") from None
        if not len(values):
            raise TsedgeError(f"{path}, line {line.number}: has no values")
        recordings.append(Recording(f"{path}:{line.number}", values, labels=Runs.constant(row[0]), whole=True))
    return recordings


def _decimal_mark(request: Request, lines: Sequence[_Line], delimiter: str) -> str:
    """By the first lines that can show one."""
    with_marks = (line.text for line in lines if "." in line.text or "," in line.text)
    sample = [cell for text in islice(with_marks, _LINES_FOR_DECIMAL) for cell in split(text, delimiter)[1:]]
    try:
        return guess_decimal(sample, delimiter, request.reading.decimal)
    except TsedgeError as error:
        raise TsedgeError(f"{request.path}: {error}") from None


def _are_samples(rows: Sequence[Recording], first_cells: Sequence[str]) -> bool:
    """Whether the first column is no label, or the rows are too short or too like each other to be series."""
    if len(set(first_cells)) > max(_FEW_CLASSES, len(rows) // 2):
        return True
    lengths = {len(row.values) for row in rows}
    if len(rows) <= _FEW_ROWS or len(lengths) > 1 or max(lengths) >= _LONG_SERIES:
        return False
    return rows_are_samples(np.array([row.values[:, 0] for row in rows]))
