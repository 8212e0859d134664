from typing import TYPE_CHECKING, Any

import click

from tsedge.cli import options
from tsedge.cli.output import say, say_json
from tsedge.reports.alignment import aligned

if TYPE_CHECKING:
    from tsedge.plugin.registry import Problem, Registration

Item = dict[str, Any]  # one object of --json

_BROKEN = "broken"
_CODE_FIELDS = ("target", "decoder")  # fields of a spec that hold or name code
_NAME_WIDTH = 17


@click.command("plugins")
@options.as_json
def command(as_json: bool) -> None:
    """List the installed plugins and their settings."""
    from tsedge.plugin.registry import discover

    registry = discover()
    items = [_entry_item(entry) for entry in registry.entries]
    items += [_problem_item(problem) for problem in registry.problems]
    if as_json:
        say_json(items)
    else:
        say(_lines(items))


def _entry_item(entry: "Registration") -> Item:
    from tsedge.plugin.registry import COMMAND
    from tsedge.plugin.settings import describe

    item: Item = {"kind": entry.kind, "name": entry.name, "package": entry.plugin.package}
    if entry.kind == COMMAND:
        return item | {"summary": entry.item.help or "", "settings": []}
    fields = {name: value for name, value in vars(entry.item).items() if name not in _CODE_FIELDS}
    return item | fields | {"settings": describe(entry.item.settings)}


def _problem_item(problem: "Problem") -> Item:
    return {
        "kind": _BROKEN,
        "name": problem.plugin.name,
        "package": problem.plugin.package,
        "summary": problem.message,
        "settings": [],
    }


def _lines(items: list[Item]) -> list[str]:
    """A heading for each kind, and under it each item with its settings. Items of one kind must be together."""
    lines = []
    kind = None
    for item in items:
        if item["kind"] != kind:
            kind = item["kind"]
            lines.append("broken plugins" if kind == _BROKEN else f"{kind}s")
        lines.append(f"  {item['name']:<{_NAME_WIDTH}} {item['summary']}")
        rows = []
        for setting in item["settings"]:
            default = "auto" if setting.default is None else setting.default
            rows.append([f"{setting.name}={default}", setting.type, setting.help])
        lines += [f"      {line}" for line in aligned(rows)]
    return lines
