from pathlib import Path
from typing import Any

import click

from tsedge.cli import options
from tsedge.cli.output import say


def _foreign(name: str, help: str, **parameters: Any) -> options.Decorator:
    """An option for models that tsedge has not trained."""
    return click.option(name, help=f"Other models: {help}", **parameters)


@click.command("export")
@click.argument("source", type=options.PATH)
@click.option("--onnx", is_flag=True, help="Write ONNX, which is also the default.")
@click.option("--c", is_flag=True, help="Write C for a microcontroller.")
@click.option("--target", metavar="NAME", help="Write the files of another target; see `tsedge plugins`.")
@click.option(
    "-o", "--output", type=options.PATH, help="The file, or with --c the folder.  [default: RUN/model.onnx, RUN/c]"
)
@click.option("--name", metavar="NAME", help="With --c: the files' name, and the prefix in them.  [default: model]")
@click.option("--build", is_flag=True, help="With --c: also compile NAME.so, for tsedge to run on this machine.")
@click.option("--hop", metavar="N", help="Samples, or a duration, between decisions.  [default: the run's]")
@click.option("--int8", is_flag=True, help="Store and compute in eight bits.")
@click.option("--max-loss", default=1.0, show_default=True, help="Points of accuracy that --int8 may cost.")
@click.option("--data", type=options.PATH, help="Labelled, held-out data to measure --int8 on.")
@_foreign("--labels", "class names, in order.", multiple=True, callback=options.listed, metavar="A,B")
@_foreign("--channel-names", "channel names.", multiple=True, callback=options.listed, metavar="A,B")
@_foreign("--time-axis", "the input's time axis.", type=click.IntRange(1, 2))
@_foreign("--window", "the window, where the file leaves it open.", type=click.IntRange(1))
@_foreign("--mean", "subtract this from raw samples.", multiple=True, callback=options.numbers, metavar="X,Y")
@_foreign("--std", "divide samples by this, after --mean.", multiple=True, callback=options.numbers, metavar="X,Y")
@_foreign("--outputs", "what they put out.", type=click.Choice(["logits", "probabilities"]))
@options.labels
@options.table
def command(source: Path, output: Path | None, onnx: bool, c: bool, target: str | None, **given: Any) -> None:
    """Export a run, a .keras file or an .onnx file for streaming.

    Writes model.onnx and model.stream.onnx, or with --c model.h and model.c, after checking them.
    """
    from tsedge.exporting import export
    from tsedge.storage.export_files import C_TARGET, ONNX_TARGET

    targets = {"--onnx": onnx and ONNX_TARGET, "--c": c and C_TARGET, "--target": target}
    chosen = {option: name for option, name in targets.items() if name}
    if len(set(chosen.values())) > 1:
        first, *_, last = chosen
        raise click.UsageError(f"give {first} or {last}, not both")
    say(export(source, output, target=next(iter(chosen.values()), ONNX_TARGET), **given).lines())
