from pathlib import Path
from typing import Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say


@click.command("export")
@click.argument("source", type=options.PATH)
@click.option("--onnx", is_flag=True, expose_value=False, help="Write ONNX, which is also the default.")
@click.option("-o", "--output", type=options.PATH, metavar="FILE.onnx", help="[default: RUN/model.onnx]")
@click.option("--hop", metavar="N", help="Samples, or a duration, between decisions.  [default: the run's]")
@click.option("--int8", is_flag=True, help="Store and compute in eight bits.")
@click.option("--max-loss", default=1.0, show_default=True, help="Points of accuracy that --int8 may cost.")
@click.option("--data", type=options.PATH, help="Labelled, held-out data to measure --int8 on.")
@click.option(
    "--labels", multiple=True, callback=options.listed, metavar="A,B", help="Other models: class names, in order."
)
@click.option(
    "--channel-names", multiple=True, callback=options.listed, metavar="A,B", help="Other models: channel names."
)
@click.option("--time-axis", type=click.IntRange(1, 2), help="Other models: the input's time axis.")
@click.option("--window", type=click.IntRange(1), help="Other models: the window, where the file leaves it open.")
@click.option(
    "--mean",
    multiple=True,
    callback=options.numbers,
    metavar="X,Y",
    help="Other models: subtract this from raw samples,",
)
@click.option("--std", multiple=True, callback=options.numbers, metavar="X,Y", help="then divide by this.")
@click.option("--outputs", type=click.Choice(["logits", "probabilities"]), help="Other models: what they put out.")
@options.labels
@options.table
def command(source: Path, output: Path | None, **given: Any) -> None:
    """Export a run, a .keras file or an .onnx file for streaming.

    Writes model.onnx and model.stream.onnx, after checking both.
    """
    say(tsedge.export(source, output, **given).lines())
