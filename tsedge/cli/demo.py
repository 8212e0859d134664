import contextlib
import io
import json
import shlex
from itertools import groupby
from pathlib import Path

import click

from tsedge.cli import options
from tsedge.cli.output import say


@click.command("demo")
@click.option("-o", "--output", type=options.PATH, default="tsedge-demo", show_default=True, metavar="DIR")
@click.pass_context
def command(context: click.Context, output: Path) -> None:
    """Train, export and stream on simulated data."""
    from tsedge.data.simulation import write_demo

    def run(*arguments: object) -> None:
        group, words = context.find_root().command, list(map(str, arguments))
        group.main(words, "tsedge", standalone_mode=False)

    def show(*arguments: object) -> tuple[object, ...]:
        say(["", f"$ tsedge {shlex.join(map(str, arguments))}"])
        return arguments

    truth = write_demo(output)
    say([f"Wrote simulated vibration recordings of 24 motors to {output / 'data'}. No real sensor made them."])
    run(
        *show(
            "train",
            output / "data",
            "--pattern",
            "{label}/motor_{group}.csv",
            "--window",
            512,
            "--hop",
            8,
            "-o",
            output / "run",
            "--force",
        )
    )
    run(*show("export", "--onnx", output / "run", "-o", output / "model.onnx"))
    arguments = show("stream", output / "model.stream.onnx", output / "unseen.csv")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run(*arguments)
    lines = printed.getvalue().splitlines()
    decisions = [json.loads(line) for line in lines]
    right = sum(one["label"] == truth[one["index"] - 256] for one in decisions)
    say(
        [
            *lines[:2],
            f"... {len(lines):,} decisions on a motor that training never saw; {right / len(lines):.0%} are right",
        ]
    )
    say([f"It went through: {', '.join(label for label, _ in groupby(truth))}"])
    run(*show("stream", output / "model.stream.onnx", output / "unseen.csv", "--events"))
