"""Applies a trained model, a run or an exported file, to data. Works on the base install for an exported one."""

import logging
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data
from tsedge.data.needs import ModelNeeds
from tsedge.data.stages import load_for_prediction, load_for_scoring
from tsedge.data.windows import Windows, cut
from tsedge.errors import TsedgeError
from tsedge.options import ReadKeywords, over_stored, read_options
from tsedge.read_options import ReadOptions
from tsedge.runtime.decision import Decision
from tsedge.runtime.decoders.base import OVERFLOW
from tsedge.runtime.model import ExportedModel, load
from tsedge.runtime.trained import Trained
from tsedge.signal.dates import shown_time
from tsedge.storage import enrolment
from tsedge.storage.card import Card
from tsedge.tasks.lookup import task_of
from tsedge.tasks.results import Predictions
from tsedge.tasks.scores import Scores

if TYPE_CHECKING:
    from typing_extensions import Unpack

log = logging.getLogger(__name__)

STREAMED_SAMPLES = 1 << 14  # in one push
BATCH_VALUES = 1 << 20  # in one batch of windows
MIN_HOPS_FOR_STREAMING = 4  # in a window; with fewer, batches of whole windows are faster


def evaluate(
    model: Trained | str | PathLike[str],
    data: Data,
    *,
    events: bool = False,
    device: str = "cpu",
    **options: "Unpack[ReadKeywords]",
) -> Scores:
    """Score a run or an exported model on data. With `events`, recordings are replayed as streams."""
    trained = open_trained(model, device)
    task = task_of(trained.card)
    windows = windows_to_score(trained, data, read_options(options))
    task.check_scored_data(windows, trained.labels)
    decisions = list(decide(trained, windows, live=events))
    scores = task.score(Predictions(windows, decisions, trained.card.hop), trained.card, events)
    scores.check()
    if events and not scores.event_lines():
        log.warning("--events adds nothing, since the task %s does not score events", trained.card.task)
    return scores


def predict(model: Trained, data: Data, options: ReadOptions) -> Iterator[tuple[str, Decision]]:
    """A decision for each series, or for each window of each recording, with `index` and `time` as in a stream.

    Each comes with the name of its recording.
    """
    windows = windows_to_predict(model, data, options)
    corpus = windows.corpus
    assert corpus.counts is not None
    indices = corpus.counts[windows.starts + windows.length - 1].tolist()
    recordings = corpus.recording_at(windows.starts)
    for decision, index, recording in zip(decide(model, windows), indices, recordings, strict=True):
        origin = corpus.origins[recording]
        decision.index = index
        if origin.times:
            decision.time = shown_time(origin.times.ticks.item(index - 1), origin.times.form)
        yield origin.name, decision


def open_trained(model: Trained | str | PathLike[str], device: str = "cpu") -> Trained:
    if isinstance(model, Trained):
        return model
    if not Path(model).is_dir():
        return load(model, device)
    if device != "cpu":
        raise TsedgeError(f"--device {device} is for exported files; export the run first")
    enrolment.warn_of_run_folder(Path(model))

    from tsedge.runs.run import load_run

    return load_run(model)


def windows_to_score(model: Trained, data: Data, options: ReadOptions) -> Windows:
    """The windows that a stream would decide on, with their labels if the model's task needs them."""
    reading = over_stored(options, model.card.reading)
    corpus = load_for_scoring(
        data, reading, ModelNeeds.of(model.card, model.labels), labelled=task_of(model.card).needs_labels
    )
    return _cut_for(model.card, corpus)


def windows_to_predict(model: Trained, data: Data, options: ReadOptions) -> Windows:
    """The windows that a stream would decide on."""
    corpus = load_for_prediction(
        data, over_stored(options, model.card.reading), ModelNeeds.of(model.card, model.labels)
    )
    return _cut_for(model.card, corpus)


def _cut_for(card: Card, corpus: Corpus) -> Windows:
    warning = card.scale.unit_warning(corpus.samples, card.channels) if card.scale else None
    if warning:
        log.warning("%s", warning)
    return cut(corpus, card.window, card.hop)


def decide(model: Trained, windows: Windows, live: bool = False) -> Iterator[Decision]:
    """A decision for each window: by streaming where that is faster or `live` asks for it, else in batches."""
    if isinstance(model, ExportedModel) and not windows.corpus.whole:
        streaming_is_faster = model.incremental and model.window >= MIN_HOPS_FOR_STREAMING * model.hop
        if live or streaming_is_faster:
            return _streamed(model, windows.corpus)
    return _in_batches(model, windows)


def _streamed(model: ExportedModel, corpus: Corpus) -> Iterator[Decision]:
    stream = model.stream()
    for span_start, span_stop in corpus.spans:
        stream.reset()
        for start in range(span_start, span_stop, STREAMED_SAMPLES):
            yield from stream.push(corpus.samples[start : min(span_stop, start + STREAMED_SAMPLES)])
        if stream.overflows:
            raise TsedgeError(OVERFLOW)


def _in_batches(model: Trained, windows: Windows) -> Iterator[Decision]:
    size = max(1, BATCH_VALUES // (windows.length * len(model.card.channels)))
    for start in range(0, len(windows), size):
        batch = windows[start : start + size]
        yield from model.decoder.decide(model.outputs_of_cut(batch.values(), batch.starts))
