from pathlib import Path
from typing import Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say


@click.command("train")
@click.argument("data", type=options.PATH, required=False)
@options.run_folder
@options.task
@click.option("--model", metavar="NAME", help="See `tsedge plugins`.  [default: edge-rocket]")
@click.option("--representation", metavar="NAME", help="[default: the model's own]")
@options.settings
@click.option("--config", type=options.PATH, help="A TOML file of these options, or a run folder to repeat.")
@options.windows
@options.labels
@options.table
@options.training
def command(data: Path | None, output: Path, **given: Any) -> None:
    """Train a model on DATA, a file or a folder.

    If it is interrupted, the same command resumes it.
    """
    from tsedge.reports.text import run_lines

    run = tsedge.train(data, output, **given)
    say([*run_lines(run.record), f"wrote {output}, with {output / 'report.html'}"])
