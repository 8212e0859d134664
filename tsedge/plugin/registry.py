"""Finds plugins. A broken one is reported by name and stops nothing else."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, TypeVar

import click
import pluggy

from tsedge.errors import TsedgeError, quoted, unknown
from tsedge.plugin import hooks, settings
from tsedge.plugin.specs import ExporterSpec, ModelSpec, ReaderSpec, RepresentationSpec, SourceSpec, Spec, TaskSpec

S = TypeVar("S", bound=Spec)
_KINDS: dict[str, type] = {
    "reader": ReaderSpec,
    "representation": RepresentationSpec,
    "model": ModelSpec,
    "task": TaskSpec,
    "exporter": ExporterSpec,
    "source": SourceSpec,
    "command": click.Command,
}


@dataclass(frozen=True)
class Plugin:
    name: str
    package: str  # what to install to get it
    load: Callable[[], object]


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    item: Any
    plugin: Plugin


@dataclass(frozen=True)
class Problem:
    plugin: Plugin
    message: str


class Registry:
    def __init__(self, plugins: Iterable[Plugin]) -> None:
        self.entries: list[Entry] = []
        self.problems: list[Problem] = []
        for plugin in plugins:
            try:
                self.entries += _entries(plugin)
            except (Exception, SystemExit) as error:  # whatever a stranger's import does
                self.problems.append(Problem(plugin, f"{type(error).__name__}: {' '.join(str(error).split())}"))
        self.entries.sort(key=lambda entry: list(_KINDS).index(entry.kind))
        for entry in self.entries:
            if (twins := self._named(entry.kind, entry.name))[0] is not entry:
                self.problems.append(Problem(entry.plugin, _clash(twins)))

    def all(self, kind: type[S]) -> list[S]:
        return [entry.item for entry in self.entries if entry.kind == kind.kind]

    def get(self, kind: type[S], name: str) -> S:
        spec: S = self.entry(kind.kind, name).item
        return spec

    def entry(self, kind: str, name: str) -> Entry:
        found = self._named(kind, name)
        if len(found) > 1:
            raise TsedgeError(_clash(found))
        if not found:
            error = unknown(kind, name, (entry.name for entry in self.entries if entry.kind == kind))
            broken = ", ".join(problem.plugin.name for problem in self.problems)
            raise (TsedgeError(f"{error}. `tsedge plugins` shows what is wrong with: {broken}") if broken else error)
        return found[0]

    def _named(self, kind: str, name: str) -> list[Entry]:
        return [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]


def _clash(twins: list[Entry]) -> str:
    plugins = " and ".join(f"{entry.plugin.name} ({entry.plugin.package})" for entry in twins)
    return f"the {twins[0].kind} name {quoted(twins[0].name)} is used by both {plugins}; uninstall or rename one"


def _entries(plugin: Plugin) -> list[Entry]:
    # A manager for each plugin, so that what goes wrong in one cannot reach the next.
    manager = pluggy.PluginManager("tsedge")
    manager.add_hookspecs(hooks)
    module = plugin.load()
    manager.register(module, plugin.name)
    manager.check_pending()
    if not manager.get_hookcallers(module):
        raise TypeError("it implements no hook; mark each with @tsedge.hookimpl")
    entries = []
    for kind, expected in _KINDS.items():
        for items in getattr(manager.hook, f"tsedge_{kind}s")():
            for item in items:
                if not isinstance(item, expected):
                    raise TypeError(f"tsedge_{kind}s must return a list of {expected.__name__}")
                if isinstance(item, Spec):
                    settings.describe(item.settings)
                    item.settings()
                entries.append(Entry(kind, item.name, item, plugin))  # type: ignore[attr-defined]
    return entries


def discover() -> Registry:
    """The plugins that are installed now."""
    points = sorted(entry_points(group="tsedge"), key=lambda point: point.name)
    return Registry(Plugin(point.name, point.dist.name if point.dist else "", point.load) for point in points)
