"""Finds the clocks among a table's columns, and the one to go by."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.signal import dates
from tsedge.tables import cells, clock_names, clock_values
from tsedge.tables.columns import find_column, require_column
from tsedge.tables.evidence import Column


@dataclass(frozen=True)
class FoundClocks:
    time: Column | None  # the one to go by
    all: Sequence[Column]  # the columns that count time or rows

    @property
    def position(self) -> int | None:
        return self.time.position if self.time else None

    @property
    def counter(self) -> int | None:
        """The first column, if it counts in numbers and is not the time."""
        first_counts = any(clock.position == 0 and not clock.is_text for clock in self.all)
        return 0 if first_counts and self.position != 0 else None

    def doubted(self) -> list[Column]:
        """The clocks that may be measurements which happen to rise."""
        return [clock for clock in self.all if not clock_values.is_certain(clock) and not self._is_usual_time(clock)]

    def date_format(self, preferred: str | None) -> str | None:
        """The form of the times, if they are dates."""
        if self.time is None or not self.time.is_text:
            return None
        stamps = [cell for cell in self.time.filled if cells.is_date(cell)]
        return dates.date_format(stamps or self.time.filled, preferred)

    def scale(self) -> float | None:
        """The seconds in a unit of the time column, where that is stated. Dates are read as seconds."""
        if self.time is None:
            return None
        return 1.0 if self.time.is_text else clock_names.stated_scale(self.time.name)

    def _is_usual_time(self, clock: Column) -> bool:
        """Whether a clock is the time, under a name that says so or under none. T may be a temperature."""
        has_fitting_name = clock.name != "T" and (clock_names.is_named(clock.name) or is_numbered(clock.name))
        return clock.position == self.position and has_fitting_name


def find_clocks(
    table: Sequence[Column], free: Sequence[Column], options: ReadOptions, expected: Inputs | None, channels_named: bool
) -> FoundClocks:
    """`free` are the columns that have no role yet. Unless `channels_named`, the channels are among them."""
    numeric_count = sum(not column.is_text for column in free)
    if channels_named:
        found = _clocks_beside_named_channels(free)
        has_spare_columns = True
    elif expected:
        spare = numeric_count - len(expected.channels)
        found = [column for column in free if _is_clock_for_model(column, numeric_count, spare)]
        has_spare_columns = spare > 0
    else:
        found = [column for column in free if _is_clock_for_training(column, numeric_count)]
        has_spare_columns = False

    if options.time == "none":
        return FoundClocks(
            None, [clock for clock in found if clock_names.is_named(clock.name) or clock_values.is_certain(clock)]
        )
    names = [column.name for column in table]
    if options.time and expected is None:
        return FoundClocks(table[require_column(names, options.time)], found)
    # The time column of training need not be in later data, where its number may be a channel's.
    named = find_column(names, options.time)
    candidates = free if has_spare_columns else found
    for column in candidates:
        if column.position == named:
            return FoundClocks(table[named], found)
    finest = clock_values.finest(found)
    return FoundClocks(table[finest.position] if finest else None, found)


def _clocks_beside_named_channels(free: Sequence[Column]) -> list[Column]:
    return [column for column in free if clock_values.is_clock(column, may_be_channel=False, in_front=_leads(column))]


def _is_clock_for_training(column: Column, numeric_count: int) -> bool:
    is_the_only_channel = numeric_count == 1 and _could_be_a_channel(column)
    return not is_the_only_channel and clock_values.is_clock(column, may_be_channel=True, in_front=_leads(column))


def _is_clock_for_model(column: Column, numeric_count: int, spare: int) -> bool:
    """`spare` is how many more numeric columns there are than the model has channels."""
    if spare <= 0 and _could_be_a_channel(column):
        # A table that lacks one of the model's channels must not make up for it with its time.
        return spare == 0 and column.position == 0 and numeric_count > 1 and clock_values.ticks_evenly(column)
    return clock_values.is_clock(column, may_be_channel=False, in_front=_leads(column) or column.position < spare)


def _could_be_a_channel(column: Column) -> bool:
    return not column.is_text and not clock_names.is_named_in_full(column.name)


def _leads(column: Column) -> bool:
    """Whether a column stands where the time usually does. Without a header, a row number may stand before that."""
    return column.position == 0 or (column.position == 1 and is_numbered(column.name))
