"""What readers are asked, and what they return."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from tsedge.arrays import Array, run_starts
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions, numbered
from tsedge.signal.time_units import TimeColumn

_WHOLE_NUMBER_WITH_ZEROS = re.compile(r"^(-?\d+)[.,]0+$")
_NUMBER = re.compile(r"(^-[0-9]+|[0-9]+)")  # a hyphen is a minus only at the start of a name


@dataclass(frozen=True)
class Request:
    path: Path
    reading: ReadOptions
    expected: Inputs | None = None  # a trained model's channels, which the reader returns in that order
    alone: bool = True  # the user named this file, not its folder
    classes_wanted: bool = True  # False where the labels go unused, so that it does not matter what they hold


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
        """The runs in an array that has a value for each sample."""
        starts = run_starts(cells)
        names = tuple(str(cell).strip() for cell in cells[starts].tolist())
        return Runs(tuple(starts.tolist()), names)

    def take(self, rows: slice | Array) -> "Runs":
        """The runs of these samples."""
        if isinstance(rows, slice):
            first_run, last_run = np.searchsorted(self.starts, [rows.start, rows.stop - 1], "right") - 1
            kept = slice(first_run, last_run + 1)
            starts = tuple(max(0, start - rows.start) for start in self.starts[kept])
            return Runs(starts, self.names[kept])
        run_of_row = np.searchsorted(self.starts, rows, "right") - 1
        return Runs.of(np.array(self.names, object)[run_of_row])


@dataclass(frozen=True)
class Times:
    """The time column of a recording."""

    ticks: Array
    scale: float | None  # seconds per tick, where the file states it
    form: str | None = None  # the format, if the column holds dates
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

    # A reader's guesses about columns, which the other files and the paths may overrule.
    doubted_channels: tuple[str, ...] = ()  # left out as clocks, though a measurement can rise as evenly for a while
    doubted_label: str | None = None  # gives the labels, though its name could be a measurement's
    possible_labels: tuple[str, ...] = ()  # left out, though they hold a few values in long runs

    rate: float | None = None  # Hz, where the file states it. Any `times` go before it.

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.channels or tuple(map(numbered, range(self.values.shape[1])))

    @property
    def label_names(self) -> tuple[str, ...]:
        """The label of each run; empty without labels."""
        return self.labels.names if self.labels else ()

    @property
    def has_labels(self) -> bool:
        """Whether any sample has a label."""
        return any(self.label_names)

    def take(self, rows: slice | Array) -> "Recording":
        """The recording of these samples."""
        labels = self.labels.take(rows) if self.labels else None
        times = replace(self.times, ticks=self.times.ticks[rows]) if self.times else None
        return replace(self, values=self.values[rows], labels=labels, times=times)


RecordingsByFile = dict[Path, list[Recording]]


def is_label(name: str) -> bool:
    """Only an empty cell or NaN is no label: "none", "null" and "NA" are names that users give to classes."""
    return name.lower() not in ("", "nan")


def label_key(label: str) -> str:
    """Labels are the same if they differ only in Unicode form, or as 1 and 1.0 do."""
    composed = unicodedata.normalize("NFC", label.strip())
    plain = _WHOLE_NUMBER_WITH_ZEROS.sub(r"\1", composed)
    return "0" if plain == "-0" else plain


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as people sort: 2 before 10, and -1 before 1."""
    return sorted(names, key=_texts_and_numbers)


def _texts_and_numbers(name: str) -> list[str | int]:
    """Texts and numbers take turns, starting with a text that may be empty, so any two such lists compare."""
    parts: list[str | int] = list(_NUMBER.split(name))
    parts[1::2] = map(int, parts[1::2])
    return parts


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
