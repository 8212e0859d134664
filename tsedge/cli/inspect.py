import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import columns, run_lines, say, say_json

if TYPE_CHECKING:
    from tsedge.storage.card import Card


@click.command("inspect")
@click.argument("path", type=options.PATH, metavar="MODEL|DATA")
@options.as_json
@options.windows
@options.labels
@options.table
def command(path: Path, as_json: bool, window: str | None, hop: str | None, stride: str | None, **given: Any) -> None:
    """Show a model or a run, or what is understood of data."""
    from tsedge.data.dataset import for_inspection
    from tsedge.data.summary import summarise
    from tsedge.read_options import ReadOptions
    from tsedge.runs.record import RECORD, read_record

    if path.suffix == ".onnx":
        model = tsedge.load(path)
        enrolled = model.labels[len(model.card.labels) :]
        extra = [["streams", "incrementally" if model.incremental else "over the whole window"]] + [
            ["enrolled", ", ".join(enrolled)]
        ] * bool(enrolled)
        fields = dataclasses.asdict(model.card) | {"incremental": model.incremental, "enrolled": enrolled}
        say_json(fields) if as_json else say(columns(_card_rows(model.card) + extra))
    elif (path / RECORD).exists():
        record = read_record(path)
        parts = [
            [part.name, " ".join(f"{key}={value}" for key, value in part.settings.items()) or "no settings"]
            for part in vars(record.method).values()
        ]
        say_json(record) if as_json else say(columns(_card_rows(record.card) + parts) + run_lines(record))
    else:
        dataset = for_inspection(path, ReadOptions.take(given), window, hop, stride)
        say_json(summarise(dataset)) if as_json else say(summarise(dataset).lines())
        if dataset.corpus.labels:
            dataset.check()


def _checks(card: "Card") -> str:
    from tsedge.signal.faults import may_stick_unnoticed

    if not card.faults:
        return "not checked"
    unchecked = may_stick_unnoticed(card.faults, card.channels)
    exception = f"; a stuck sensor goes unnoticed on {', '.join(unchecked)}" if unchecked else ""
    return f"checked against the training data{exception}"


def _card_rows(card: "Card") -> list[list[str]]:
    events = card.events
    return [
        ["model", f"{card.model}, id {card.model_id}"],
        ["labels", ", ".join(card.labels)],
        ["channels", ", ".join(card.channels)],
        ["window", f"{card.window}, hop {card.hop}"],
        ["rate", f"{card.sample_rate:g} Hz" if card.sample_rate else "not known"],
        ["faults", _checks(card)],
        [
            "events",
            f"smoothing {events.smoothing:g} samples, enter {events.enter:.2f}, leave {events.leave:.2f}, "
            f"at least {events.min_duration:g} samples, background {events.background or 'none'}",
        ],
    ]
