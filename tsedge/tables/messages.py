"""Decodes the lines that are messages and not rows of a table: JSON, and `x:1,y:2` as for Arduino's plotter.

JSON is a list of values, an object, or a list of those. Each sample becomes a `Message`, which stands in for its line.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tsedge.errors import TsedgeError, quoted
from tsedge.tables import cells

# Text, or a value of a message with its own type. Integers and truth values stay as they are.
TypedCell = str | float | None

SPREAD_JSON = "spreads its JSON over several lines; write one sample a line"

_NO_SAMPLE = "has JSON that is no sample"
_JSON = json.JSONDecoder()
_CONTAINERS = (dict, list)
_SCALARS = frozenset([str, int, float, bool, type(None)])
_TEXT = frozenset([str])

_MONITOR_STAMP = re.compile(r"\d\d:\d\d:\d\d\.\d{3} -> ")  # Arduino's serial monitor tells when a line arrived
_PAIR = re.compile(r"([A-Za-z_]\w*) ?[:=] ?([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|nan)")
_PAIRS = re.compile(rf"{_PAIR.pattern}(?:[,;\s]+{_PAIR.pattern})*[,;\s]*")
_MESSAGE = re.compile(rf"\s*[{{\[]|{_MONITOR_STAMP.pattern}|{_PAIR.pattern}")


@dataclass(frozen=True, slots=True)
class Message:
    """One sample of a message."""

    values: tuple[TypedCell, ...] | dict[str, TypedCell]  # those of an object by name, as in "acc.x"
    ends_line: bool = True  # false where more samples follow in the same line


@dataclass(frozen=True, slots=True)
class BadMessage:
    """A message that is no sample. As text, its numbers could pass for a row."""

    problem: str
    ends_line: bool = True


Entry = str | Message | BadMessage  # what a table is a sequence of: lines of text, and what messages have become


def is_message(line: str) -> bool:
    """Whether a line starts as a message does."""
    return _MESSAGE.match(line) is not None


def decode(lines: Sequence[str]) -> Sequence[Entry]:
    """The lines, with each message replaced by its samples."""
    if not any(map(_MESSAGE.match, lines)):
        return lines
    entries: list[Entry] = []
    for line in lines:
        entries += _decode_line(line)
    return entries


def are_text(entries: Sequence[Entry]) -> bool:
    """Whether there is no message among the entries."""
    return _TEXT.issuperset(map(type, entries))


def count_lines(entries: Sequence[Entry]) -> int:
    """How many lines end among these entries."""
    if are_text(entries):
        return len(entries)
    return sum(isinstance(entry, str) or entry.ends_line for entry in entries)


def as_text(cell: TypedCell) -> str:
    """A cell as a text table would hold it."""
    if isinstance(cell, float):
        return repr(cell)
    if isinstance(cell, str):
        return cell.strip()
    return "" if cell is None else str(int(cell))


def unnamed_cells(entry: Entry, delimiter: str) -> list[str]:
    """The cells of a line or a list, which may be a header. Objects and bad messages have none."""
    if isinstance(entry, str):
        return cells.split(entry, delimiter)
    if isinstance(entry, Message) and isinstance(entry.values, tuple):
        return list(map(as_text, entry.values))
    return []


def _decode_line(line: str) -> Sequence[Entry]:
    stamp = _MONITOR_STAMP.match(line)
    if stamp:
        line = line[stamp.end() :]
    text = line.strip()
    if text == "{":
        return [BadMessage(SPREAD_JSON)]
    try:
        if text.startswith("{"):
            return [Message(_flatten(_parse_json(text)))]
        if text.startswith("["):
            return _samples_of_list(_parse_json(text))
        if _PAIRS.fullmatch(text):
            return [Message(_flatten({name: float(value) for name, value in _PAIR.findall(text)}))]
    except TsedgeError as error:
        return [BadMessage(str(error))]
    except (ValueError, RecursionError):
        # Brackets may also stand around a row of text, as in [1 2 3].
        return [text if text.startswith("[") else BadMessage(_NO_SAMPLE)]
    return [line]


def _parse_json(text: str) -> Any:
    """As `json.loads` for a text without spaces around it, in two thirds of the time that a short message takes."""
    message, end = _JSON.raw_decode(text)
    if end < len(text):
        raise ValueError("more follows the JSON")
    return message


def _samples_of_list(items: list[Any]) -> Sequence[Entry]:
    if not items:
        return [""]
    if not isinstance(items[0], _CONTAINERS):
        return [Message(_values_of(items))]
    last = len(items) - 1
    return [Message(_values_of(sample), ends_line=number == last) for number, sample in enumerate(items)]


def _values_of(sample: Any) -> tuple[TypedCell, ...] | dict[str, TypedCell]:
    if isinstance(sample, dict):
        return _flatten(sample)
    is_flat_list = isinstance(sample, list) and _SCALARS.issuperset(map(type, sample))
    if not is_flat_list:
        raise TsedgeError(_NO_SAMPLE)
    return tuple(sample)


def _flatten(sample: dict[str, Any]) -> dict[str, TypedCell]:
    """The values of an object by their paths: {"Acc": [1, 2]} has acc.0 and acc.1."""
    values: dict[str, TypedCell] = {}
    _add_values(values, sample, prefix="")
    return values


def _add_values(values: dict[str, TypedCell], container: dict[str, Any] | list[Any], prefix: str) -> None:
    items = container.items() if isinstance(container, dict) else enumerate(container)
    for name, item in items:
        path = prefix + _key(name)
        if isinstance(item, _CONTAINERS):
            _add_values(values, item, prefix=f"{path}.")
        elif path in values:
            raise TsedgeError(f"has two values named {quoted(path)}; names must differ in more than their case")
        else:
            values[path] = item


@lru_cache(maxsize=1024)
def _key(name: str | int) -> str:
    return cells.key(str(name))
