"""The built-in plugins use nothing of the host that the docs do not describe, so a third party's can do as much."""

import ast
import importlib
import re

import pytest
from helpers import ROOT

PAGES = [ROOT / "docs/plugins.md", *(ROOT / "docs/plugins").glob("*.md")]
SOURCES = [*(ROOT / "plugins").rglob("*.py"), *(ROOT / "exporters").rglob("*.py")]


def described():
    """(module, name) from the tables whose first column has a module, or is empty below one."""
    names = set()
    for page in PAGES:
        module = None
        for line in page.read_text().splitlines():
            cells = [cell.strip() for cell in line.split("|")[1:3]]
            if len(cells) < 2 or cells[0]:
                found = re.fullmatch(r"`(tsedge(\.[a-z_]+)+)`", cells[0]) if cells else None
                module = found and found[1]
            if module:
                names |= {(module, name) for name in re.findall(r"`(\w+)`", cells[1])}
    return names


def imported(path):
    """A module that is imported whole counts with each attribute that the file takes from it."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    modules = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            assert not any(alias.name.split(".")[0] == "tsedge" for alias in node.names), f"{path}: use from ... import"
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "tsedge":
            for alias in node.names:
                if is_module(f"{node.module}.{alias.name}"):
                    modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                else:
                    yield node.module, alias.name
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules:
            yield modules[node.value.id], node.attr


def is_module(name):
    path = ROOT.joinpath(*name.split("."))
    return path.is_dir() or path.with_suffix(".py").is_file()


def test_the_built_in_plugins_import_only_what_is_described():
    used = {name for path in SOURCES for name in imported(path)}
    assert ("tsedge.plugin.model", "Network") in used
    assert sorted(used - described()) == []


@pytest.mark.parametrize("module", sorted({module for module, _ in described()}))
def test_what_is_described_exists(module):
    names = {name for home, name in described() if home == module}
    assert names - set(dir(importlib.import_module(module))) == set()
