"""Labels from a table of intervals, with the columns start, end, label and, for several recordings, file."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from tsedge.data.recordings import Recording, Runs, open_text
from tsedge.errors import TsedgeError
from tsedge.samples import cells, dates
from tsedge.samples.layout import is_blank
from tsedge.samples.reading import Reading

_COLUMNS = {
    "start": ("start", "begin", "onset", "from"),
    "end": ("end", "stop", "offset", "to"),
    "label": ("label", "class", "activity", "event", "annotation"),
    "file": ("file", "recording", "path"),
}


@dataclass(frozen=True)
class Interval:
    where: str
    file: str
    start: str
    end: str
    label: str


def read_intervals(path: Path) -> list[Interval]:
    with open_text(path) as file:
        lines = [(number, line) for number, line in enumerate(file, 1) if not is_blank(line)]
    for top, (_, line) in enumerate(lines[:20]):
        delimiter = max("\t;,", key=line.count)
        names = [cells.key(name) for name in cells.split(line, delimiter)]
        at = {role: column for role, words in _COLUMNS.items() if (column := _column(names, words)) is not None}
        if not {"start", "end", "label"} <= set(at):
            continue
        intervals = []
        for number, text in lines[top + 1 :]:
            row = cells.split(text, delimiter)
            if len(row) <= max(at.values()):
                raise TsedgeError(f"{path}, line {number}: has {len(row)} fields where the header has {len(names)}")
            fields = {"file": ""} | {role: row[column] for role, column in at.items()}
            intervals.append(Interval(f"{path}, line {number}", **fields))
        return intervals
    raise TsedgeError(f"{path} needs a header with the columns start, end and label")


def _column(names: list[str], words: tuple[str, ...]) -> int | None:
    """The column named as the first possible of these words, or else with it and more, as in start_s."""
    for rest in ("", r"([\W_].*|time|name|sample|sec|ms)"):
        for word in words:
            for at, name in enumerate(names):
                if re.fullmatch(word + rest, name):
                    return at
    return None


def concerns(interval: Interval, file: Path) -> bool:
    parts = PurePath(interval.file.replace("\\", "/")).parts
    return not parts or parts in (file.parts[-len(parts) :], file.with_suffix("").parts[-len(parts) :])


def label_runs(recording: Recording, intervals: list[Interval], reading: Reading) -> Runs:
    """An interval holds its start and not its end. Both are in the unit of the time column; without one,
    in seconds if there is a rate, else in samples from 0."""
    times = recording.times
    ticks = times.ticks if times else np.arange(len(recording.values)) / (reading.rate or 1)
    names = ["", *dict.fromkeys(interval.label for interval in intervals)]
    codes = np.zeros(len(ticks), np.int16)
    for interval in intervals:
        try:
            bounds = [interval.start, interval.end]
            if times and times.form:
                form = dates.date_format(bounds, times.form)
                start, end = (dates.seconds(bound, form) for bound in bounds)
            else:
                start, end = (cells.number(bound, "," if "," in bound else ".") for bound in bounds)
        except ValueError as error:
            raise TsedgeError(f"{interval.where}: {error}") from None
        inside, code = (ticks >= start) & (ticks < end), names.index(interval.label)
        if not inside.any():
            first, last = (dates.shown_time(float(tick), times.form if times else None) for tick in ticks[[0, -1]])
            raise TsedgeError(
                f"{interval.where}: {interval.start} to {interval.end} holds no sample of {recording.name}, "
                f"which runs from {first} to {last}"
            )
        if np.any((codes[inside] != 0) & (codes[inside] != code)):
            raise TsedgeError(f"{interval.where}: overlaps an interval with another label")
        codes[inside] = code
    runs = Runs.of(codes)
    return Runs(runs.starts, tuple(names[int(code)] or reading.background or "" for code in runs.names))
