"""Applies a trained model, a run or an exported file, to data."""

import logging
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

import tsedge
from tsedge.data.dataset import Data, for_model
from tsedge.data.windows import Windows, cut
from tsedge.errors import TsedgeError
from tsedge.evaluation.metrics import Scores, score
from tsedge.evaluation.predictions import Predictions
from tsedge.runtime.card import Card
from tsedge.runtime.classes import Classes
from tsedge.runtime.model import Model
from tsedge.runtime.stream import Decision
from tsedge.samples import Array
from tsedge.samples.dates import shown_time
from tsedge.samples.reading import Reading

log = logging.getLogger(__name__)

_OVERFLOW = "the model overflows on this data; are its units those of the training data?"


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
    if any(Path(model).glob("*.enrolled.json")):
        log.warning("a run knows no enrolled classes; for those, use its model.onnx")
    return tsedge.load_run(model)


def windows_for(model: Trained, data: Data, reading: Reading, labelled: bool = True) -> Windows:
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
    corpus = windows.corpus
    if (
        isinstance(model, Model)
        and not corpus.whole
        and (live or (model.incremental and 4 * model.hop <= model.window))
    ):
        stream = model.stream()
        for start, stop in corpus.spans:
            stream.reset()
            for at in range(start, stop, 1 << 14):
                yield from stream.push(corpus.samples[at : min(stop, at + (1 << 14))])
            if stream.overflows:
                raise TsedgeError(_OVERFLOW)
        return
    size = max(1, (1 << 20) // (windows.length * corpus.samples.shape[1]))
    for at in range(0, len(windows), size):
        outputs = model.outputs(windows[at : at + size].values())
        if not np.isfinite(outputs["probabilities"]).all():
            raise TsedgeError(_OVERFLOW)
        for row, label in enumerate(model.classes.name_all(outputs)):
            yield Decision(
                0, label, outputs["probabilities"][row], outputs["embedding"][row] if "embedding" in outputs else None
            )


def evaluate(
    model: Trained | str | PathLike[str], data: Data, *, events: bool = False, device: str = "cpu", **reading: Any
) -> Scores:
    """Score a run or an exported model on labelled data. With `events`, recordings are replayed as streams."""
    trained = open_trained(model, device)
    windows = windows_for(trained, data, Reading.only(reading))
    known = len(trained.classes.labels)
    strangers = windows.corpus.labels[known:]
    if strangers and not (windows.targets < known).any():
        raise TsedgeError(
            f"none of the data's labels ({', '.join(strangers[:10])}) is one of the model's "
            f"({', '.join(trained.classes.labels[:10])})"
        )
    if strangers:
        log.warning("the model has no class %s; those windows count as mistakes", ", ".join(strangers[:10]))
    decisions = list(decide(trained, windows, live=events))
    probabilities = np.stack([decision.probabilities for decision in decisions])
    rejected = np.array([decision.label is None for decision in decisions])
    return score(Predictions(windows, probabilities, trained.card.hop, rejected), trained.card, events)


def predict(model: Trained, data: Data, reading: Reading) -> Iterator[tuple[str, Decision]]:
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
