"""The UCR archive's files: one univariate series a line, after its label. NaN pads the short ones."""

import re

import numpy as np

from tsedge.data.label.classes import refuse_measured_labels
from tsedge.data.recordings import Recording, Request, Runs, open_text
from tsedge.errors import TsedgeError
from tsedge.tables import cells, wide
from tsedge.tables.layout import is_blank
from tsedge_plugins.readers.finish import cut_short, with_note
from tsedge_plugins.readers.series import parse_values, without_padding

_FEW = 20  # classes, or rows


def _is_title(line: str) -> bool:
    words = re.findall(r'[^\s;,"]+', line)
    return 2 * sum(cells.is_number(word) or cells.is_missing(word) for word in words) <= len(words)


def read(request: Request) -> list[Recording] | None:
    """None for a file that holds a recording, with a sample a line."""
    path, reading, expected = request.path, request.reading, request.expected
    official = path.stem.endswith(("_TRAIN", "_TEST"))
    is_table = reading.label or reading.intervals or reading.row_channels or reading.channels
    if not official and (not request.alone or path.suffix.lower() != ".tsv" or is_table):
        return None
    with open_text(path) as file:
        lines = [(number, line) for number, line in enumerate(file, 1) if not is_blank(line)]
    while official and lines and _is_title(lines[0][1]):
        del lines[0]
    if not lines:
        raise TsedgeError(f"{path} is empty")
    delimiter = next((mark for mark in "\t;," if mark in lines[0][1]), " ")
    first = cells.split(lines[0][1], delimiter)
    if not official and (
        not any(map(cells.is_number, first[1:])) or (expected and len(first) <= len(expected.channels) + 2)
    ):
        return None
    recordings: list[Recording] = []
    for number, line in lines:
        label, *row = cells.split(line, delimiter)
        values = parse_values(row, f"{path}, line {number}")
        if len(values) < len(first) - 1 and not line.endswith("\n"):
            recordings = with_note(recordings, cut_short(request, number))
            continue
        series = without_padding(values[:, None])
        if not len(series):
            raise TsedgeError(f"{path}, line {number}: has no values")
        recordings.append(Recording(f"{path}:{number}", series, labels=Runs.constant(label), whole=True))
    if expected:
        return recordings
    labels = [one.labels.names[0] for one in recordings if one.labels]
    if not official and _are_samples(recordings, labels):
        return None
    refuse_measured_labels(labels, f"{path}: the first column")
    return recordings


def _are_samples(rows: list[Recording], first_cells: list[str]) -> bool:
    """Whether the first column is no label, or the rows are too short or too like each other to be series."""
    if len(set(first_cells)) > max(_FEW, len(rows) // 2):
        return True
    lengths = {len(one.values) for one in rows}
    if len(rows) <= _FEW or len(lengths) > 1 or max(lengths) >= wide.NARROWEST:
        return False
    return wide.are_like_samples(np.array([one.values[:, 0] for one in rows]))
