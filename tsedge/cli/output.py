"""Results as text. Users' text stays text, in a terminal and in a spreadsheet."""

import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from tsedge.errors import printable

if TYPE_CHECKING:
    from tsedge.evaluation.metrics import Scores
    from tsedge.runtime.events import Event
    from tsedge.runtime.stream import Decision
    from tsedge.training.record import Record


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
    rows = [
        [name, f"{one.windows:,}", f"{one.precision:.3f}", f"{one.recall:.3f}", f"{one.f1:.3f}"]
        for name, one in scores.classes.items()
    ]
    unknown = (
        [f"{scores.unknown:,} windows are rejected as unknown; they count as their nearest class"]
        if scores.unknown
        else []
    )
    return [
        scores.line(),
        *columns([["class", "windows", "precision", "recall", "F1"], *rows]),
        *unknown,
        *(scores.events.lines() if scores.events else []),
    ]


def run_lines(record: "Record") -> list[str]:
    lines = []
    if record.validation and record.split:
        folds = f" in {record.config.folds} folds" if record.config.folds else ""
        lines.append(f"validation, split by {record.split.by}{folds}: {record.validation.line()}")
    if record.test:
        lines.append(f"test: {record.test.line()}")
    scores = record.test or record.validation
    return lines + (scores.events.lines() if scores and scores.events else [])


class JsonLines:
    """One JSON object for each decision. A template is several times faster than `json.dumps` of a dict."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._names = {label: json.dumps(label) for label in (*labels, None)}
        numbers = ", ".join(f"{self._names[label].replace('%', '%%')}: %.7g" for label in labels)
        self._template = f'{{%s"index": %d, "label": %s, "probabilities": {{{numbers}}}%s}}'

    def decision(self, decision: "Decision", origin: dict[str, str], embedding: bool = False) -> str:
        first = f"{json.dumps(origin)[1:-1]}, " if origin else ""
        last = "" if decision.time is None else f', "time": {json.dumps(decision.time)}'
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
        return json.dumps(origin | fields | time | {"confidence": round(event.confidence, 4)})
