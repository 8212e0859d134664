"""Notices that the rows of several devices take turns in one table. Read as one signal, they would be blended."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge.arrays import Array, run_starts
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.tables import cells
from tsedge.tables.evidence import finite_numbers
from tsedge.tables.turns import LONGEST_TURN

_FEW_SOURCES = 8  # more must also keep an order, to be told from the values of a measurement
_MAX_UNNAMED_SOURCES = 64  # in a column whose name does not say that it holds sources
_MIN_ROWS_PER_NAMED_SOURCE = 2
_MIN_ROWS_PER_UNNAMED_SOURCE = 8
_MIN_PACKETS = 4  # to tell that they have one size
_MIN_SHARE_OF_ONE_SIZE = 0.8  # of the packets
_MIN_SHARE_OF_STALLS = 0.3  # of the changes of turn, at which time stands still or goes back
_MIN_SHARE_OF_RISES = 0.95  # of the steps of a source's own clock
_MAX_SUCCESSORS = 2  # the different sources that follow a source, on average, where they keep an order
_MIN_ROUNDS = 2  # to tell that they keep an order

_ID = re.compile(
    r"(device|dev|node|mac|imei|eui|uuid|board|subject|user|participant)(id|name|no\.?|nr\.?|number|addr|address)?"
    r"|(sensor|source|src|unit|tag|imu|client|station|machine|serial)(id|name|no\.?|nr\.?|number)|id|addr|address"
)
_ID_IF_TEXT = re.compile(r"sensor|source|src|sender|unit|tag|imu|client|station|machine|serial|host|topic")


class MixedSources(TsedgeError):
    """The rows of a table come from several devices in turn, and no group column tells them apart."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column  # the name of the one that would


@dataclass(frozen=True)
class _Runs:
    """The stretches in which a column keeps its value. If the values are sources, these are their turns."""

    cells: Array
    starts: Array
    lengths: Array
    owners: Array  # the value of each

    @staticmethod
    def of(column: Sequence[str]) -> "_Runs":
        array = np.array(column)
        starts = run_starts(array)
        return _Runs(cells=array, starts=starts, lengths=np.diff(starts, append=len(array)), owners=array[starts])


def names_a_source(name: str, *, is_text: bool) -> bool:
    """Whether a column's name says that it tells devices apart. A `sensor` that holds numbers is a channel."""
    name = cells.loose_key(name).replace("-", "")
    return bool(_ID.fullmatch(name) or (is_text and _ID_IF_TEXT.fullmatch(name)))


def refuse_turns(
    name: str, column: Sequence[str], *, is_text: bool, stamps: Sequence[str] | None, decimal: str
) -> None:
    """Stop where the values of a column take turns, singly or in packets, and something shows that they are sources.

    A state or a switch alternates too. A source shows in its name, in a clock of its own, or in packets of one size.
    `stamps` are the cells of the time column.
    """
    is_named = names_a_source(name, is_text=is_text)
    if is_named:
        max_sources = len(column) // _MIN_ROWS_PER_NAMED_SOURCE
    else:
        max_sources = min(_MAX_UNNAMED_SOURCES, len(column) // _MIN_ROWS_PER_UNNAMED_SOURCE)
    if not 1 < len(set(column)) <= max_sources:
        return

    runs = _Runs.of(column)
    turn_counts = Counter(owner for owner in runs.owners.tolist() if not cells.is_missing(owner))
    returning = [owner for owner, count in turn_counts.items() if count > 1]
    if len(returning) <= 1:
        return

    are_sources = (
        is_named
        or (is_text and _are_packets(runs, sources=len(turn_counts)))
        or (stamps is not None and _have_own_clocks(runs, _in_order_of_time(stamps, decimal)))
    )
    if not are_sources or _usual_turn(runs) > LONGEST_TURN:
        return
    message = (
        f"has rows of several sources in turn, which column {quoted(name)} tells apart. "
        f"For subjects or devices, give --group {for_shell(name)}; "
        "for the sensors of one device, put them side by side"
    )
    if not is_named:
        message += "; if it is all one signal, name its --channels"
    raise MixedSources(message, name)


def _usual_turn(runs: _Runs) -> float:
    """The median length of a turn of the value that has the longest ones, since a garbled cell is a short turn too."""
    return max(float(np.median(runs.lengths[runs.owners == owner])) for owner in np.unique(runs.owners))


def _are_packets(runs: _Runs, sources: int) -> bool:
    """Whether the turns mostly have one length. The first and the last may be cut short."""
    lengths = runs.lengths[1:-1]
    if len(lengths) < _MIN_PACKETS or np.bincount(lengths).max() < _MIN_SHARE_OF_ONE_SIZE * len(lengths):
        return False
    return sources <= _FEW_SOURCES or _keep_an_order(runs)


def _have_own_clocks(runs: _Runs, ticks: Array) -> bool:
    """Whether time stands still or goes back where the value changes, while it goes on for each value by itself."""
    changes = runs.starts[1:]
    stalls = ticks[changes] <= ticks[changes - 1]
    if np.mean(stalls) < _MIN_SHARE_OF_STALLS:
        return False
    order = np.argsort(runs.cells, kind="stable")
    sorted_cells = runs.cells[order]
    own_steps = np.diff(ticks[order])[sorted_cells[1:] == sorted_cells[:-1]]
    return _keep_an_order(runs) and bool(np.mean(own_steps > 0) >= _MIN_SHARE_OF_RISES)


def _keep_an_order(runs: _Runs) -> bool:
    """Whether the turns come in much the same order again and again. The values of a measurement come in none."""
    owners = runs.owners.tolist()
    sources = len(set(owners))
    successions = len(set(pairwise(owners)))
    return successions <= _MAX_SUCCESSORS * sources and len(owners) >= _MIN_ROUNDS * sources


def _in_order_of_time(stamps: Sequence[str], decimal: str) -> Array:
    """Numbers that sort as the stamps do. Dates of one day sort as text."""
    ticks = finite_numbers(stamps, decimal)
    if ticks is not None and len(ticks) == len(stamps):
        return ticks
    _, ranks = np.unique(stamps, return_inverse=True)
    return ranks
