from pathlib import Path
from typing import Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say


@click.command("search")
@click.argument("data", type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="search",
    show_default=True,
    metavar="RUN",
    help="Where the winner goes.",
)
@click.option(
    "--max-latency-us", type=click.FloatRange(0, min_open=True), help="Median time per decision, on this machine."
)
@click.option("--max-size-kb", type=click.FloatRange(0, min_open=True), help="Size of the file that streams.")
@click.option("--max-flash-kb", type=click.FloatRange(0, min_open=True), help="Flash that the C export takes.")
@click.option("--max-ram-kb", type=click.FloatRange(0, min_open=True), help="RAM of the C export, with the stack.")
@click.option(
    "--time-limit", default="10min", show_default=True, metavar="T", help="For the trials: seconds, or 30s, 10min, 2h."
)
@click.option("--model", "models", multiple=True, callback=options.listed, metavar="A,B", help="Try only these models.")
@click.option("--trials", type=click.IntRange(1), help="The most trials.")
@click.option("--address", metavar="HOST:PORT", help="Of a running Ray cluster.  [default: start one on this machine]")
@options.task
@options.windows
@options.labels
@options.table
@options.training
def command(data: Path, output: Path, **given: Any) -> None:
    """Find the most accurate model within a budget of latency, size, flash or RAM.

    If it is interrupted, the same command resumes it.
    """
    from tsedge.reports.text import run_lines

    run = tsedge.search(data, output, **given)
    say([*run_lines(run.record), f"wrote {output}, with {output / 'search.html'} and {output / 'model.onnx'}"])
