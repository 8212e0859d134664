"""Scores, runs and models as lines of text."""

from collections.abc import Sequence

from tsedge.plugin.method import Method
from tsedge.reports.alignment import aligned
from tsedge.runs.record import Record
from tsedge.runtime.model import ExportedModel
from tsedge.signal.faults import may_stick_unnoticed
from tsedge.storage.card import Card
from tsedge.tasks.lookup import task_of
from tsedge.tasks.scores import Scores


def score_lines(scores: Scores) -> list[str]:
    """What `evaluate` prints."""
    return [scores.line(), *aligned(scores.table()), *scores.event_lines()]


def run_lines(record: Record) -> list[str]:
    """A run's scores. Those of events are for the test data if there is any."""
    task = task_of(record.card)
    lines = []
    if record.validation and record.split:
        folds = len(record.split.held_out)
        how = f"split by {record.split.by} in {folds} folds" if folds > 1 else f"split by {record.split.by}"
        lines.append(f"validation, {how}: {task.stored_line(record.validation, record.card)}")
    if record.test:
        lines.append(f"test: {task.stored_line(record.test, record.card)}")
        lines += record.test.event_lines()
    elif record.validation:
        lines += record.validation.event_lines(tuned_here=True)
    return lines


def describe_run(record: Record) -> list[str]:
    """What `inspect` prints for a run folder."""
    return aligned([*_card_rows(record.card), *settings_rows(record.method)]) + run_lines(record)


def settings_rows(method: Method) -> list[tuple[str, str]]:
    """The name and the settings of each plugin. A task without settings is left out."""
    parts = [method.representation, method.model]
    if method.task.settings:
        parts.append(method.task)
    rows = []
    for part in parts:
        settings = [f"{name}={'auto' if value is None else value}" for name, value in part.settings.items()]
        rows.append((part.name, " ".join(settings) or "no settings"))
    return rows


def describe_model(model: ExportedModel, enrolled: Sequence[str]) -> list[str]:
    """What `inspect` prints for an exported file."""
    rows = _card_rows(model.card)
    rows.append(["streams", "incrementally" if model.incremental else "over the whole window"])
    if enrolled:
        rows.append(["enrolled", ", ".join(enrolled)])
    return aligned(rows)


def _card_rows(card: Card) -> list[list[str]]:
    """Rows that a task has nothing for are left out."""
    rows = {
        "model": f"{card.model}, id {card.model_id}",
        "task": card.task,
        "labels": ", ".join(card.labels),
        "values": ", ".join(card.value_names),
        "channels": ", ".join(card.channels),
        "window": f"{card.window}, hop {card.hop}",
        "rate": f"{card.sample_rate:g} Hz" if card.sample_rate else "not known",
        "faults": _sensor_checks(card),
        "events": _event_settings(card) if card.labels else "",
    }
    return [[name, text] for name, text in rows.items() if text]


def _sensor_checks(card: Card) -> str:
    if not card.faults:
        return "not checked"
    unchecked = may_stick_unnoticed(card.faults, card.channels)
    exception = f"; a stuck sensor goes unnoticed on {', '.join(unchecked)}" if unchecked else ""
    return f"checked against the training data{exception}"


def _event_settings(card: Card) -> str:
    events = card.events
    return (
        f"smoothing {events.smoothing:g} samples, enter {events.enter:.2f}, leave {events.leave:.2f}, "
        f"at least {events.min_duration:g} samples, background {events.background or 'none'}"
    )
