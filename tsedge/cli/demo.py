import contextlib
import dataclasses
import io
import json
import shlex
from collections.abc import Sequence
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
_LINES_SHOWN = 2  # of the stream's decisions


@click.command("demo")
@click.option("-o", "--output", type=options.PATH, default="tsedge-demo", show_default=True, metavar="DIR")
@click.pass_context
def command(context: click.Context, output: Path) -> None:
    """Train, export and stream on simulated data."""
    with locks.claimed(output, "demo", f"another demo is running in {output}; wait for it, or choose another -o"):
        _demonstrate(context, output)


def _demonstrate(context: click.Context, output: Path) -> None:
    from tsedge.data.demo_motors import write_demo

    truth = write_demo(output)
    _check_models_are_the_demos(output)
    say([f"Wrote simulated vibration recordings of 24 motors to {output / 'data'}. No real sensor made them."])

    windows = ["--window", _WINDOW, "--hop", _HOP]
    _run(context, _shown("train", output / "data", "--pattern", _PATTERN, *windows, "-o", output / "run", "--force"))
    _run(context, _shown("export", "--onnx", output / "run", "-o", output / "model.onnx"))

    stream = ["stream", output / "model.stream.onnx", output / "unseen.csv"]
    words = _shown(*stream)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        _run(context, words)
    say(_summary(printed.getvalue().splitlines(), truth))
    _run(context, _shown(*stream, "--events"))


def _shown(*arguments: object) -> list[str]:
    """Print a command as the user would type it, and return its words."""
    words = list(map(str, arguments))
    say(["", f"$ tsedge {shlex.join(words)}"])
    return words


def _run(context: click.Context, words: list[str]) -> None:
    context.find_root().command.main(words, "tsedge", standalone_mode=False)


def _summary(lines: list[str], truth: Sequence[str]) -> list[str]:
    """Of a stream's output. `truth` has the label of each sample, and a decision is for the middle of its window."""
    decisions = [json.loads(line) for line in lines]
    right = sum(decision["label"] == truth[decision["index"] - _WINDOW // 2] for decision in decisions)
    return [
        *lines[:_LINES_SHOWN],
        f"... {len(lines):,} decisions on a motor that training never saw; {right / len(lines):.0%} are right",
        f"It went through: {', '.join(label for label, _ in groupby(truth))}",
    ]


def _check_models_are_the_demos(output: Path) -> None:
    """The demo replaces its own run and model, but none that the user has put in their place."""
    from tsedge.data.demo_motors import STATES
    from tsedge.plugin.specs import DEFAULT_MODEL
    from tsedge.runs.config import Config
    from tsedge.runs.record import RECORD, read_record_alone

    run = output / "run"
    model = output / "model.onnx"
    model_id = None
    if (run / RECORD).exists():
        record = read_record_alone(run)
        ours = Config().updated({"model": DEFAULT_MODEL, "pattern": _PATTERN, "window": _WINDOW, "hop": _HOP})
        if dataclasses.replace(record.config, data=None, representation=None) != ours or record.card.labels != STATES:
            raise TsedgeError(f"{run} is not the run of the demo, and would be replaced; choose another -o")
        model_id = record.card.model_id
    if model.exists() and tsedge.load(model).card.model_id != model_id:
        raise TsedgeError(f"{model} is not the export of {run}, and would be replaced; choose another -o")
