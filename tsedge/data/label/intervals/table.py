"""Labels from a table of intervals, with the columns start, end, label and, for several recordings, file."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from tsedge.arrays import Array
from tsedge.data.recordings import Recording, Runs, Times, open_text
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.signal import dates
from tsedge.signal.time_units import SECONDS
from tsedge.tables import cells, clocks
from tsedge.tables.layout import is_blank

_COLUMNS = {
    "start": ("start", "begin", "onset", "from"),
    "end": ("end", "stop", "offset", "to"),
    "label": ("label", "class", "activity", "event", "annotation"),
    "file": ("file", "recording", "path"),
}
_NUMBERED_FILE = re.compile(r"#\d")  # as in #1.csv, which starts no comment
_IN_SAMPLES = re.compile(r"sample|index|idx|row")
_EARLY = 0.1  # of a recording. Intervals that all end within this may be in a larger unit.
_OVERSHOOT = 2.0  # lengths of a recording. An interval that ends beyond this is in a smaller unit.
_HEADERS = "start_s and end_s, start_ms and end_ms, or start_sample and end_sample"


@dataclass(frozen=True)
class Interval:
    where: str
    file: str
    start: str
    end: str
    label: str
    scale: float | None = None  # seconds in a unit of start and end, where the header states it
    in_samples: bool = False  # whether the header states that instead


def read_intervals(path: Path) -> list[Interval]:
    with open_text(path) as file:
        lines = list(enumerate(file, 1))
    for top, line in [(number, line) for number, line in lines if not is_blank(line)][:20]:
        delimiter = max("\t;,", key=line.count)
        names = [cells.key(name) for name in cells.split(line, delimiter)]
        at = {role: column for role, words in _COLUMNS.items() if (column := _column(names, words)) is not None}
        if not {"start", "end", "label"} <= set(at):
            continue
        unit = re.sub("^" + "|^".join(_COLUMNS["start"]), "", names[at["start"]])
        scale, in_samples = clocks.stated_scale(unit), bool(_IN_SAMPLES.search(unit))
        intervals = []
        for number, text in lines[top:]:
            row = cells.split(text, delimiter)
            names_a_file = at.get("file") == 0 and len(row) == len(names) and _NUMBERED_FILE.match(row[0])
            if is_blank(text) and not names_a_file:
                continue
            if len(row) <= max(at.values()):
                raise TsedgeError(
                    f"{path}, line {number}: has {cells.fields(len(row))} where the header has {len(names)}"
                )
            fields = {"file": ""} | {role: row[column] for role, column in at.items()}
            if not fields["start"] or not fields["end"]:
                raise TsedgeError(f"{path}, line {number}: an interval needs both a start and an end")
            intervals.append(Interval(f"{path}, line {number}", **fields, scale=scale, in_samples=in_samples))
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


def by_file(table: Sequence[Interval], files: Sequence[Path]) -> tuple[dict[Path, list[Interval]], list[Interval]]:
    """The intervals of each file, and those of files that are not among these."""
    named: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in files:
        for parts in {file.absolute().parts, file.absolute().with_suffix("").parts}:
            for first in range(len(parts)):
                named[parts[first:]].append(file)
    rows: dict[Path, list[Interval]] = {file: [] for file in files}
    elsewhere: list[Interval] = []
    for interval in table:
        concerned = named[_parts(interval)] if _parts(interval) else files
        if len(concerned) > 1:
            raise TsedgeError(
                f"{interval.where}: fits {len(concerned)} of the data files; its file column must name one"
            )
        (rows[concerned[0]] if concerned else elsewhere).append(interval)
    _refuse_near_misses(elsewhere, [file for file in files if not rows[file]])
    return rows, elsewhere


def not_nearby(elsewhere: Iterable[Interval], root: Path, example: Path) -> list[str]:
    """The files of these intervals that are not in a folder beside the data either, where test data lies."""
    names = {interval.file: Path(*_parts(interval)) for interval in elsewhere}
    if not names:
        return []
    above = root.absolute().parent
    folders = [above, *(folder for folder in above.glob("*/") if os.access(folder, os.X_OK))]
    return [
        name
        for name, path in names.items()
        if not any(Path(f"{folder / path}{suffix}").exists() for folder in folders for suffix in ("", example.suffix))
    ]


def _parts(interval: Interval) -> tuple[str, ...]:
    return PurePosixPath(interval.file.replace("\\", "/")).parts


def _refuse_near_misses(elsewhere: Iterable[Interval], unlisted: Sequence[Path]) -> None:
    """A file that the table spells a little differently would lose its events, and pass for background."""
    by_start: dict[tuple[str, str], Path] = {}
    for file in unlisted:
        stem = cells.key(file.stem)
        for end in [*(mark.start() for mark in re.finditer(r"[\W_]", stem)), len(stem)]:
            for folder in ("", cells.key(file.absolute().parent.name)):
                by_start.setdefault((folder, stem[:end]), file)
    for interval in elsewhere:
        *folders, name = map(cells.key, _parts(interval))
        folder = folders[-1] if folders else ""
        meant = by_start.get((folder, name)) or by_start.get((folder, re.sub(r"\.[a-z]\w*$", "", name)))
        # Folders further up tell train/walk/1 from test/walk/1.
        if meant and (len(folders) < 2 or folders[-2] == cells.key(meant.absolute().parent.parent.name)):
            raise TsedgeError(
                f"{interval.where}: names {quoted(interval.file)}, which is no data file, but is close to {meant}; "
                "write the file's name as it is"
            )


def label_runs(
    listed: Sequence[tuple[Recording, list[Interval]]], reading: ReadOptions, rate: float | None
) -> list[Runs]:
    """The labels of each recording. `rate` is that of recordings without a time column.

    An interval holds its start and not its end. Unless the header states their unit, both are in that of the time
    column; without one, in seconds if there is a rate, else in samples from 0.
    """
    placed = [_Placed(recording, intervals, _bounds(recording, intervals)) for recording, intervals in listed]
    if not placed:
        return []
    stated = placed[0].intervals[0]
    is_dated = bool(placed[0].recording.times and placed[0].recording.times.form)
    if stated.in_samples:
        axes = [np.arange(len(one.recording.values)) for one in placed]
    elif stated.scale and not is_dated:
        axes = [np.round(_seconds(one, stated.scale, reading, rate) / stated.scale, 9) for one in placed]
    else:
        axes = [_ticks(one.recording, rate) for one in placed]
        if not is_dated:
            _check_unit(placed, axes, rate)
    return [_runs(one, axis, reading.background or "") for one, axis in zip(placed, axes, strict=True)]


@dataclass(frozen=True)
class _Placed:
    recording: Recording
    intervals: list[Interval]
    bounds: Array  # (intervals, 2)

    @property
    def last_end(self) -> float:
        """An interval may be left open with an end of inf."""
        return float(self.bounds[np.isfinite(self.bounds)].max(initial=0))


def _bounds(recording: Recording, intervals: Sequence[Interval]) -> Array:
    form = recording.times.form if recording.times else None
    bounds = []
    for interval in intervals:
        texts = [interval.start, interval.end]
        try:
            if form and not interval.in_samples:
                bounds.append([dates.seconds(text, dates.date_format(texts, form)) for text in texts])
            else:
                bounds.append([cells.number(text, "," if "," in text else ".") for text in texts])
        except ValueError as error:
            raise TsedgeError(f"{interval.where}: {error}") from None
    return np.array(bounds)


def _ticks(recording: Recording, rate: float | None) -> Array:
    return recording.times.ticks if recording.times else np.arange(len(recording.values)) / (rate or 1)


def _seconds(placed: _Placed, unit: float, reading: ReadOptions, rate: float | None) -> Array:
    """The time of each sample in seconds, for intervals in this `unit`."""
    times, ticks = placed.recording.times, _ticks(placed.recording, rate)
    if times is None and rate is None:
        raise TsedgeError(
            f"{placed.intervals[0].where}: is in a unit of time, and {placed.recording.name} has no time column; "
            "give its --rate"
        )
    if times is None:
        return ticks
    scale = times.scale or (SECONDS[reading.time_unit] if reading.time_unit else None)
    if scale is None:
        # The units lie a thousand times apart: that of the column is the smallest in which it reaches the intervals.
        reaching = [one for one in SECONDS.values() if _OVERSHOOT * ticks.max() * one >= placed.last_end * unit]
        scale = min(reaching, default=unit)
    return ticks * scale


def _check_unit(placed: Sequence[_Placed], axes: Sequence[Array], rate: float | None) -> None:
    """Stop where the intervals do not fit the recordings in the unit that they are taken to be in."""
    # How far into each recording its intervals reach, as a share of its length.
    reached = [(one.last_end - axis.min()) / (np.ptp(axis) or 1) for one, axis in zip(placed, axes, strict=True)]
    farthest = int(np.argmax(reached))
    one, axis, share = placed[farthest], axes[farthest], reached[farthest]
    times = one.recording.times
    whole = all(np.all(other.bounds == np.round(other.bounds)) for other in placed)
    if times is None and rate is None:
        taken = "samples"
        remedy = "If they are seconds, give the --rate; else name the table's columns start_sample and end_sample"
        too_short = share <= _EARLY or not whole
    else:
        taken = "the unit of its time column" if times else "seconds"
        remedy = f"Name the table's columns by their unit: {_HEADERS}"
        too_short = times is not None and share >= 0 and _fits_a_larger_unit(one, times, share, whole)
    too_long = share > _OVERSHOOT and one.bounds[:, 0].max() <= axis.max()  # a later start gets its own message
    if too_short or too_long:
        raise TsedgeError(
            f"{one.intervals[-1].where}: the intervals end at {one.last_end:g}, and {one.recording.name} at "
            f"{axis.max():g}, so they seem not to be in {taken}. {remedy}"
        )


def _fits_a_larger_unit(placed: _Placed, times: Times, share: float, whole: bool) -> bool:
    """Whether intervals that reach over this `share` of a recording are likelier to be seconds, or samples."""
    step = np.ptp(times.ticks) / max(1, len(times.ticks) - 1)
    in_seconds = times.scale >= 1 if times.scale else step < 1 and np.any(times.ticks % 1)
    if not in_seconds and share <= _OVERSHOOT / 1000:
        return True
    rows = placed.last_end / len(times.ticks)
    ends_at_last_row = rows > 0.98 and share < 0.9
    return bool(whole and step > 1 and rows <= 1 and (share <= _EARLY or ends_at_last_row))


def _runs(placed: _Placed, axis: Array, background: str) -> Runs:
    recording = placed.recording
    names = [background, *dict.fromkeys(interval.label for interval in placed.intervals)]
    codes = np.zeros(len(axis), np.int32)  # 0 between the intervals
    for interval, (start, end) in zip(placed.intervals, placed.bounds, strict=True):
        inside, code = (axis >= start) & (axis < end), names.index(interval.label, 1)
        if not inside.any():
            form = recording.times.form if recording.times and not interval.in_samples else None
            first, last = (dates.shown_time(float(tick), form) for tick in axis[[0, -1]])
            stated = form or interval.scale or interval.in_samples or math.isnan(start + end)
            hint = "" if stated else f". If the table is in another unit, name its columns {_HEADERS}"
            raise TsedgeError(
                f"{interval.where}: {interval.start} to {interval.end} holds no sample of {recording.name}, "
                f"which runs from {first} to {last}{hint}"
            )
        if np.any((codes[inside] != 0) & (codes[inside] != code)):
            raise TsedgeError(f"{interval.where}: overlaps an interval with another label")
        codes[inside] = code
    runs = Runs.of(codes)
    return Runs(runs.starts, tuple(names[int(code)] for code in runs.names))
