from typing import Any

import click

from tsedge.cli import options
from tsedge.cli.output import columns, say, say_json


@click.command("plugins")
@options.as_json
def command(as_json: bool) -> None:
    """List the installed plugins and their settings."""
    from tsedge.plugin.registry import discover
    from tsedge.plugin.settings import describe

    registry = discover()
    items: list[dict[str, Any]] = []
    for entry in registry.entries:
        own = (
            {"summary": entry.item.help or "", "settings": []}
            if entry.kind == "command"
            else vars(entry.item) | {"settings": describe(entry.item.settings)}
        )
        items.append(
            {"kind": entry.kind, "name": entry.name, "package": entry.plugin.package}
            | {key: value for key, value in own.items() if key != "target"}
        )
    items += [
        {
            "kind": "broken",
            "name": problem.plugin.name,
            "package": problem.plugin.package,
            "summary": problem.message,
            "settings": [],
        }
        for problem in registry.problems
    ]
    if as_json:
        say_json(items)
        return
    for kind in dict.fromkeys(item["kind"] for item in items):
        say(["broken plugins" if kind == "broken" else f"{kind}s"])
        for item in (item for item in items if item["kind"] == kind):
            rows = [
                [f"{one.name}={'auto' if one.default is None else one.default}", one.type, one.help]
                for one in item["settings"]
            ]
            say([f"  {item['name']:<17} {item['summary']}", *(f"      {line}" for line in columns(rows))])
