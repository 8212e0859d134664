import csv
import io
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from tsedge.cli import options, predict_output
from tsedge.cli.decision_lines import JsonLines, csv_header, csv_row
from tsedge.errors import TsedgeError

if TYPE_CHECKING:
    from tsedge.runtime.decision import Decision
    from tsedge.runtime.decoders.base import Decoder

NamedDecisions = Iterable[tuple[str, "Decision"]]  # each with the name of its recording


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
    """Decide on each series of DATA, or on each window of its recordings."""
    from tsedge.evaluating import open_trained, predict
    from tsedge.options import read_options

    with predict_output.reserved(output, data) if output else nullcontext():
        trained = open_trained(model, device)
        if embeddings and not trained.decoder.embedding_width:
            raise TsedgeError(f"{trained.card.model} has no embeddings; train with --model edge-embedder or siamese")
        predictions = predict(trained, data, read_options(given))
        wants_csv = as_csv or (output is not None and output.suffix.lower() == ".csv")
        write = _write_csv if wants_csv else _write_json_lines
        if output:
            collected = io.StringIO()
            write(collected, predictions, trained.decoder, embeddings)
            predict_output.write(output, collected.getvalue())
        else:
            write(sys.stdout, predictions, trained.decoder, embeddings)


def _write_csv(text: TextIO, predictions: NamedDecisions, decoder: "Decoder", embeddings: bool) -> None:
    writer = csv.writer(text, lineterminator="\n")
    for number, (recording, decision) in enumerate(predictions):
        if number == 0:  # the data is read only now, and an error in it should leave no output
            writer.writerow(csv_header(decoder, decision, embeddings))
        writer.writerow(csv_row(recording, decision, embeddings))


def _write_json_lines(text: TextIO, predictions: NamedDecisions, decoder: "Decoder", embeddings: bool) -> None:
    lines = JsonLines(decoder.labels)
    for recording, decision in predictions:
        text.write(lines.decision(decision, {"recording": recording}, embeddings) + "\n")
