import contextlib
import dataclasses
import io
import json
import shlex
from itertools import groupby
from pathlib import Path

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say
from tsedge.errors import TsedgeError
from tsedge.storage import locks

_PATTERN = "{label}/motor_{group}.csv"
_WINDOW = 512
_HOP = 8


@click.command("demo")
@click.option("-o", "--output", type=options.PATH, default="tsedge-demo", show_default=True, metavar="DIR")
@click.pass_context
def command(context: click.Context, output: Path) -> None:
    """Train, export and stream on simulated data."""
    with locks.claimed(output, "demo", f"another demo is running in {output}; wait for it, or choose another -o"):
        _demonstrate(context, output)


def _demonstrate(context: click.Context, output: Path) -> None:
    from tsedge.data.simulation import write_demo

    def run(*arguments: object) -> None:
        group, words = context.find_root().command, list(map(str, arguments))
        group.main(words, "tsedge", standalone_mode=False)

    def show(*arguments: object) -> tuple[object, ...]:
        say(["", f"$ tsedge {shlex.join(map(str, arguments))}"])
        return arguments

    truth = write_demo(output)
    _check_models_are_the_demos(output)
    say([f"Wrote simulated vibration recordings of 24 motors to {output / 'data'}. No real sensor made them."])
    training = ["--pattern", _PATTERN, "--window", _WINDOW, "--hop", _HOP]
    run(*show("train", output / "data", *training, "-o", output / "run", "--force"))
    run(*show("export", "--onnx", output / "run", "-o", output / "model.onnx"))
    arguments = show("stream", output / "model.stream.onnx", output / "unseen.csv")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run(*arguments)
    lines = printed.getvalue().splitlines()
    decisions = [json.loads(line) for line in lines]
    right = sum(one["label"] == truth[one["index"] - _WINDOW // 2] for one in decisions)
    say(
        [
            *lines[:2],
            f"... {len(lines):,} decisions on a motor that training never saw; {right / len(lines):.0%} are right",
        ]
    )
    say([f"It went through: {', '.join(label for label, _ in groupby(truth))}"])
    run(*show("stream", output / "model.stream.onnx", output / "unseen.csv", "--events"))


def _check_models_are_the_demos(output: Path) -> None:
    """The demo replaces its own run and model, but none that the user has put in their place."""
    from tsedge.data.simulation import STATES
    from tsedge.plugin.method import DEFAULT_MODEL
    from tsedge.runs.config import Config
    from tsedge.runs.record import RECORD, read_record_alone

    run, model = output / "run", output / "model.onnx"
    model_id = None
    if (run / RECORD).exists():
        record = read_record_alone(run)
        ours = Config().updated({"model": DEFAULT_MODEL, "pattern": _PATTERN, "window": _WINDOW, "hop": _HOP})
        if dataclasses.replace(record.config, data=None, representation=None) != ours or record.card.labels != STATES:
            raise TsedgeError(f"{run} is not the run of the demo, and would be replaced; choose another -o")
        model_id = record.card.model_id
    if model.exists() and tsedge.load(model).card.model_id != model_id:
        raise TsedgeError(f"{model} is not the export of {run}, and would be replaced; choose another -o")
