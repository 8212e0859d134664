"""Settings are declared once, as a dataclass. `--set`, help, validation, run folders and search read that."""

import dataclasses
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from tsedge.errors import TsedgeError, quoted, unknown

T = TypeVar("T")

_TRUTH_VALUES = {
    **dict.fromkeys(["true", "yes", "on", "1"], True),
    **dict.fromkeys(["false", "no", "off", "0"], False),
}

# The parts of the recipe that are no settings.
RISING_SHARE = 0.3  # of the steps, over which the learning rate rises to its peak
FIRST_RATE_SHARE = 0.04  # of the peak, from which it rises
LABEL_SMOOTHING = 0.1


def setting(
    default: T,
    help: str,
    low: float = -math.inf,
    high: float = math.inf,
    search: Sequence[T] = (),
    search_small: Sequence[T] = (),
) -> T:
    """A field of a settings dataclass.

    `search` lists the values that `tsedge search` tries, and `search_small` further ones for a budget of flash or RAM.
    """
    metadata = {"help": help, "range": (low, high), "search": tuple(search), "search_small": tuple(search_small)}
    return dataclasses.field(default=default, metadata=metadata)


def warp_setting(default: float) -> float:
    """The field `warp` of a recipe, for a model that wants another default."""
    description = "share of its length by which each end of a training window is moved at random"
    return setting(default, description, low=0, high=0.4)


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Recipe:
    """Gradient descent: AdamW on a one-cycle schedule. What is not set follows from the size of the data."""

    epochs: int | None = setting(None, "passes over the training windows", low=1, high=100_000)
    batch_size: int | None = setting(None, "windows in a step", low=2, high=65_536)
    learning_rate: float = setting(3e-3, "peak of the schedule", low=1e-7, high=10)
    weight_decay: float = setting(1e-2, "decoupled weight decay", low=0, high=10)
    warp: float = warp_setting(0.0)


def recipe_of(settings: object) -> Recipe:
    """A model's own recipe, or the default one if its settings are none."""
    return settings if isinstance(settings, Recipe) else Recipe()


@dataclass(frozen=True)
class Setting:
    """One setting, as `tsedge plugins` shows it."""

    name: str
    type: str
    default: Any
    help: str
    search: tuple[Any, ...]
    search_small: tuple[Any, ...]


def describe(kind: type) -> list[Setting]:
    hints = get_type_hints(kind)
    return [
        Setting(
            name=field.name,
            type=_type_name(hints[field.name]),
            default=field.default,
            help=field.metadata.get("help", ""),
            search=field.metadata.get("search", ()),
            search_small=field.metadata.get("search_small", ()),
        )
        for field in dataclasses.fields(kind)
    ]


def names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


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
        by_text = {str(option): option for option in options}
        return by_text[str(value)]
    if type(None) in options:
        return None if value in (None, "auto") else _parse(options[0], value)
    if hint is bool:
        return _TRUTH_VALUES[str(value).lower()]
    if hint is int and isinstance(value, numbers.Real) and value != int(value):  # type: ignore[call-overload]
        raise ValueError(value)
    return hint(value)


def _type_name(hint: Any) -> str:
    options = get_args(hint)
    if get_origin(hint) is Literal:
        return "|".join(map(str, options))
    if options:
        return f"{_type_name(options[0])}|auto"
    return str(hint.__name__)
