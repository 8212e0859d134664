"""Settings are declared once, as a dataclass. `--set`, help, validation, run folders and search read that."""

import dataclasses
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from tsedge.errors import TsedgeError, quoted, unknown

T = TypeVar("T")
_WORDS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def setting(default: T, help: str, low: float = -math.inf, high: float = math.inf, search: Sequence[T] = ()) -> T:
    """A field of a settings dataclass. `search` lists the values that `tsedge search` tries."""
    return dataclasses.field(default=default, metadata={"help": help, "range": (low, high), "search": tuple(search)})


WARP = "share of its length by which each end of a training window is moved at random"


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Recipe:
    """Gradient descent: AdamW on a one-cycle schedule. What is not set follows from the size of the data."""

    epochs: int | None = setting(None, "passes over the training windows", 1, 100_000)
    batch_size: int | None = setting(None, "windows in a step", 2, 65_536)
    learning_rate: float = setting(3e-3, "peak of the schedule", 1e-7, 10)
    weight_decay: float = setting(1e-2, "decoupled weight decay", 0, 10)
    warp: float = setting(0.0, WARP, 0, 0.4)


@dataclass(frozen=True)
class Setting:
    name: str
    type: str
    default: Any
    help: str
    search: tuple[Any, ...]


def describe(kind: type) -> list[Setting]:
    hints = get_type_hints(kind)
    return [
        Setting(
            field.name,
            _type_name(hints[field.name]),
            field.default,
            field.metadata.get("help", ""),
            field.metadata.get("search", ()),
        )
        for field in dataclasses.fields(kind)
    ]


def build(kind: type[T], values: Mapping[str, Any]) -> T:
    """Settings from values that are typed already, or text as `--set` gives it."""
    hints = get_type_hints(kind)
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    parsed = {}
    for name, given in values.items():
        if name not in fields:
            raise unknown("setting", name, fields)
        try:
            value = _parse(hints[name], given)
        except (ValueError, KeyError, TypeError):
            raise TsedgeError(f"setting {name} must be {_type_name(hints[name])}, not {quoted(given)}") from None
        low, high = fields[name].metadata.get("range", (-math.inf, math.inf))
        if isinstance(value, int | float) and not low <= value <= high:
            raise TsedgeError(f"setting {name} must be from {low:g} to {high:g}, not {value}")
        parsed[name] = value
    return kind(**parsed)


def _parse(hint: Any, value: Any) -> Any:
    options = get_args(hint)
    if get_origin(hint) is Literal:
        return {str(option): option for option in options}[str(value)]
    if type(None) in options:
        return None if value in (None, "auto") else _parse(options[0], value)
    if hint is bool:
        return _WORDS[str(value).lower()]
    if hint is int and isinstance(value, numbers.Real) and value != int(value):  # type: ignore[call-overload]
        raise ValueError(value)
    return hint(value)


def _type_name(hint: Any) -> str:
    options = get_args(hint)
    if get_origin(hint) is Literal:
        return "|".join(map(str, options))
    return f"{_type_name(options[0])}|auto" if options else str(hint.__name__)
