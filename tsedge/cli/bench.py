from pathlib import Path

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say, say_json


@click.command("bench")
@click.argument("model", type=options.PATH)
@click.option("--seconds", type=click.FloatRange(0, 3600, min_open=True), default=2.0, show_default=True)
@options.as_json
@options.device
def command(model: Path, seconds: float, as_json: bool, device: str) -> None:
    """Time an exported model on this machine."""
    from tsedge.runtime.bench import bench

    result = bench(tsedge.load(model, device), seconds)
    if as_json:
        say_json(result)
    else:
        say(result.lines())
