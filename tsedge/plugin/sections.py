"""What a task puts on a run's report. It is plain data, which the host escapes, draws and lays out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell of each names the row


@dataclass(frozen=True)
class Plot:
    draw: Callable[[Any], None]  # is given matplotlib's Axes
    caption: str = ""


Block = Text | Table | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
