"""The roles of a table's columns, and the columns that the user or a model names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.errors import TsedgeError, for_shell, quoted, unknown
from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.tables import cells

_RANGE = re.compile(r"(\d{1,6})-(\d{1,6})")


@dataclass(frozen=True)
class Remarks:
    """What the user should be told about the roles, and the guesses that one table cannot settle."""

    notes: tuple[str, ...] = ()
    doubted_channels: tuple[str, ...] = ()  # left out as clocks, though a measurement can rise as evenly for a while
    doubted_label: str | None = None  # gives the labels, though its name could be a measurement's
    possible_labels: tuple[str, ...] = ()  # left out, though they hold a few values in long runs


@dataclass(frozen=True)
class Columns:
    """The position of each role, counted from 0."""

    channels: tuple[int, ...]
    time: int | None = None
    time_format: str | None = None  # for dates
    time_scale: float | None = None  # seconds per unit, where the header or the form of the dates states it
    label: int | None = None
    group: int | None = None
    counter: int | None = None  # a first column that only counts; a line with anything else there is no sample
    sources: tuple[int, ...] = ()  # columns that may tell several devices apart
    without_numbers: tuple[int, ...] = ()  # columns that are no channels because their first rows hold none
    row_channels: int | None = None  # set where the `channels` of each row are a whole series of this many
    remarks: Remarks = Remarks()

    @property
    def with_numbers(self) -> tuple[int, ...]:
        """The columns whose cells are read as numbers."""
        numeric_time = None if self.time_format else self.time
        return self.channels + tuple(position for position in (numeric_time, self.counter) if position is not None)

    @property
    def with_text(self) -> tuple[int, ...]:
        """The columns whose cells are read as names or dates."""
        dates = self.time if self.time_format else None
        return tuple(position for position in (dates, self.label, self.group) if position is not None)

    @property
    def watched(self) -> tuple[int, ...]:
        """The columns whose later rows may contradict their roles."""
        return self.sources + self.without_numbers


def named_channels(names: Sequence[str], options: ReadOptions, expected: Inputs | None) -> list[int]:
    """The channels that the user or the model names; empty where they have to be worked out."""
    if options.channels:
        return [position for wanted in options.channels for position in _require_range(names, wanted)]
    if expected is None:
        return []
    has_header = not all(map(is_numbered, names))
    if has_header and expected.named:
        return _require_model_channels(names, expected)
    is_like_training_table = not has_header and not expected.named and expected.columns == len(names)
    if is_like_training_table:
        return [require_column(names, wanted) for wanted in expected.channels]
    return []


def find_column(names: Sequence[str], wanted: str | None) -> int | None:
    """The position of a column that is given by its name or, counted from 1, by its number."""
    if wanted is None:
        return None
    for key in (cells.key, cells.loose_key):
        keys = [key(name) for name in names]
        if key(wanted) in keys:
            return keys.index(key(wanted))
    number = wanted.removeprefix("#")
    if number.isdecimal() and 1 <= int(number) <= len(names):
        return int(number) - 1
    return None


def require_column(names: Sequence[str], wanted: str) -> int:
    position = find_column(names, wanted)
    if position is None:
        raise unknown("column", wanted, names)
    return position


def left_out(name: str, reason: str) -> str:
    """The note on a column that is no channel."""
    return f"column {quoted(name)} is left out: {reason} (--channels can name it)"


def channels_option(names: Sequence[str]) -> str:
    """The option that chooses these channels, for a message."""
    if all(map(is_numbered, names)):
        positions = [int(name.removeprefix("#")) - 1 for name in names]
        return f"--channels {as_ranges(positions)}"
    return f"--channels {for_shell(','.join(names))}"


def as_ranges(positions: Sequence[int]) -> str:
    """The numbers of the columns at these positions, as in 2-49,51-98."""
    numbers = np.array(positions) + 1
    breaks = np.flatnonzero(np.diff(numbers) != 1) + 1
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in np.split(numbers, breaks))


def _require_model_channels(names: Sequence[str], expected: Inputs) -> list[int]:
    positions = []
    absent = []
    for wanted in expected.channels:
        position = find_column(names, wanted)
        if position is None:
            absent.append(quoted(wanted))
        else:
            positions.append(position)
    if absent:
        raise TsedgeError(
            f"lacks the model's channel {', '.join(absent)}; its columns are {', '.join(names)}. "
            "If they are named differently, list them in the model's order with --channels"
        )
    return positions


def _require_range(names: Sequence[str], wanted: str) -> Sequence[int]:
    """One column, or those from one number to another."""
    span = _RANGE.fullmatch(wanted)
    if span and find_column(names, wanted) is None:
        first = int(span[1])
        last = int(span[2])
        if 1 <= first <= last <= len(names):
            return range(first - 1, last)
    return [require_column(names, wanted)]
