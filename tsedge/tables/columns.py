"""The roles of a table's columns, and the columns that the user or a model names."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.errors import TsedgeError, for_shell, quoted, unknown
from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.tables import cells

_RANGE = re.compile(r"(\d{1,6})-(\d{1,6})")
_BY_NUMBER = re.compile(r"#?\d+|\d+-\d+")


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
        return [position for wanted in options.channels for position in _require_channels(names, wanted, options)]
    if expected is None:
        return []
    has_header = not all(map(is_numbered, names))
    if has_header and expected.named:
        return _require_model_channels(names, expected, options)
    is_like_training_table = not has_header and not expected.named and expected.columns == len(names)
    if is_like_training_table:
        return [require_column(names, wanted) for wanted in expected.channels]
    return []


def asks_by_name(options: ReadOptions, expected: Inputs | None) -> bool:
    """Whether the user or the model chooses any channel by its name or a glob, and not by its number."""
    if options.channels:
        return not all(map(_BY_NUMBER.fullmatch, options.channels))
    return expected is not None and expected.named


def channel_names(names: Sequence[str], chosen: Sequence[int], options: ReadOptions) -> tuple[str, ...]:
    """What the chosen columns are called as channels.

    A glob that fits one column is that channel's name. So it is the same in all files, and a model keeps it.
    """
    globs = {}
    for wanted in options.channels:
        fitting = fitting_glob(names, wanted, options)
        if len(fitting) == 1:
            globs[fitting[0]] = wanted
    return tuple(globs.get(position, names[position]) for position in chosen)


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


def _require_model_channels(names: Sequence[str], expected: Inputs, options: ReadOptions) -> list[int]:
    positions = []
    absent = []
    for wanted in expected.channels:
        fitting = fitting_glob(names, wanted, options)
        if len(fitting) > 1:
            raise TsedgeError(
                f"has several columns that fit the model's channel {quoted(wanted)}: "
                f"{', '.join(names[position] for position in fitting)}. List the model's channels with --channels"
            )
        position = fitting[0] if fitting else find_column(names, wanted)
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


def fitting_glob(names: Sequence[str], wanted: str, options: ReadOptions) -> list[int]:
    """The columns that fit a name with * or ?, less those that an option gives another role.

    Empty if `wanted` is no glob, or is itself the name of a column. Brackets are plain text, as in "acc* [g]".
    """
    if not {"*", "?"} & set(wanted) or find_column(names, wanted) is not None:
        return []
    glob = cells.key(wanted).replace("[", "[[]")
    taken = {find_column(names, other) for other in (options.label, options.group, options.time)}
    fitting = [position for position, name in enumerate(names) if fnmatch.fnmatchcase(cells.key(name), glob)]
    return [position for position in fitting if position not in taken]


def _require_channels(names: Sequence[str], wanted: str, options: ReadOptions) -> Sequence[int]:
    """One column, those that fit a glob, or those from one number to another."""
    fitting = fitting_glob(names, wanted, options)
    if fitting:
        return fitting
    span = _RANGE.fullmatch(wanted)
    if span and find_column(names, wanted) is None:
        first = int(span[1])
        last = int(span[2])
        if 1 <= first <= last <= len(names):
            return range(first - 1, last)
    return [require_column(names, wanted)]
