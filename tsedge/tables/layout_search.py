"""Collects the first entries of a live table until they show its layout."""

from collections.abc import Sequence
from dataclasses import replace

from tsedge import limits
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables import objects
from tsedge.tables.detection import detect, has_values
from tsedge.tables.layout import HEAD, Layout, NoTable
from tsedge.tables.messages import SPREAD_JSON, BadMessage, Entry, Message, count_lines, unnamed_cells
from tsedge.tables.mixed_sources import MixedSources, names_a_source

_MAX_TITLES = 64  # lines without numbers that outlast the rows below them
_OVERLONG = "..."  # stands for a line that is longer than the limit


class Unusable(TsedgeError):
    """The entries so far cannot feed the model, and waiting for more will not change that."""


class LayoutSearch:
    """An attempt is due after every `samples_per_attempt` entries that hold numbers, and when the head is full."""

    def __init__(self, options: ReadOptions, expected: Inputs | None, samples_per_attempt: int) -> None:
        self._options = options
        self._expected = expected
        self._samples_per_attempt = samples_per_attempt
        self._last_failure = ""
        self.head: list[Entry] = []
        self.new_samples = 0  # entries that hold numbers, since the last attempt
        self.problem = "is empty"  # why there is no row yet

    def collect(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Take entries until an attempt is due, and return the others."""
        for taken, entry in enumerate(entries, 1):
            entry = self.screen(entry)
            self.head.append(entry)
            if has_values(entry):
                self.new_samples += 1
            if self.new_samples >= self._samples_per_attempt or len(self.head) >= HEAD:
                return entries[taken:]
        return []

    def screen(self, entry: Entry) -> Entry:
        """The entry, or a stand-in if it must not shape the layout: an overlong line, or a status message."""
        if isinstance(entry, str):
            return entry if len(entry) <= limits.LINE else _OVERLONG
        if isinstance(entry, Message) and isinstance(entry.values, dict):
            try:
                objects.needed_keys(entry.values, self._options, self._expected)
            except TsedgeError as error:
                return BadMessage(str(error), ends_line=entry.ends_line)
        return entry

    def attempt(self, at_end: bool) -> Layout | None:
        """The layout of the head, or None while more entries may yet show it. Raises Unusable where they cannot."""
        is_last_attempt = at_end or len(self.head) >= HEAD
        if self.new_samples < self._samples_per_attempt and not is_last_attempt:
            too_few = "has too few rows of numbers" if self.new_samples else "has no rows of numbers"
            self.problem = self._last_failure or self._problem_of_last_message() or too_few
            return None

        self.new_samples = 0
        self.problem = "has no row that fits its table"  # which is all that can still be wrong once there is a layout
        try:
            return self._detect()
        except TsedgeError as error:
            self.problem = self._explain(error)
        # Boot noise can look like a table for a while, but it does not fail twice in the same way.
        is_repeated = self.problem == self._last_failure
        self._last_failure = self.problem
        if is_repeated or is_last_attempt:
            raise Unusable(self.problem)
        return None

    def drop_rows(self) -> int:
        """Empty the head of all but its titles, and return how many lines that drops.

        A header comes only once, so it stays: without it, later rows would be taken in the model's order.
        """
        newest_first = dict.fromkeys(filter(_is_title, reversed(self.head)))
        titles = list(newest_first)[:_MAX_TITLES][::-1]
        dropped = count_lines(self.head) - count_lines(titles)
        self.head = titles
        self.new_samples = 0
        return dropped

    def _detect(self) -> Layout:
        layout = detect(self.head, self._options, self._expected) if self._expected else self._detect_with_sources()
        if layout.columns.row_channels:
            raise TsedgeError("has a whole series in each row, which `tsedge predict` reads; send a sample a line")
        return layout

    def _detect_with_sources(self) -> Layout:
        """For a recorder, which has no model to bring a group column: one that tells devices apart becomes that."""
        try:
            layout = detect(self.head, self._options)
        except MixedSources as error:
            return detect(self.head, replace(self._options, group=error.column))
        for position in layout.columns.sources:
            name = layout.names[position]
            if names_a_source(name, is_text=True):
                return detect(self.head, replace(self._options, group=name))
        return layout

    def _explain(self, error: TsedgeError) -> str:
        """The most telling cause. That there is no table says less than an earlier failure does."""
        if self.head.count(BadMessage(SPREAD_JSON)) > 1:  # a single such object may be a device's greeting
            return SPREAD_JSON
        if self._problem_of_last_message():
            return self._problem_of_last_message()
        if isinstance(error, NoTable) and self._last_failure:
            return self._last_failure
        return str(error)

    def _problem_of_last_message(self) -> str:
        last = self.head[-1] if self.head else None
        return last.problem if isinstance(last, BadMessage) else ""


def _is_title(entry: Entry) -> bool:
    text = "".join(unnamed_cells(entry, ","))
    return any(map(str.isalpha, text)) and not has_values(entry)
