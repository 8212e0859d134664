"""Applies a trained model, a run or an exported file, to data."""

import logging
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import ArrayLike

import tsedge
from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data, for_model
from tsedge.data.naming import listed
from tsedge.data.windows import Windows, cut
from tsedge.errors import TsedgeError
from tsedge.read_options import ReadOptions
from tsedge.runtime import enrolment
from tsedge.runtime.classes import Classes
from tsedge.runtime.model import ExportedModel
from tsedge.runtime.stream import Decision
from tsedge.signal.dates import shown_time
from tsedge.storage.card import Card
from tsedge.tasks.classification.metrics import Scores, score
from tsedge.tasks.classification.predictions import OVERFLOW, Predictions, decisions_from

log = logging.getLogger(__name__)

STREAMED_SAMPLES = 1 << 14  # in one push
BATCH_VALUES = 1 << 20  # in one batch of windows


class Trained(Protocol):
    @property
    def card(self) -> Card: ...
    @property
    def classes(self) -> Classes: ...
    def outputs(self, windows: ArrayLike) -> dict[str, Array]: ...


def open_trained(model: Trained | str | PathLike[str], device: str = "cpu") -> Trained:
    if not isinstance(model, str | PathLike):
        return model
    if Path(model).is_dir() and device != "cpu":
        raise TsedgeError(f"--device {device} is for exported files; export the run first")
    if not Path(model).is_dir():
        return tsedge.load(model, device)
    if any(Path(model).glob(f"*{enrolment.SUFFIX}")):
        log.warning("the enrolled classes are left out, since %s is a run folder; give its exported model", model)
    return tsedge.load_run(model)


def windows_for(model: Trained, data: Data, reading: ReadOptions, labelled: bool = True) -> Windows:
    """The windows that a stream would decide on."""
    card = model.card
    corpus = for_model(
        data, reading.over(card.reading), card.inputs, model.classes.labels, card.window, card.whole_series, labelled
    )
    if card.scale and (doubt := card.scale.doubt(corpus.samples, card.channels)):
        log.warning("%s", doubt)
    return cut(corpus, card.window, card.hop)


def decide(model: Trained, windows: Windows, live: bool = False) -> Iterator[Decision]:
    """A decision for each window: by streaming where that is faster or `live` asks for it, else in batches."""
    if isinstance(model, ExportedModel) and not windows.corpus.whole:
        streaming_is_faster = model.incremental and 4 * model.hop <= model.window
        if live or streaming_is_faster:
            return _streamed(model, windows.corpus)
    return _in_batches(model, windows)


def _streamed(model: ExportedModel, corpus: Corpus) -> Iterator[Decision]:
    stream = model.stream()
    for start, stop in corpus.spans:
        stream.reset()
        for at in range(start, stop, STREAMED_SAMPLES):
            yield from stream.push(corpus.samples[at : min(stop, at + STREAMED_SAMPLES)])
        if stream.overflows:
            raise TsedgeError(OVERFLOW)


def _in_batches(model: Trained, windows: Windows) -> Iterator[Decision]:
    classes = model.classes
    size = max(1, BATCH_VALUES // (windows.length * windows.corpus.samples.shape[1]))
    for at in range(0, len(windows), size):
        yield from decisions_from(model.outputs(windows[at : at + size].values()), classes)


def evaluate(
    model: Trained | str | PathLike[str], data: Data, *, events: bool = False, device: str = "cpu", **reading: Any
) -> Scores:
    """Score a run or an exported model on labelled data. With `events`, recordings are replayed as streams."""
    trained = open_trained(model, device)
    windows = windows_for(trained, data, ReadOptions.only(reading))
    known = trained.classes.labels
    untrained = windows.corpus.labels[len(known) :]
    if untrained and not (windows.targets < len(known)).any():
        raise TsedgeError(f"none of the data's labels ({listed(untrained)}) is one of the model's ({listed(known)})")
    if untrained:
        log.warning("the model has no class %s; those windows count as mistakes", listed(untrained))
    decisions = list(decide(trained, windows, live=events))
    return score(Predictions(windows, decisions, trained.card.hop), trained.card, events)


def predict(model: Trained, data: Data, reading: ReadOptions) -> Iterator[tuple[str, Decision]]:
    """A decision for each series, or for each window of each recording, with `index` and `time` as in a stream."""
    windows = windows_for(model, data, reading, labelled=False)
    corpus = windows.corpus
    assert corpus.counts is not None
    indices = corpus.counts[windows.starts + windows.length - 1].tolist()
    for decision, index, at in zip(decide(model, windows), indices, corpus.recording_at(windows.starts), strict=True):
        origin, decision.index = corpus.origins[at], index
        if origin.times:
            decision.time = shown_time(origin.times.ticks.item(index - 1), origin.times.form)
        yield origin.name, decision
