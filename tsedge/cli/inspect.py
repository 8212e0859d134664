import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say, say_json
from tsedge.errors import TsedgeError

if TYPE_CHECKING:
    from tsedge.data.dataset import Dataset
    from tsedge.data.lengths import Lengths
    from tsedge.data.summary import Summary
    from tsedge.read_options import ReadOptions


@click.command("inspect")
@click.argument("path", type=options.PATH, metavar="MODEL|DATA")
@options.as_json
@click.option("--report", type=options.PATH, metavar="FILE.html", help="Write a page that shows the data.")
@options.windows
@options.labels
@options.table
def command(
    path: Path,
    as_json: bool,
    report: Path | None,
    window: str | None,
    hop: str | None,
    stride: str | None,
    **given: Any,
) -> None:
    """Show a model or a run, or what is understood of data."""
    from tsedge.data.lengths import Lengths
    from tsedge.options import read_options
    from tsedge.runs.record import RECORD

    if path.suffix in (".onnx", ".so"):
        if report:
            raise TsedgeError(f"--report shows data, but {path} is a model; give the recordings, or leave it out")
        _show_model(path, as_json)
    elif (path / RECORD).exists():
        if report:
            raise TsedgeError(
                f"--report shows data, but {path} is a run, whose report is {path / 'report.html'}; "
                "give the recordings, or leave it out"
            )
        _show_run(path, as_json)
    elif report:
        _report_data(path, read_options(given), Lengths(window, hop, stride), as_json, report)
    else:
        dataset, _ = _show_data(path, read_options(given), Lengths(window, hop, stride), as_json)
        _check_trainable(dataset)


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


def _show_data(path: Path, reading: "ReadOptions", lengths: "Lengths", as_json: bool) -> tuple["Dataset", "Summary"]:
    from tsedge.data.stages import load_for_inspection
    from tsedge.data.summary import summarise

    dataset = load_for_inspection(path, reading, lengths)
    summary = summarise(dataset)
    if as_json:
        say_json(summary)
    else:
        say(summary.lines())
    return dataset, summary


def _check_trainable(dataset: "Dataset") -> None:
    if dataset.corpus.labels:
        dataset.check_classes()
        dataset.check_windows()


def _report_data(path: Path, reading: "ReadOptions", lengths: "Lengths", as_json: bool, report: Path) -> None:
    """Data that cannot be trained on gets its page too, which shows why, before the command fails."""
    from tsedge.cli import inspect_report
    from tsedge.reports.data_page.page import data_page

    inspect_report.check(report)
    refusal = None
    with inspect_report.collected_warnings() as warnings:
        dataset, summary = _show_data(path, reading, lengths, as_json)
        try:
            _check_trainable(dataset)
        except TsedgeError as error:
            refusal = str(error)
    inspect_report.write(report, data_page(path, dataset, summary, warnings, refusal))
    if not as_json:
        say([f"wrote {report}"])
    if refusal:
        raise TsedgeError(refusal)
