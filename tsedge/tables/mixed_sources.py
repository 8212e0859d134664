"""Notices that the rows of several devices take turns in one table. Read as one signal, they would be blended."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.tables import cells
from tsedge.tables.turns import LONGEST_TURN

_FEW_SOURCES = 8
_MOST_SOURCES = 64  # in a column whose name does not say that it holds any

_ID = re.compile(
    r"(device|dev|node|mac|imei|eui|uuid|board|subject|user|participant)(id|name|no\.?|nr\.?|number|addr|address)?"
    r"|(sensor|source|src|unit|tag|imu|client|station|machine|serial)(id|name|no\.?|nr\.?|number)|id|addr|address"
)
_ID_IF_TEXT = re.compile(r"sensor|source|src|sender|unit|tag|imu|client|station|machine|serial|host|topic")


class MixedSources(TsedgeError):
    pass


def names_a_source(name: str, is_text: bool) -> bool:
    """Whether a column's name says that it tells devices apart. A `sensor` that holds numbers is a channel."""
    name = cells.loose_key(name).replace("-", "")
    return bool(_ID.fullmatch(name) or (is_text and _ID_IF_TEXT.fullmatch(name)))


def refuse_turns(name: str, column: Sequence[str], is_text: bool, stamps: Sequence[str] | None, decimal: str) -> None:
    """Stop where the values of a column take turns, singly or in packets, and something shows that they are sources.

    A state or a switch alternates too. A source shows in its name, in a clock of its own, or in packets of one size.
    """
    named = names_a_source(name, is_text)
    if not 1 < len(set(column)) <= (len(column) // 2 if named else min(_MOST_SOURCES, len(column) // 8)):
        return
    values = np.array(column)
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths = np.diff(starts, append=len(values))
    turns = Counter(value for value in values[starts].tolist() if not cells.is_missing(value))
    if sum(count > 1 for count in turns.values()) < 2:
        return
    shown = (
        named
        or (is_text and _are_regular(lengths) and (len(turns) <= _FEW_SOURCES or _come_round(values[starts])))
        or (stamps is not None and _have_own_clocks(values, starts, _as_numbers(stamps, decimal)))
    )
    if shown and _median_turn(values[starts], lengths) <= LONGEST_TURN:
        raise MixedSources(
            f"has rows of several sources in turn, which column {quoted(name)} tells apart. "
            f"For subjects or devices, give --group {cells.for_shell(name)}; "
            "for the sensors of one device, put them side by side"
            + ("" if named else "; if it is all one signal, name its --channels")
        )


def _median_turn(owners: Array, lengths: Array) -> float:
    """The usual length of a turn of the value that has the longest ones, since a garbled cell is a short turn too."""
    return max(float(np.median(lengths[owners == owner])) for owner in np.unique(owners))


def _are_regular(lengths: Array) -> bool:
    whole_turns = lengths[1:-1]
    return len(whole_turns) >= 4 and np.bincount(whole_turns).max() >= 0.8 * len(whole_turns)


def _have_own_clocks(values: Array, starts: Array, ticks: Array) -> bool:
    """Whether time stands still or goes back where the value changes, while it goes on for each value by itself."""
    if np.mean(ticks[starts[1:]] <= ticks[starts[1:] - 1]) < 0.3:
        return False
    order = np.argsort(values, kind="stable")
    same_value = values[order][1:] == values[order][:-1]
    goes_on = np.diff(ticks[order])[same_value] > 0
    return _come_round(values[starts]) and bool(np.mean(goes_on) >= 0.95)


def _come_round(owners: Array) -> bool:
    """Whether the turns come in much the same order again and again. The values of a measurement come in none."""
    count = len(set(owners.tolist()))
    return len(set(pairwise(owners.tolist()))) <= 2 * count <= len(owners)


def _as_numbers(stamps: Sequence[str], decimal: str) -> Array:
    """Numbers in the order of the stamps. Dates of one day sort as text."""
    ticks = cells.numbers(stamps, decimal)
    return ticks if ticks is not None and len(ticks) == len(stamps) else np.unique(stamps, return_inverse=True)[1]
