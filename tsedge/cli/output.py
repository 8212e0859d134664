"""Results as text. Users' text stays text, in a terminal and in a spreadsheet."""

import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from tsedge.errors import printable

if TYPE_CHECKING:
    from tsedge.runs.record import Record
    from tsedge.runtime.events import Event
    from tsedge.runtime.stream import Decision
    from tsedge.tasks.classification.metrics import Scores


def say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, default=dataclasses.asdict))


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def cell(text: str) -> str:
    """For CSV: a leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-]\d+(\.\d+)?", text)
    return printable(f"'{text}" if formula else text)


def score_lines(scores: "Scores") -> list[str]:
    rows = []
    for name, one in scores.classes.items():
        figures = [f"{figure:.3f}" if one.windows else "-" for figure in (one.precision, one.recall, one.f1)]
        rows.append([name, f"{one.windows:,}", *figures])
    return [
        scores.line(),
        *columns([["class", "windows", "precision", "recall", "F1"], *rows]),
        *(scores.events.lines() if scores.events else []),
    ]


def run_lines(record: "Record") -> list[str]:
    lines = []
    if record.validation and record.split:
        count = len(record.split.held_out)
        folds = f" in {count} folds" if count > 1 else ""
        lines.append(f"validation, split by {record.split.by}{folds}: {_stored_line(record.validation, record)}")
    if record.test:
        lines.append(f"test: {_stored_line(record.test, record)}")
        if record.test.events:
            lines += record.test.events.lines()
    elif record.validation and record.validation.events:
        tuned, raw = record.validation.events.lines()
        lines += [f"{tuned}, with settings tuned on validation data", raw]
    return lines


def _stored_line(scores: "Scores", record: "Record") -> str:
    """The scores in a run of format 1 take no account of rejection."""
    if record.card.reaches and scores.nearest_accuracy is None:
        return f"{scores.line()}; windows that the model rejects as unknown count as their nearest class"
    return scores.line()


class JsonLines:
    """One JSON object for each decision. A template is several times faster than `json.dumps` of a dict."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._names = {label: json.dumps(label) for label in (*labels, None)}
        numbers = ", ".join(f"{self._names[label].replace('%', '%%')}: %.7g" for label in labels)
        self._template = f'{{%s"index": %d, "label": %s, "probabilities": {{{numbers}}}%s}}'

    def decision(self, decision: "Decision", origin: dict[str, str], embedding: bool = False) -> str:
        first = f"{json.dumps(origin)[1:-1]}, " if origin else ""
        last = "" if decision.time is None else f', "time": {json.dumps(decision.time)}'
        if decision.fault:
            last += f', "fault": {json.dumps(decision.fault)}'
        if embedding and decision.embedding is not None:
            last += f', "embedding": {decision.embedding.astype(float).round(7).tolist()}'
        return self._template % (
            first,
            decision.index,
            self._names[decision.label],
            *decision.probabilities.tolist(),
            last,
        )

    def event(self, event: "Event", origin: dict[str, str]) -> str:
        fields = {"event": event.kind, "label": event.label, "index": event.index, "detected": event.detected}
        time = {} if event.time is None else {"time": event.time}
        fault = {"fault": event.fault} if event.fault else {}
        return json.dumps(origin | fields | fault | time | {"confidence": round(event.confidence, 4)})
