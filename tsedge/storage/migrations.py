"""Brings what an earlier format stored to today's keys. The format number stays as it was found."""

import re
from typing import Any, TypeVar

from tsedge.read_options import LONG_LABEL

T = TypeVar("T")
Fields = dict[str, Any]

FIRST_WITH_TASKS = 3  # the format of the model card, and of the run folder

_LABEL_BESIDE_WILDCARD = re.compile(r"\{label\}(?=[^/]*[{*])")


def card_fields(stored: Fields) -> Fields:
    """Before there were tasks, a model with prototypes was an embedder, and any other a classifier."""
    if not isinstance(stored.get("format"), int) or stored["format"] >= FIRST_WITH_TASKS:
        return stored
    fields = _with_long_label(_renamed(stored, "reaches", "rejection_radii"))
    return {"task": "embedding" if fields.get("prototypes") else "classification"} | fields


def record_fields(stored: Fields) -> Fields:
    """Of run.json. What is damaged is passed on as it is, for the check of types to name."""
    if stored["format"] >= FIRST_WITH_TASKS or not isinstance(stored.get("card"), dict):
        return stored
    fields = _renamed(stored, "twin", "validation_method")
    fields["card"] = card_fields(fields["card"])
    if isinstance(fields.get("config"), dict):
        fields["config"] = _with_long_label(fields["config"])
    task = {"name": fields["card"].get("task"), "package": "tsedge-kit", "settings": {}}
    for key in ("method", "validation_method"):
        if isinstance(fields.get(key), dict):
            fields[key] = {"task": task} | fields[key]
    return fields


def weights(stored: dict[str, T], run_format: int) -> dict[str, T]:
    if run_format >= FIRST_WITH_TASKS:
        return stored
    return _renamed(stored, "sharpness", "head.inverse_temperature")


def _with_long_label(fields: Fields) -> Fields:
    """In formats 1 and 2, {label} in a pattern means what {label+} does."""
    reading = fields.get("reading")
    if not isinstance(reading, dict) or not isinstance(reading.get("pattern"), str):
        return fields
    return fields | {"reading": reading | {"pattern": _LABEL_BESIDE_WILDCARD.sub(LONG_LABEL, reading["pattern"])}}


def _renamed(fields: dict[str, T], old: str, new: str) -> dict[str, T]:
    return {new if key == old else key: value for key, value in fields.items()}
