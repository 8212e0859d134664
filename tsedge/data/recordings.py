"""What readers are asked, and what they return."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions, numbered
from tsedge.signal.time_units import TimeColumn


@dataclass(frozen=True)
class Request:
    path: Path
    reading: ReadOptions
    expected: Inputs | None = None  # a trained model's channels, which the reader returns in that order
    alone: bool = True  # the user named this file, not its folder


@dataclass(frozen=True)
class Runs:
    """Text that changes now and then along a recording: run i starts at sample `starts[i]`. "" is none."""

    starts: tuple[int, ...]
    names: tuple[str, ...]

    @staticmethod
    def constant(name: str) -> "Runs":
        return Runs((0,), (name,))

    @staticmethod
    def of(cells: Array) -> "Runs":
        starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]]) if len(cells) else np.empty(0, int)
        return Runs(tuple(starts.tolist()), tuple(str(cell).strip() for cell in cells[starts].tolist()))

    def take(self, rows: slice | Array) -> "Runs":
        """The runs of these samples."""
        if isinstance(rows, slice):
            first, last = np.searchsorted(self.starts, [rows.start, rows.stop - 1], "right") - 1
            starts = tuple(max(0, at - rows.start) for at in self.starts[first : last + 1])
            return Runs(starts, self.names[first : last + 1])
        return Runs.of(np.array(self.names, object)[np.searchsorted(self.starts, rows, "right") - 1])


@dataclass(frozen=True)
class Times:
    ticks: Array
    scale: float | None  # seconds per tick, where the file states it
    form: str | None = None  # of dates
    name: str = "time"  # of the column

    @property
    def column(self) -> TimeColumn:
        return TimeColumn(self.name, self.scale, self.form)


@dataclass(frozen=True)
class Recording:
    name: str
    values: Array  # (samples, channels) float32, NaN where missing
    channels: tuple[str, ...] = ()  # empty where the file names none
    labels: Runs | None = None
    group: str | None = None
    times: Times | None = None
    whole: bool = False  # one case of a data set, to be classified as a whole
    columns: int | None = None  # width of a table without a header
    notes: tuple[str, ...] = ()  # for the user
    doubted_channels: tuple[str, ...] = ()  # columns left out as clocks, which other files may show to be channels

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.channels or tuple(map(numbered, range(self.values.shape[1])))

    def take(self, rows: slice | Array) -> "Recording":
        """The recording of these samples."""
        times = self.times and replace(self.times, ticks=self.times.ticks[rows])
        return replace(self, values=self.values[rows], labels=self.labels and self.labels.take(rows), times=times)


def is_label(name: str) -> bool:
    """Only an empty cell or NaN is no label: "none", "null" and "NA" are names that users give to classes."""
    return name.lower() not in ("", "nan")


def label_key(label: str) -> str:
    """Labels are the same if they differ only in Unicode form, or as 1 and 1.0 do."""
    plain = re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", label.strip()))
    return "0" if plain == "-0" else plain


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as people sort: 2 before 10, and -1 before 1."""
    return sorted(
        names,
        key=lambda name: [
            int(part) if at % 2 else part for at, part in enumerate(re.split(r"(^-[0-9]+|[0-9]+)", name))
        ],
    )


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise TsedgeError(
            f"{path} is not UTF-8 text, nor another format that `tsedge plugins` lists; "
            "save it as UTF-8 (in a spreadsheet: CSV UTF-8)"
        ) from None
