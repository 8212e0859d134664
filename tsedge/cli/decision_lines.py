"""Decisions and events as JSON lines and as CSV. Users' text stays text, also in a spreadsheet."""

import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tsedge.errors import printable

if TYPE_CHECKING:
    from tsedge.runtime.decision import Decision
    from tsedge.runtime.decoders.base import Decoder
    from tsedge.runtime.events import Event

DIGITS = 7  # of a float32

FIRST_COLUMNS = ("recording", "index", "time", "label")
LAST_COLUMN = "fault"
NUMBER_COLUMN = re.compile(r"p\(.*\)|value\(.*\)|e\d+", re.S)  # a probability, a value, or a part of the embedding

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


class JsonLines:
    """One JSON object for each decision. A template is several times faster than `json.dumps` of a dict."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._json_of: dict[str | None, str] = {label: json.dumps(label) for label in labels}
        pairs = [f"{text.replace('%', '%%')}: %.{DIGITS}g" for text in self._json_of.values()]
        self._probabilities_template = ', "probabilities": {' + ", ".join(pairs) + "}"
        self._json_of[None] = "null"

    def decision(self, decision: "Decision", origin: dict[str, str], embedding: bool = False) -> str:
        """`origin` has the keys that come first, such as the sensor."""
        line = f"{json.dumps(origin)[:-1]}, " if origin else "{"
        line += f'"index": {decision.index}, "label": {self._json_of[decision.label]}'
        if probabilities := decision.probabilities.tolist():
            line += self._probabilities_template % tuple(probabilities)
        if decision.values is not None:
            rounded = {name: float(f"{value:.{DIGITS}g}") for name, value in decision.values.items()}
            line += f', "values": {json.dumps(rounded)}'
        if decision.time is not None:
            line += f', "time": {json.dumps(decision.time)}'
        if decision.fault:
            line += f', "fault": {json.dumps(decision.fault)}'
        if embedding and decision.embedding is not None:
            line += f', "embedding": {decision.embedding.astype(float).round(DIGITS).tolist()}'
        return line + "}"

    def event(self, event: "Event", origin: dict[str, str]) -> str:
        fields: dict[str, object] = dict(origin)
        fields.update(event=event.kind, label=event.label, index=event.index, detected=event.detected)
        if event.fault:
            fields["fault"] = event.fault
        if event.time is not None:
            fields["time"] = event.time
        fields["confidence"] = round(event.confidence, 4)
        return json.dumps(fields)


def csv_header(decoder: "Decoder", first: "Decision", embedding: bool) -> list[str]:
    """For decisions like the first."""
    header = [*FIRST_COLUMNS]
    if len(first.probabilities):
        header += [f"p({label})" for label in decoder.labels]
    header += [f"value({name})" for name in first.values or {}]
    if embedding:
        header += [f"e{position}" for position in range(decoder.embedding_width)]
    return [cell(name) for name in (*header, LAST_COLUMN)]


def csv_row(recording: str, decision: "Decision", embedding: bool) -> list[object]:
    numbers = [*decision.probabilities, *(decision.values or {}).values()]
    if embedding and decision.embedding is not None:
        numbers.extend(decision.embedding)
    return [
        cell(recording),
        decision.index,
        decision.time,
        cell(decision.label or ""),
        *(f"{number:.{DIGITS}g}" for number in numbers),
        cell(decision.fault or ""),
    ]


def cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(text)
    return printable(f"'{text}" if is_formula else text)
