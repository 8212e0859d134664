"""The UCR archive's files: one univariate series a line, after its label. NaN pads the short ones."""

import logging
import re

import numpy as np

from tsedge.data.recordings import Recording, Request, Runs, open_text
from tsedge.errors import TsedgeError
from tsedge.samples import cells
from tsedge.samples.layout import is_blank
from tsedge_plugins.readers.series import parse_values

log = logging.getLogger(__name__)


def _is_title(line: str) -> bool:
    words = re.findall(r'[^\s;,"]+', line)
    return 2 * sum(cells.is_number(word) or cells.is_missing(word) for word in words) <= len(words)


def read(request: Request) -> list[Recording] | None:
    path, reading, expected = request.path, request.reading, request.expected
    official = path.stem.endswith(("_TRAIN", "_TEST"))
    if not official and (not request.alone or path.suffix != ".tsv" or reading.label or reading.intervals):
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
        return None  # a recording, with a header or a sample a line
    recordings = []
    for number, line in lines:
        label, *row = cells.split(line, delimiter)
        values = parse_values(row, f"{path}, line {number}")
        if len(values) < len(first) - 1 and not line.endswith("\n"):
            log.warning("%s, line %d: the last line is cut short and left out", path, number)
            continue
        known = np.flatnonzero(~np.isnan(values))
        if not len(known):
            raise TsedgeError(f"{path}, line {number}: has no values")
        recordings.append(
            Recording(f"{path}:{number}", values[: known[-1] + 1, None], labels=Runs.constant(label), whole=True)
        )
    if not official and not expected and len({one.labels for one in recordings}) > max(20, len(recordings) // 2):
        return None  # the first column is no label
    return recordings
