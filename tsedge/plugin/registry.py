"""Finds plugins. A broken one is reported by name and stops nothing else."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, TypeVar

import click
import pluggy

from tsedge.errors import TsedgeError, one_line, quoted, unknown
from tsedge.plugin import hooks, settings, specs
from tsedge.plugin.specs import Spec

S = TypeVar("S", bound=Spec)

COMMAND = "command"  # the one kind of entry that is no `Spec`

# What each hook returns a list of, in the order in which `tsedge plugins` shows them.
_HOOKS: dict[str, type] = {
    "tsedge_readers": specs.ReaderSpec,
    "tsedge_representations": specs.RepresentationSpec,
    "tsedge_models": specs.ModelSpec,
    "tsedge_tasks": specs.TaskSpec,
    "tsedge_importers": specs.ImporterSpec,
    "tsedge_streaming_rules": specs.StreamingRuleSpec,
    "tsedge_targets": specs.TargetSpec,
    "tsedge_sources": specs.SourceSpec,
    "tsedge_commands": click.Command,
}
_KINDS = [returned.kind if issubclass(returned, Spec) else COMMAND for returned in _HOOKS.values()]

# How a plugin with an exporter fails: pluggy refuses its hook, or its import of the spec fails first.
_EXPORTER_ERROR = re.compile(r"hook 'tsedge_exporters'|'ExporterSpec'")
_EXPORTER_ADVICE = (
    "there is no hook tsedge_exporters and no ExporterSpec. To read another kind of model, return an ImporterSpec from "
    "tsedge_importers; to write other files, return a TargetSpec from tsedge_targets. See docs/plugins/export.md"
)


@dataclass(frozen=True)
class Plugin:
    name: str
    package: str  # what to install to get it
    load: Callable[[], object]

    def __str__(self) -> str:
        return f"{self.name} ({self.package})"


@dataclass(frozen=True)
class Registration:
    """One thing that a plugin registers."""

    kind: str
    name: str
    item: Any  # a `Spec` or a `click.Command`
    plugin: Plugin


@dataclass(frozen=True)
class Problem:
    plugin: Plugin
    message: str


class Registry:
    """What some plugins register, by kind and name, and what is wrong with them."""

    def __init__(self, plugins: Iterable[Plugin]) -> None:
        entries: list[Registration] = []
        problems: list[Problem] = []
        for plugin in plugins:
            try:
                entries += _entries(plugin)
            except (Exception, SystemExit) as error:  # a plugin's code can raise anything
                problems.append(Problem(plugin, _describe(error)))
        entries.sort(key=lambda entry: _KINDS.index(entry.kind))

        self._by_kind: dict[str, list[Registration]] = {}
        self._by_name: dict[tuple[str, str], list[Registration]] = {}
        for entry in entries:
            self._by_kind.setdefault(entry.kind, []).append(entry)
            namesakes = self._by_name.setdefault((entry.kind, entry.name), [])
            namesakes.append(entry)
            if len(namesakes) > 1:
                problems.append(Problem(entry.plugin, _clash(namesakes)))
        self.entries = tuple(entries)
        self.problems = tuple(problems)

    def all(self, kind: type[S]) -> list[S]:
        return [entry.item for entry in self.of_kind(kind.kind)]

    def get(self, kind: type[S], name: str) -> S:
        spec: S = self.entry(kind.kind, name).item
        return spec

    def of_kind(self, kind: str) -> list[Registration]:
        return list(self._by_kind.get(kind, ()))

    def entry(self, kind: str, name: str) -> Registration:
        found = self._by_name.get((kind, name))
        if not found:
            error = unknown(kind, name, (entry.name for entry in self.of_kind(kind)))
            raise self.not_found(str(error))
        if len(found) > 1:
            raise TsedgeError(_clash(found))
        return found[0]

    def not_found(self, message: str) -> TsedgeError:
        """The error for something that no plugin offers. It names the broken plugins, since one of them might."""
        if not self.problems:
            return TsedgeError(message)
        broken = ", ".join(problem.plugin.name for problem in self.problems)
        return TsedgeError(f"{message}. `tsedge plugins` shows what is wrong with: {broken}")


def _clash(namesakes: list[Registration]) -> str:
    first = namesakes[0]
    plugins = " and ".join(str(entry.plugin) for entry in namesakes)
    return f"the {first.kind} name {quoted(first.name)} is used by both {plugins}; uninstall or rename one"


def _describe(error: BaseException) -> str:
    if _EXPORTER_ERROR.search(str(error)):
        return _EXPORTER_ADVICE
    return f"{type(error).__name__}: {one_line(error)}"


def _entries(plugin: Plugin) -> list[Registration]:
    module = plugin.load()
    # A manager for each plugin, so that what goes wrong in one cannot reach the next.
    manager = pluggy.PluginManager("tsedge")
    manager.add_hookspecs(hooks)
    manager.register(module, plugin.name)
    manager.check_pending()
    if not manager.get_hookcallers(module):
        raise TypeError("it implements no hook; mark each with @tsedge.hookimpl")

    entries = []
    for hook, expected in _HOOKS.items():
        for items in getattr(manager.hook, hook)():
            for item in items:
                if not isinstance(item, expected):
                    raise TypeError(f"{hook} must return a list of {expected.__name__}")
                entries.append(_entry(item, plugin))
    return entries


def _entry(item: Any, plugin: Plugin) -> Registration:
    if not isinstance(item, Spec):
        return Registration(COMMAND, item.name, item, plugin)
    # These raise if the settings are no dataclass, or if one of them lacks a default.
    settings.describe(item.settings)
    item.settings()
    return Registration(item.kind, item.name, item, plugin)


_last_built: tuple[object, Registry] | None = None  # with the state of the import path that it was built for


def discover() -> Registry:
    """The installed plugins. They are looked for again only when a package has come or gone."""
    global _last_built
    state = _installed_packages()
    if _last_built is None or _last_built[0] != state:
        _last_built = (state, Registry(_installed()))
    return _last_built[1]


def _installed_packages() -> object:
    """The packages' metadata folders on `sys.path`, which change only as packages come and go."""
    state = []
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")  # noqa: PTH208 - making paths of them all would take ten times as long
        except OSError:
            continue
        state += [(folder, name) for name in names if name.endswith((".dist-info", ".egg-info"))]
    return state


def _installed() -> list[Plugin]:
    plugins = []
    for point in sorted(entry_points(group="tsedge"), key=lambda point: point.name):
        package = point.dist.name if point.dist else ""
        plugins.append(Plugin(point.name, package, point.load))
    return plugins
