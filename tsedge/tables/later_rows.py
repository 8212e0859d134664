"""Stops where later rows show what the first did not: a second device, or numbers in a column that is left out."""

import contextlib
from collections.abc import Mapping, Sequence

from tsedge.tables import cells
from tsedge.tables.columns import Columns
from tsedge.tables.layout import HEAD, Layout
from tsedge.tables.lost_numbers import refuse_lost_numbers
from tsedge.tables.messages import Entry, as_text
from tsedge.tables.mixed_sources import refuse_turns
from tsedge.tables.reference_parser import split_entry

_FIRST_LOOK = 64  # entries of a live table after which a second device is first looked for


def check_later_entries(entries: Sequence[Entry], layout: Layout) -> None:
    columns = layout.columns
    if all(_is_constant(entries, layout, position) for position in columns.watched):
        return
    rows = []
    for entry in entries:
        with contextlib.suppress(ValueError):  # bad entries are the parser's to report
            row = split_entry(entry, layout)
            if row is not None:
                rows.append(row)
    if rows:
        later = {position: [as_text(row[position]) for row in rows] for position in checked_columns(columns)}
        check_later_cells(layout.names, later, columns, layout.decimal)


def checked_columns(columns: Columns) -> set[int]:
    """The positions of the columns that `check_later_cells` needs."""
    return set(columns.watched) if columns.time is None else {*columns.watched, columns.time}


def check_later_cells(names: Sequence[str], later: Mapping[int, Sequence[str]], columns: Columns, decimal: str) -> None:
    """`later` has the cells of the checked columns, by position."""
    stamps = None if columns.time is None else later[columns.time]
    for position in columns.sources:
        is_text = not cells.is_number(later[position][0])
        refuse_turns(names[position], later[position], is_text=is_text, stamps=stamps, decimal=decimal)
    for position in columns.without_numbers:
        refuse_lost_numbers(names[position], later[position])


def _is_constant(entries: Sequence[Entry], layout: Layout, position: int) -> bool:
    """Whether a column surely has one value. Most have, and this is far quicker than splitting lines with care."""
    delimiter = None if layout.delimiter == " " else layout.delimiter
    found = set()
    for entry in entries:
        if not isinstance(entry, str) or '"' in entry:
            return False
        row = entry.split(delimiter, position + 1)
        if len(row) > position:
            found.add(row[position])
    return len(found) <= 1


class SourceWatch:
    """Looks for a second device in a live table, which the first lines do not show where rows come in packets.

    It looks after 64, 128, 256 and more entries, and from then on at each further stretch of the longest size.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._recent: list[Entry] = []
        self._stretch = _FIRST_LOOK

    @property
    def until_next_look(self) -> int:
        """The most entries that `add` takes at once."""
        return self._stretch - len(self._recent)

    def add(self, entries: Sequence[Entry]) -> None:
        """Raises MixedSources."""
        self._recent += entries
        if self.until_next_look == 0:
            self.look()

    def look(self) -> None:
        """Look now, as at the end of the input. Raises MixedSources."""
        if not self._recent:
            return
        check_later_entries(self._recent, self._layout)
        if self._stretch < HEAD:
            self._stretch *= 2
        else:
            self._recent = []
