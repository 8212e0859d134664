"""The layout of a table: all that is needed to read its rows. `tsedge.tables.detection` works it out."""

from dataclasses import dataclass

from tsedge.errors import TsedgeError
from tsedge.read_options import is_numbered
from tsedge.tables.columns import Columns
from tsedge.tables.punctuation import NO_PUNCTUATION, Punctuation

HEAD = 1000  # lines of a file that the layout is worked out from


class NoTable(TsedgeError):
    """The text holds no table of numbers at all."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    skip: int  # entries above the first sample
    names: tuple[str, ...]
    columns: Columns
    punctuation: Punctuation = NO_PUNCTUATION
    decimal_open: bool = False  # whether the rows so far held whole numbers only, so that `decimal` is a mere guess
    starts_with_name: bool = False  # whether the first column holds text, so that `#1` there is no comment
    keys: tuple[str, ...] = ()  # the key of each column, where the samples are messages that name their values

    @property
    def has_names(self) -> bool:
        return not all(map(is_numbered, self.names))
