"""Frozen dataclasses from JSON values, checked against their annotations; and the stored files that hold them."""

import dataclasses
import json
import types
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tsedge.errors import TsedgeError

T = TypeVar("T")

UPGRADE = "upgrade tsedge with: pip install --upgrade tsedge-kit"


class UnknownName(TypeError):
    """A key, or one of a fixed set of values, that this release does not have."""


def plain(value: Any) -> Any:
    """For the `default` of `json.dumps`: a dataclass, or one of numpy's values, as one that JSON has."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"JSON cannot hold {value!r:.40}, which is a {type(value).__name__}")


def stored_fields(text: str | bytes, origin: object, newest: int) -> dict[str, Any]:
    """A stored JSON object whose `format` this release can read."""
    try:
        fields = json.loads(text)
    except ValueError as error:
        raise TsedgeError(f"{origin} is damaged: it is no valid JSON ({error})") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("format"), int):
        raise TsedgeError(f"{origin} is damaged: it has no format number")
    check_format(fields["format"], origin, newest)
    return fields


def check_format(found: int, origin: object, newest: int) -> None:
    if found > newest:
        raise TsedgeError(f"{origin} has format {found}, newer than this tsedge reads ({newest}); {UPGRADE}")


def from_stored(kind: type[T], fields: dict[str, Any], origin: object) -> T:
    """Build `kind` from what `dataclasses.asdict` and JSON made of one, in this release or another."""
    try:
        result: T = convert(kind, fields)
    except UnknownName as error:
        raise TsedgeError(f"{origin} was written by a newer tsedge: {error}; {UPGRADE}") from None
    except (TypeError, ValueError) as error:
        raise TsedgeError(f"{origin} is damaged: {error}") from None
    return result


def convert(kind: Any, value: Any) -> Any:
    """`value` as the annotated type `kind`. Raises TypeError on a mismatch."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, types.UnionType):
        if value is None and type(None) in arguments:
            return None
        return convert(arguments[0], value)
    if origin is Literal and value in arguments:
        return arguments[arguments.index(value)]
    if origin is Literal and isinstance(value, str):
        raise UnknownName(f"{value!r:.40} is not one of {', '.join(map(repr, arguments))}")
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(convert(arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: convert(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _convert_fields(kind, value)
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is kind:
        return value
    raise TypeError(f"{value!r:.40} is not of type {getattr(kind, '__name__', kind)}")


def _convert_fields(kind: type, fields: dict[str, Any]) -> Any:
    hints = get_type_hints(kind)
    for key in fields:
        if key not in hints:
            raise UnknownName(f"the key {key!r:.40} is unknown")
    for field in dataclasses.fields(kind):
        has_default = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
        if field.name not in fields and not has_default:
            raise TypeError(f"it lacks the key {field.name!r}")
    return kind(**{key: convert(hints[key], item) for key, item in fields.items()})
