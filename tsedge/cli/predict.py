import csv
import io
import sys
from pathlib import Path
from typing import Any

import click

from tsedge.cli import options
from tsedge.cli.output import JsonLines, cell
from tsedge.errors import TsedgeError
from tsedge.files import replace_files


@click.command("predict")
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Write to a file: CSV if it ends in .csv, else JSON lines.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV instead of JSON lines.")
@click.option("--embeddings", is_flag=True, help="Add the embeddings, for a model that has them.")
@options.device
@options.table
def command(
    model: Path, data: Path, output: Path | None, as_csv: bool, embeddings: bool, device: str, **given: Any
) -> None:
    """Classify each series of DATA, or each window of its recordings."""
    from tsedge.evaluation.scoring import open_trained, predict
    from tsedge.samples.reading import Reading

    if output and output.suffix.lower() not in ("", ".csv", ".jsonl", ".ndjson", ".json", ".txt"):
        raise TsedgeError(f"cannot write {output.suffix} files; let -o end in .csv or .jsonl")
    trained = open_trained(model, device)
    if embeddings and not trained.card.prototypes:
        raise TsedgeError(f"{trained.card.model} has no embeddings; train with --model edge-embedder or siamese")
    if output and output.resolve() in (model.resolve(), data.resolve()):
        raise TsedgeError(f"that would overwrite {output}, which is being read; choose another -o")
    predictions, labels = predict(trained, data, Reading.take(given)), trained.classes.labels
    text = io.StringIO() if output else sys.stdout
    if as_csv or (output and output.suffix.lower() == ".csv"):
        writer, width = (csv.writer(text, lineterminator="\n"), len(trained.card.prototypes[0]) if embeddings else 0)
        header = [
            "recording",
            "index",
            "time",
            "label",
            *(f"p({label})" for label in labels),
            *(f"e{at}" for at in range(width)),
        ]
        for number, (recording, one) in enumerate(predictions):
            values = [*one.probabilities, *(one.embedding if width and one.embedding is not None else ())]
            row = [cell(recording), one.index, one.time, cell(one.label or ""), *(f"{value:.7g}" for value in values)]
            writer.writerows([row] if number else [list(map(cell, header)), row])
    else:
        lines = JsonLines(labels)
        text.writelines(
            lines.decision(one, {"recording": recording}, embeddings) + "\n" for recording, one in predictions
        )
    if output and isinstance(text, io.StringIO):
        replace_files({output: text.getvalue().encode()})
