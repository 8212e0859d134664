"""A representation and a model with their settings: what the user asks to be trained. Imports no torch."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tsedge.errors import TsedgeError, quoted, unknown
from tsedge.plugin import settings
from tsedge.plugin.registry import Registry, discover
from tsedge.plugin.specs import ModelSpec, RepresentationSpec

DEFAULT_MODEL = "edge-rocket"


@dataclass(frozen=True)
class Part:
    """A plugin and its settings, as a run folder stores them."""

    name: str
    package: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Method:
    representation: Part
    model: Part


def choose(model: str, representation: str | None, values: Mapping[str, Any]) -> Method:
    """Check a request. A setting goes to the model if it has one of that name, else to the representation;
    the prefixes `model.` and `representation.` say otherwise."""
    registry = discover()
    spec = consumer = registry.get(ModelSpec, model)
    own = {field.name for field in dataclasses.fields(spec.settings)}
    for_model = {
        key.removeprefix("model."): value for key, value in values.items() if key.removeprefix("model.") in own
    }
    model_settings: Any = settings.build(spec.settings, for_model)
    if spec.wraps:
        consumer = registry.get(ModelSpec, getattr(model_settings, spec.wraps))
    source = registry.get(RepresentationSpec, representation or consumer.representation)
    if source.yields not in consumer.accepts:
        fitting = [other.name for other in registry.all(RepresentationSpec) if other.yields in consumer.accepts]
        raise TsedgeError(
            f"{consumer.name} takes {' or '.join(consumer.accepts)}, but {source.name} yields {source.yields}; "
            f"use --representation {' or '.join(fitting)}"
        )
    rest = {
        key.removeprefix("representation."): value
        for key, value in values.items()
        if key.removeprefix("model.") not in own
    }
    theirs = [field.name for field in dataclasses.fields(source.settings)]
    for key in rest.keys() - theirs:
        raise unknown(f"{model} setting", key, [*sorted(own), *theirs])
    return Method(
        Part(
            source.name,
            registry.entry(source.kind, source.name).plugin.package,
            dataclasses.asdict(settings.build(source.settings, rest)),
        ),
        Part(spec.name, registry.entry(spec.kind, spec.name).plugin.package, dataclasses.asdict(model_settings)),
    )


def resolve(registry: Registry, kind: type[ModelSpec] | type[RepresentationSpec], part: Part) -> tuple[Any, Any]:
    """The class and the settings of a stored part."""
    if not any((entry.kind, entry.name) == (kind.kind, part.name) for entry in registry.entries):
        broken = [problem.message for problem in registry.problems if problem.plugin.package == part.package]
        fix = f"which fails to load: {broken[0]}" if broken else f"which is not installed: pip install {part.package}"
        raise TsedgeError(f"this run needs the {kind.kind} {quoted(part.name)} from the package {part.package}, {fix}")
    spec = registry.entry(kind.kind, part.name).item
    return spec.load(), settings.build(spec.settings, part.settings)
