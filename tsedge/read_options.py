"""The options that say how data files are to be understood."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Literal

from tsedge.errors import TsedgeError, quoted

# The fields of --pattern that give the label.
LABEL = "{label}"
LONG_LABEL = "{label+}"  # goes on to the last separator that fits


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about the data. A model keeps it, so that nobody types it twice.

    Columns are given by name or, counted from 1, by number.
    """

    label: str | None = None
    group: str | None = None
    pattern: str | None = None
    intervals: str | None = None
    background: str | None = None
    ignore_labels: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    time: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    rate: float | None = None
    row_channels: int | None = None  # each row is a whole series of this many channels, sample after sample
    rename: tuple[str, ...] = ()  # each is OLD=NEW, where OLD may be a glob

    def __post_init__(self) -> None:
        if self.row_channels is not None and self.row_channels < 1:
            raise TsedgeError(f"--row-channels must be at least 1, not {self.row_channels}")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise TsedgeError(f"--rate must be above 0, not {self.rate}")
        for text in self.rename:
            split_rename(text)

    @property
    def labels_in_paths(self) -> bool:
        return any(label in (self.pattern or "") for label in (LABEL, LONG_LABEL))

    def lasting(self) -> "ReadOptions":
        """The part that also holds for later data."""
        return dataclasses.replace(self, intervals=None, channels=(), rate=None)


@dataclass(frozen=True)
class Inputs:
    """What a trained model expects of its data."""

    channels: tuple[str, ...]
    rate: float | None = None
    columns: int | None = None  # width of the training table, where that had no header
    # Hints for timestamps that name no unit. Data need not agree with them to be the same inputs.
    time_scale: float | None = field(default=None, compare=False)  # seconds per tick in the training data
    time_unit: str | None = field(default=None, compare=False)  # the --time-unit of training

    @property
    def named(self) -> bool:
        return not all(is_numbered(name) for name in self.channels)


def split_rename(text: str) -> tuple[str, str]:
    """The two sides of OLD=NEW. The old label may hold an equals sign, as load=0 does."""
    old, _, new = (side.strip() for side in text.rpartition("="))
    if not old or not new:
        raise TsedgeError(f"--rename takes OLD=NEW, such as 'F*=fall', and not {quoted(text)}")
    return old, new


def numbered(position: int) -> str:
    """The name of a column that has none."""
    return f"#{position + 1}"


def is_numbered(name: str) -> bool:
    return name.startswith("#") and name[1:].isdigit()
