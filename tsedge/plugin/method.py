"""A task, a representation and a model with their settings: what the user asks to be trained. Imports no torch."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from tsedge.errors import TsedgeError, quoted, unknown
from tsedge.plugin import settings
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ANY_TASK, ModelSpec, RepresentationSpec, Spec, TaskSpec
from tsedge.storage.card import CLASSIFICATION, OWN_PACKAGE, Card
from tsedge.storage.json_fields import UPGRADE

S = TypeVar("S", bound=Spec)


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
    task: Part


def choose(model: str | None, representation: str | None, values: Mapping[str, Any], task: str | None = None) -> Method:
    """Check a request, and fill in its defaults.

    A setting goes to the first of model, representation and task that has one of that name, unless a prefix such as
    `representation.` says otherwise.
    """
    registry = discover()
    model_spec = registry.get(ModelSpec, model or default_model(task))
    task_spec = task_for(model_spec, task)

    left = dict(values)
    model_part = _take_part(model_spec, left)
    consumer = model_spec
    if model_spec.wraps:
        consumer = registry.get(ModelSpec, model_part.settings[model_spec.wraps])
    representation_spec = registry.get(RepresentationSpec, representation or consumer.representation)
    _check_takes(consumer, representation_spec)
    method = Method(_take_part(representation_spec, left), model_part, _take_part(task_spec, left))

    if left:
        known = [*sorted(method.model.settings), *method.representation.settings, *method.task.settings]
        raise unknown(f"{model_spec.name} setting", next(iter(left)), known)
    return method


def default_model(task: str | None) -> str:
    return discover().get(TaskSpec, task or CLASSIFICATION).model


def settings_of_task(task: str | None, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that are settings of this task."""
    own_names = settings.names(discover().get(TaskSpec, task or CLASSIFICATION).settings)
    return {key: value for key, value in values.items() if key.removeprefix(f"{TaskSpec.kind}.") in own_names}


def task_for(model: ModelSpec, wanted: str | None) -> TaskSpec:
    """The task for which a model is trained, where the user has asked for `wanted`."""
    registry = discover()
    own_tasks = [registry.get(TaskSpec, name) for name in model.tasks if name != ANY_TASK]
    if wanted is None:
        return own_tasks[0] if own_tasks else registry.get(TaskSpec, CLASSIFICATION)
    task = registry.get(TaskSpec, wanted)
    for own in own_tasks:
        if wanted in (own.name, own.refines):
            return own
    if not suits(model, task):
        fitting = ", ".join(other.name for other in registry.all(ModelSpec) if suits(other, task))
        raise TsedgeError(f"{model.name} cannot be trained for the task {wanted}; use --model with one of: {fitting}")
    return task


def suits(model: ModelSpec, task: TaskSpec) -> bool:
    """A task that refines another needs more of a model than a loss, so the model must name it."""
    return task.name in model.tasks or (ANY_TASK in model.tasks and task.refines is None)


def _take_part(spec: Spec, values: dict[str, Any]) -> Part:
    """Remove this plugin's settings from `values`, and check them."""
    own_names = settings.names(spec.settings)
    own = {}
    for key in list(values):
        name = key.removeprefix(f"{spec.kind}.")
        if name in own_names:
            own[name] = values.pop(key)
    package = discover().entry(spec.kind, spec.name).plugin.package
    return Part(spec.name, package, dataclasses.asdict(settings.build(spec.settings, own)))


def _check_takes(model: ModelSpec, representation: RepresentationSpec) -> None:
    if representation.yields in model.accepts:
        return
    fitting = [other.name for other in discover().all(RepresentationSpec) if other.yields in model.accepts]
    raise TsedgeError(
        f"{model.name} takes {' or '.join(model.accepts)}, but {representation.name} yields {representation.yields}; "
        f"use --representation {' or '.join(fitting)}"
    )


def task_part(card: Card) -> Part:
    return Part(card.task, card.task_package, card.task_settings)


def installed(kind: type[S], part: Part) -> S:
    """The spec of a stored part. If its plugin is missing, the error says what to install."""
    registry = discover()
    if any(spec.name == part.name for spec in registry.all(kind)):
        return registry.get(kind, part.name)
    needs = f"this model needs the {kind.kind} {quoted(part.name)} from the package {part.package}"
    for problem in registry.problems:
        if problem.plugin.package == part.package:
            raise TsedgeError(f"{needs}, which fails to load: {problem.message}")
    if part.package == OWN_PACKAGE:
        raise TsedgeError(f"{needs}, which this release does not have; {UPGRADE}")
    raise TsedgeError(f"{needs}, which is not installed: pip install {part.package}")


def resolve(kind: type[Spec], part: Part) -> tuple[Any, Any]:
    """The class and the settings of a stored part."""
    spec = installed(kind, part)
    unknown_names = part.settings.keys() - settings.names(spec.settings)
    if unknown_names:
        fix = UPGRADE if part.package == OWN_PACKAGE else f"upgrade the package {part.package}"
        raise TsedgeError(
            f"this model was written by a newer {part.name}: the setting {quoted(min(unknown_names))} is unknown; {fix}"
        )
    return spec.load(), settings.build(spec.settings, part.settings)
