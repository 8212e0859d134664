"""An exported model, ready to classify windows and streams."""

import dataclasses
import logging
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime import enrolment
from tsedge.runtime.classes import Classes
from tsedge.runtime.events import EventDetector
from tsedge.runtime.runner import Runner, StepRunner, WindowRunner
from tsedge.runtime.session import Session, open_session
from tsedge.runtime.stream import Stream, Streams
from tsedge.signal.conditioner import is_clean
from tsedge.signal.resample import rate_ratio
from tsedge.signal.timeline import report_rate
from tsedge.storage.card import Card
from tsedge.storage.onnx_file import read_card

log = logging.getLogger(__name__)

_BATCH_SAMPLES = 2048  # time steps in one call: enough to fill the cores, few enough to stay in their caches


class Graph:
    """One ONNX file: its card and its sessions."""

    def __init__(self, content: bytes, device: str = "cpu", origin: object = "the graph") -> None:
        self.content, self._device = content, device
        self.card = card = read_card(content, origin)
        self.session = open_session(content, device, origin=origin)
        channels = len(card.channels)
        wanted = {"window": [channels, card.window]} if card.kind == "window" else {"samples": [card.hop, channels]}
        wanted |= {state.input: list(state.shape) for state in card.state}
        outputs = {output.name: output.shape[1:] for output in self.session.get_outputs()}
        if (
            {given.name: given.shape[1:] for given in self.session.get_inputs()} != wanted
            or "probabilities" not in outputs
            or not (card.prototypes or outputs["probabilities"] == [len(card.labels)])
            or outputs.get("faults", [0]) != [len(card.faults)]
        ):
            raise TsedgeError(f"{origin} is damaged: its graph does not fit its model card")

    @cached_property
    def parallel(self) -> Session:
        return open_session(self.content, self._device, threads=0)


class ExportedModel:
    """Either exported file of a model. Given both, it streams with one and classifies windows with the other."""

    def __init__(self, graph: Graph, step: Graph | None = None, enrolled: enrolment.Enrolled | None = None) -> None:
        self._graph, self._live = graph, step or graph
        self.card: Card = graph.card
        self.classes = Classes(self.card, enrolled)
        self._constants = {"prototypes": self.classes.for_graph()} if enrolled else {}
        self.labels, self.channels = self.classes.labels, list(self.card.channels)
        self.window, self.hop, self.sample_rate = self.card.window, self.card.hop, self.card.sample_rate

    @property
    def incremental(self) -> bool:
        """Whether streams run a step file."""
        return self._live.card.kind == "step"

    def stream(self, rate: float | None = None) -> Stream:
        """A new stream. Give `rate`, in Hz, if samples do not come at the model's rate; they are resampled."""
        return Stream(self.card, self.classes, self.runner(1), ratio=self._ratio(rate))

    def streams(self, count: int, rate: float | None = None) -> Streams:
        """`count` streams that are stepped in one batched call."""
        if count < 1:
            raise TsedgeError(f"the number of streams must be at least 1, not {count}")
        return Streams(self.card, self.classes, self.runner(count), self._ratio(rate))

    def _ratio(self, rate: float | None) -> float:
        if rate and not self.sample_rate:
            report_rate("the stream", None, rate, None)
        return rate_ratio(rate, self.sample_rate)

    def events(self) -> EventDetector:
        """A new detector, for the decisions of one stream."""
        return EventDetector(self.labels, self.card.events, self.hop, self.window)

    def runner(self, lanes: int) -> Runner:
        kind = StepRunner if self.incremental else WindowRunner
        return kind(self._live.session, self._live.card, lanes, self._constants)

    def predict_proba(self, windows: ArrayLike) -> Array:
        """Probabilities (batch, classes) for windows (batch, channels, time) in raw sensor units."""
        return self.outputs(windows)["probabilities"]

    def predict(self, windows: ArrayLike) -> list[str | None]:
        """The label of each window; None where it is far from every class, or shows a failed sensor."""
        return self.classes.name_all(self.outputs(windows))

    def outputs(self, windows: ArrayLike) -> dict[str, Array]:
        """Every output of the graph, by name."""
        batch = check_windows(windows, self.card)
        if not len(batch):
            return {name: array[:0] for name, array in self.runner(1).outputs.items()}
        size = max(2, _BATCH_SAMPLES // self.window)
        run = self._whole if self.card.kind == "window" else self._stepwise
        parts = [run(batch[at : at + size]) for at in range(0, len(batch), size)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _whole(self, batch: Array) -> dict[str, Array]:
        session = self._graph.parallel if len(batch) > 1 else self._graph.session
        results = session.run(None, {"window": batch, **self._constants})
        return {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}

    def _stepwise(self, batch: Array) -> dict[str, Array]:
        runner = self.runner(len(batch))
        samples = np.pad(batch.transpose(0, 2, 1), ((0, 0), (-self.window % self.hop, 0), (0, 0)))
        for start in range(0, samples.shape[1], self.hop):
            runner.samples[:] = samples[:, start : start + self.hop]
            runner.step(True)
        return runner.outputs


def check_windows(windows: ArrayLike, card: Card) -> Array:
    shape = (len(card.channels), card.window)
    try:
        batch = np.ascontiguousarray(windows, np.float32)
    except (TypeError, ValueError) as error:
        raise TsedgeError(f"windows must be numbers of shape (batch, {shape[0]}, {shape[1]}): {error}") from None
    if batch.ndim == 2 and shape[0] == 1:
        batch = batch[:, None]
    if batch.shape[1:] != shape:
        raise TsedgeError(
            f"the model takes (batch, {shape[0]} channels, {shape[1]} steps), but got {tuple(batch.shape)}"
        )
    if not is_clean(batch):
        raise TsedgeError("the windows hold NaN, infinite or huge values; a stream fills or skips those")
    return batch


def step_path(path: Path) -> Path:
    """Where the step file of a model lies."""
    return path.with_name(f"{path.name.removesuffix('.onnx')}.stream.onnx")


def load(path: str | PathLike[str], device: str = "cpu") -> ExportedModel:
    """Open model.onnx or model.stream.onnx, with whatever was enrolled for it."""
    path = Path(path)
    if path.is_dir():
        inside = path / "model.onnx"
        fix = f"use {inside}" if inside.exists() else f"export it with: tsedge export --onnx {path}"
        raise TsedgeError(f"{path} is a folder, not an exported model; {fix}")
    if not path.exists():
        raise TsedgeError(f"{path}: no such file")
    graph, step = Graph(path.read_bytes(), device, path), None
    if graph.card.kind == "window" and step_path(path).exists():
        beside = Graph(step_path(path).read_bytes(), device, step_path(path))
        if dataclasses.replace(beside.card, kind="window", state=()) == graph.card:
            step = beside
    if graph.card.scale and not graph.card.faults:  # only tsedge's own training gives a scale
        log.info("%s has no check for failed sensors; a model that is trained again has one", path)
    return ExportedModel(graph, step, enrolment.read(path, graph.card))
