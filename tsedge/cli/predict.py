import csv
import io
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from tsedge.cli import options, predict_output
from tsedge.cli.output import JsonLines, cell
from tsedge.errors import TsedgeError

if TYPE_CHECKING:
    from tsedge.runtime.stream import Decision

Predictions = Iterable[tuple[str, "Decision"]]  # each with the name of its recording


@click.command("predict")
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Write to a file: CSV if it ends in .csv, else JSON lines. Only earlier predictions are replaced.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV instead of JSON lines.")
@click.option("--embeddings", is_flag=True, help="Add the embeddings, for a model that has them.")
@options.device
@options.table
def command(
    model: Path, data: Path, output: Path | None, as_csv: bool, embeddings: bool, device: str, **given: Any
) -> None:
    """Classify each series of DATA, or each window of its recordings."""
    from tsedge.evaluating import open_trained, predict
    from tsedge.read_options import ReadOptions

    with predict_output.reserved(output, data) if output else nullcontext():
        trained = open_trained(model, device)
        if embeddings and not trained.card.prototypes:
            raise TsedgeError(f"{trained.card.model} has no embeddings; train with --model edge-embedder or siamese")
        predictions = predict(trained, data, ReadOptions.take(given))
        collected = io.StringIO()
        text = collected if output else sys.stdout
        if as_csv or (output and output.suffix.lower() == ".csv"):
            embedding_width = len(trained.card.prototypes[0]) if embeddings else 0
            _write_csv(text, predictions, trained.classes.labels, embedding_width)
        else:
            _write_json_lines(text, predictions, trained.classes.labels, embeddings)
        if output:
            predict_output.write(output, collected.getvalue())


def _write_csv(text: TextIO, predictions: Predictions, labels: Sequence[str], embedding_width: int) -> None:
    writer = csv.writer(text, lineterminator="\n")
    header = [*predict_output.CSV_COLUMNS]
    header += [f"p({label})" for label in labels]
    header += [f"e{position}" for position in range(embedding_width)]
    header.append(predict_output.FAULT_COLUMN)
    for number, (recording, decision) in enumerate(predictions):
        if number == 0:  # the data is read only now, and an error in it should leave no output
            writer.writerow(map(cell, header))
        values = list(decision.probabilities)
        if embedding_width and decision.embedding is not None:
            values.extend(decision.embedding)
        numbers = [f"{value:.7g}" for value in values]
        label, fault = cell(decision.label or ""), cell(decision.fault or "")
        writer.writerow([cell(recording), decision.index, decision.time, label, *numbers, fault])


def _write_json_lines(text: TextIO, predictions: Predictions, labels: Sequence[str], embeddings: bool) -> None:
    lines = JsonLines(labels)
    for recording, decision in predictions:
        text.write(lines.decision(decision, {"recording": recording}, embeddings) + "\n")
