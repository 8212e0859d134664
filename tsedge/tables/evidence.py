"""What the first rows of a table show of each column. The roles of the columns are worked out from that."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tsedge.arrays import Array
from tsedge.tables import cells

_PROBED_CELLS = 20  # these tell whether a column holds numbers or text


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    name: str
    cells: Sequence[str]  # one for each row
    filled: Sequence[str]  # the cells that are not missing
    values: Array | None  # the finite numbers among them; None for a column of text
    steps: Array  # from each value to the next

    @staticmethod
    def of(position: int, name: str, column: Sequence[str], decimal: str) -> "Column":
        filled = [cell for cell in column if cell.lower() not in cells.MISSING]
        values = finite_numbers(filled, decimal)
        steps = np.empty(0) if values is None else np.diff(values)
        return Column(position=position, name=name, cells=column, filled=filled, values=values, steps=steps)

    @property
    def is_text(self) -> bool:
        return self.values is None

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers only."""
        return self.values is not None and bool(np.all(self.values == np.round(self.values)))

    @cached_property
    def distinct(self) -> int:
        """How many different cells it has, apart from missing ones."""
        return len(set(self.filled))

    def within_groups(self, groups: Sequence[str]) -> "Column":
        """The column with its steps taken within each group, since devices in turn have clocks of their own."""
        if self.values is None or len(self.values) != len(groups):
            return self
        order = np.argsort(groups, kind="stable")
        sorted_groups = np.array(groups)[order]
        same_group = sorted_groups[1:] == sorted_groups[:-1]
        return replace(self, steps=np.diff(self.values[order])[same_group])


def finite_numbers(column: Sequence[str], decimal: str) -> Array | None:
    """The finite numbers among the cells, or None if they mostly hold something else."""
    probe = column[:: max(1, len(column) // _PROBED_CELLS)]
    if sum(map(cells.is_number, probe)) < len(probe) / 2:
        return None
    values = cells.plain_numbers(column, decimal)
    if values is None:
        values = np.array(_readable_numbers(column, decimal))
    finite: Array = values[np.isfinite(values)]
    return finite


def _readable_numbers(column: Sequence[str], decimal: str) -> list[float]:
    numbers = []
    for cell in column:
        with contextlib.suppress(ValueError):
            numbers.append(cells.number(cell, decimal))
    return numbers
