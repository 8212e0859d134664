"""What a task puts on a run's report. It is plain data, which the host escapes, draws and lays out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

# The lines of a plot take these in turn, and so do the names of a legend.
PALETTE = ("#1f77b4", "#e69f00", "#009e73", "#d55e00", "#8e6bbf", "#56b4e9", "#cc79a7", "#8c564b", "#b5b520", "#555555")


def colour(position: int) -> str:
    """The colour of the line, or of the name in a legend, at this position."""
    return PALETTE[position % len(PALETTE)]


@dataclass(frozen=True)
class Styled:
    text: str
    style: Literal["bold", "italic", "quiet"]


Phrase = str | Styled | tuple[str | Styled, ...]  # the parts of a tuple are joined with nothing between them


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: Phrase


@dataclass(frozen=True)
class Note:
    """A paragraph that stands out, for what the reader must know to judge the figures."""

    text: Phrase


@dataclass(frozen=True)
class Tile:
    name: str
    value: str
    remark: str = ""


@dataclass(frozen=True)
class Tiles:
    """The main figures, side by side in large type."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Facts:
    """Short texts, each after its name."""

    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Cell:
    """A cell of a table that needs more than plain text."""

    text: Phrase
    shade: float = 0.0  # up to 1 in blue, for what is good, and down to -1 in orange, for what is bad
    swatch: str | None = None  # the colour of a small square before the text
    columns: int = 1  # how many the cell spans
    align: Literal["left", "right"] | None = None  # by default, left in the first column and right in the others


@dataclass(frozen=True)
class Table:
    header: Sequence[str | Cell]
    rows: Sequence[Sequence[str | Cell]]  # the first cell of each names the row


@dataclass(frozen=True)
class Legend:
    """Names beside their colours. Unlike a legend within a plot, it shows any name, however long or many they are."""

    names: Sequence[str]


@dataclass(frozen=True)
class Plot:
    draw: Callable[[Any], None]  # is given matplotlib's Axes
    caption: Phrase = ""
    width: int = 530  # in pixels; a page is 1,100 wide
    height: int = 220
    ticks: bool = True  # without them, the drawing reaches to the edges
    tooltips: Mapping[str, str] = field(default_factory=dict)  # by the `gid` of the artist that shows each


@dataclass(frozen=True)
class Gallery:
    """Plots of one size, as many in a row as fit."""

    plots: Sequence[Plot]


Block = Text | Note | Tiles | Facts | Table | Legend | Plot | Gallery


@dataclass(frozen=True)
class Section:
    title: str  # may be empty, for what follows the page's heading
    blocks: Sequence[Block]
    wide: bool = False  # takes the page's whole width, and not one of its two columns
