import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say, say_json

if TYPE_CHECKING:
    from tsedge.data.lengths import Lengths
    from tsedge.read_options import ReadOptions


@click.command("inspect")
@click.argument("path", type=options.PATH, metavar="MODEL|DATA")
@options.as_json
@options.windows
@options.labels
@options.table
def command(path: Path, as_json: bool, window: str | None, hop: str | None, stride: str | None, **given: Any) -> None:
    """Show a model or a run, or what is understood of data."""
    from tsedge.data.lengths import Lengths
    from tsedge.options import read_options
    from tsedge.runs.record import RECORD

    if path.suffix in (".onnx", ".so"):
        _show_model(path, as_json)
    elif (path / RECORD).exists():
        _show_run(path, as_json)
    else:
        _show_data(path, read_options(given), Lengths(window, hop, stride), as_json)


def _show_model(path: Path, as_json: bool) -> None:
    from tsedge.reports.text import describe_model

    model = tsedge.load(path)
    enrolled = model.labels[len(model.card.labels) :]
    if as_json:
        say_json(dataclasses.asdict(model.card) | {"incremental": model.incremental, "enrolled": enrolled})
    else:
        say(describe_model(model, enrolled))


def _show_run(path: Path, as_json: bool) -> None:
    from tsedge.reports.text import describe_run
    from tsedge.runs.record import read_record

    record = read_record(path)
    if as_json:
        say_json(record)
    else:
        say(describe_run(record))


def _show_data(path: Path, reading: "ReadOptions", lengths: "Lengths", as_json: bool) -> None:
    from tsedge.data.stages import load_for_inspection
    from tsedge.data.summary import summarise

    dataset = load_for_inspection(path, reading, lengths)
    summary = summarise(dataset)
    if as_json:
        say_json(summary)
    else:
        say(summary.lines())
    if dataset.corpus.labels:
        dataset.check_classes()
        dataset.check_windows()
