"""Turns the entries of a table whose layout is known into rows: by a fast path if it can, or else by the reference."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import cast

from tsedge.tables.layout import Layout
from tsedge.tables.messages import Entry, are_text
from tsedge.tables.numpy_parser import NumpyParser
from tsedge.tables.reference_parser import ReferenceParser
from tsedge.tables.rows import Rows

_MIN_TEXT_FOR_ARROW = 1 << 20  # characters. From here on, Arrow's speed pays for importing it.


class RowParser:
    def __init__(self, layout: Layout) -> None:
        self._reference = ReferenceParser(layout)
        self._numpy = NumpyParser(layout)

    @property
    def layout(self) -> Layout:
        """With the decimal mark as it is known by now."""
        return self._reference.layout

    def parse(self, entries: Sequence[Entry]) -> Rows:
        if are_text(entries):
            rows = self._numpy.parse(cast("Sequence[str]", entries))
            if rows is not None:
                return rows
        rows = self._reference.parse(entries)
        if self._numpy.layout is not self.layout:  # the decimal mark has shown
            self._numpy = NumpyParser(self.layout)
        return rows

    def try_large_text(self, text: str) -> Rows | None:
        """The rows of many whole lines at once, or None where they have to be split and given to `parse`."""
        if len(text) <= _MIN_TEXT_FOR_ARROW or not find_spec("pyarrow"):
            return None
        from tsedge.tables import arrow_parser

        return arrow_parser.parse(text, self.layout)
