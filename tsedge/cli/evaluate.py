from pathlib import Path
from typing import Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say, say_json


@click.command("evaluate")
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option("--events", is_flag=True, help="Also replay the recordings as streams, and score their events.")
@options.as_json
@options.device
@options.labels
@options.table
def command(model: Path, data: Path, as_json: bool, **given: Any) -> None:
    """Score a run or an exported model on labelled data."""
    from tsedge.reports.text import score_lines

    scores = tsedge.evaluate(model, data, **given)
    if as_json:
        say_json(scores)
    else:
        say(score_lines(scores))
