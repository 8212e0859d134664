"""Frozen dataclasses from JSON values, checked against their annotations."""

import dataclasses
import types
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")


def from_json(kind: type[T], value: Any) -> T:
    """Build `kind` from what `dataclasses.asdict` and JSON made of one. Raises TypeError on a mismatch."""
    result: T = convert(kind, value)
    return result


def convert(kind: Any, value: Any) -> Any:
    """`value` as the annotated type `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, types.UnionType):
        if value is None and type(None) in arguments:
            return None
        return convert(arguments[0], value)
    if origin is Literal and value in arguments:
        return arguments[arguments.index(value)]
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(convert(arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: convert(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        return kind(**{key: convert(hints.get(key, Any), item) for key, item in value.items()})
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is kind:
        return value
    raise TypeError(f"{value!r:.40} is not of type {getattr(kind, '__name__', kind)}")
