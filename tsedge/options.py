"""The keyword options of the Python API and the commands, and the one function that merges them into a dataclass.

Each public function merges its keywords once, and passes on the frozen result. The dictionaries here give the keywords
their types; a test keeps each in step with its dataclass.
"""

import dataclasses
import numbers
import os
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from tsedge.errors import TsedgeError, unknown
from tsedge.read_options import ReadOptions
from tsedge.storage.json_fields import convert

T = TypeVar("T")

_NESTED = "reading"  # the field of type ReadOptions, whose own fields are given beside the others

Column = str | int  # by name, or by number from 1


class ReadKeywords(TypedDict, total=False):
    """For `ReadOptions`."""

    label: Column | None
    group: Column | None
    pattern: str | None
    intervals: str | os.PathLike[str] | None
    background: str | int | None
    ignore_labels: str | Sequence[str | int]
    channels: str | Sequence[Column]
    time: Column | None
    time_unit: Literal["s", "ms", "us", "ns"] | None
    time_format: str | None
    decimal: Literal[".", ","] | None
    rate: float | None
    row_channels: int | None
    rename: str | Sequence[str] | Mapping[str, str] | Mapping[int, str]


class SearchKeywords(ReadKeywords, total=False):
    """The part of a training's `Config` that a search does not choose."""

    task: str | None
    window: int | str | None
    hop: int | str | None
    stride: int | str | None
    test_groups: str | Sequence[str | int]
    folds: int | None
    seed: int | None


class TrainKeywords(SearchKeywords, total=False):
    """For `Config`."""

    model: str | None
    representation: str | None
    settings: Mapping[str, Any] | None


def merged(base: T, given: Mapping[str, Any]) -> T:
    """The dataclass `base` with the options that are given, each brought to the type of its field.

    None, an empty tuple and an empty dict mean that an option is not given, as they do in click.
    """
    own_types = _field_types(type(base))
    nested_types = _field_types(ReadOptions) if own_types.pop(_NESTED, None) else {}
    own: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    for spelling, value in given.items():
        name = spelling.replace("-", "_")
        if name not in own_types and name not in nested_types:
            raise unknown("option", spelling, [*own_types, *nested_types])
        if not _is_given(value):
            continue
        if name == "rename" and isinstance(value, Mapping):
            value = [f"{old}={new}" for old, new in value.items()]
        try:
            if name in own_types:
                own[name] = _as_type(own_types[name], value)
            else:
                nested[name] = _as_type(nested_types[name], value)
        except TypeError as error:
            raise TsedgeError(f"option {spelling}: {error}") from None
    if nested:
        own[_NESTED] = dataclasses.replace(getattr(base, _NESTED), **nested)
    return dataclasses.replace(base, **own)  # type: ignore[type-var]


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    """For a call that has no other options."""
    return merged(ReadOptions(), given)


def over_stored(given: ReadOptions, stored: ReadOptions) -> ReadOptions:
    """The options for new data, with those that a model keeps from its training filling in what is not given.

    The time unit is not among those: new timestamps must bear it out, so it comes with the model's `Inputs`.
    """
    stored = dataclasses.replace(stored, time_unit=None)
    if stored.labels_in_paths and given.label:
        stored = dataclasses.replace(stored, pattern=None)
    return dataclasses.replace(stored, **{name: value for name, value in vars(given).items() if value})


def _is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, tuple | dict) and not value)


def _field_types(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _as_type(hint: Any, value: Any) -> Any:
    """Options come from a shell, TOML and numpy as well, so a number or a path will do where text is wanted."""
    if isinstance(value, np.generic):
        value = value.item()
    origin = get_origin(hint)
    if origin in (Union, types.UnionType):
        members = [member for member in get_args(hint) if member is not type(None)]
        # A field of several types, such as a path or arrays, is checked where it is used.
        return _as_type(members[0], value) if len(members) == 1 else value
    if origin in (tuple, Sequence):
        items = value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
        return tuple(_as_type(get_args(hint)[0], item) for item in items)
    if origin is dict and isinstance(value, Mapping):
        return {key: _as_type(get_args(hint)[1], item) for key, item in value.items()}
    if hint is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    if hint is str and isinstance(value, numbers.Number):
        return str(value)
    return convert(hint, value)
