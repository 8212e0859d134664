"""Prints results. Users' text cannot drive the terminal."""

import json
from collections.abc import Iterable
from typing import Any

import click

from tsedge.errors import printable
from tsedge.storage.json_fields import plain

CLEAR_TO_END_OF_SCREEN = "\r\x1b[J"


def say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, default=plain))
