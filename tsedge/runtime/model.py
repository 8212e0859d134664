"""An exported model, ready to decide on windows and streams."""

import dataclasses
import logging
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path

from tsedge.arrays import Array, concatenated
from tsedge.errors import TsedgeError
from tsedge.runtime.decoders.base import Decoder
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.runtime.events import EventDetector
from tsedge.runtime.library import Library
from tsedge.runtime.runner import Runner, StepRunner, WindowRunner, step_through
from tsedge.runtime.session import Session, open_session
from tsedge.runtime.stream import Stream, Streams
from tsedge.runtime.trained import Trained
from tsedge.signal.rate_report import report_rate
from tsedge.signal.rates import rate_ratio
from tsedge.storage import enrolment, library_file
from tsedge.storage.onnx_file import read_card, step_path
from tsedge.storage.tensor_names import FAULTS, SAMPLES, WINDOW

log = logging.getLogger(__name__)


class Graph:
    """One ONNX file: its card and its sessions."""

    batch_samples = 2048  # time steps in one call: enough to fill the cores, few enough to stay in their caches

    def __init__(self, content: bytes, device: str = "cpu", origin: object = "the graph") -> None:
        self.content = content
        self._device = device
        self.card = read_card(content, origin)
        self.decoder = decoder_for(self.card)
        self.session = open_session(content, device, origin=origin)
        if not (self._inputs_fit() and self._outputs_fit()):
            raise TsedgeError(f"{origin} is damaged: its graph does not fit its model card")

    @cached_property
    def parallel(self) -> Session:
        """A session on every core, for batches."""
        return open_session(self.content, self._device, threads=0)

    def runner(self, lanes: int, constants: Mapping[str, Array]) -> Runner:
        kind = StepRunner if self.card.kind == "step" else WindowRunner
        return kind(self.session, self.card, lanes, constants)

    def _inputs_fit(self) -> bool:
        card = self.card
        if card.kind == "window":
            wanted = {WINDOW: [len(card.channels), card.window]}
        else:
            wanted = {SAMPLES: [card.hop, len(card.channels)]}
        wanted |= {state.input: list(state.shape) for state in card.state}
        return {given.name: given.shape[1:] for given in self.session.get_inputs()} == wanted

    def _outputs_fit(self) -> bool:
        shapes = {output.name: output.shape[1:] for output in self.session.get_outputs()}
        return self.decoder.fits(shapes) and shapes.get(FAULTS, [0]) == [len(self.card.faults)]


class ExportedModel(Trained):
    """Either ONNX file of a model, or its library.

    Given both ONNX files, it streams with one and decides on windows with the other.
    """

    def __init__(self, graph: Graph | Library, step: Graph | None = None, decoder: Decoder | None = None) -> None:
        super().__init__(decoder or graph.decoder)
        self._graph = graph
        self._streamed_graph = step or graph
        self.channels = list(self.card.channels)
        self.window = self.card.window
        self.hop = self.card.hop
        self.sample_rate = self.card.sample_rate

    @property
    def incremental(self) -> bool:
        """Whether streams run a step file or a library."""
        return self._streamed_graph.card.kind == "step"

    def stream(self, rate: float | None = None) -> Stream:
        """A new stream. Give `rate`, in Hz, if samples do not come at the model's rate; they are resampled."""
        return Stream(self.decoder, self.runner(1), ratio=self._ratio(rate))

    def streams(self, count: int, rate: float | None = None) -> Streams:
        """`count` streams that are stepped in one batched call."""
        if count < 1:
            raise TsedgeError(f"the number of streams must be at least 1, not {count}")
        return Streams(self.decoder, self.runner(count), self._ratio(rate))

    def events(self) -> EventDetector:
        """A new detector, for the decisions of one stream."""
        return EventDetector(self.labels, self.card.events, self.hop, self.window)

    def runner(self, lanes: int) -> Runner:
        return self._streamed_graph.runner(lanes, self.decoder.graph_inputs)

    def _ratio(self, rate: float | None) -> float:
        if rate and not self.sample_rate:
            report_rate("the stream", None, rate, None)
        return rate_ratio(rate, self.sample_rate)

    def _compute(self, windows: Array) -> dict[str, Array]:
        if not len(windows):
            return {name: rows[:0] for name, rows in self.runner(1).outputs.items()}
        size = max(2, self._graph.batch_samples // self.window)
        compute = self._whole if self.card.kind == "window" else self._stepwise
        parts = [compute(windows[start : start + size]) for start in range(0, len(windows), size)]
        return concatenated(parts)

    def _whole(self, batch: Array) -> dict[str, Array]:
        assert isinstance(self._graph, Graph)
        session = self._graph.parallel if len(batch) > 1 else self._graph.session
        results = session.run(None, {WINDOW: batch, **self.decoder.graph_inputs})
        return {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}

    def _stepwise(self, batch: Array) -> dict[str, Array]:
        runner = self.runner(len(batch))
        for _ in step_through(runner, self.card, batch.transpose(0, 2, 1)):
            pass  # only the last step's outputs are for the whole window
        return runner.outputs


def load(path: str | PathLike[str], device: str = "cpu") -> ExportedModel:
    """Open model.onnx or model.stream.onnx, with whatever was enrolled for it, or model.so.

    A library is code that runs in this process, so open only one that you trust.
    """
    path = Path(path)
    _check_is_file(path)
    model = _load_library(path, device) if path.suffix == library_file.SUFFIX else _load_onnx(path, device)
    trained_by_tsedge = model.card.scale is not None
    if trained_by_tsedge and not model.card.faults:
        log.info("%s has no check for failed sensors; a model that is trained again has one", path)
    return model


def _load_library(path: Path, device: str) -> ExportedModel:
    if device != "cpu":
        raise TsedgeError(f"{path} runs on the CPU alone; leave out --device {device}, or give the model's ONNX file")
    return ExportedModel(Library(path.read_bytes(), path))


def _load_onnx(path: Path, device: str) -> ExportedModel:
    content = path.read_bytes()
    if library_file.is_library(content):
        raise TsedgeError(f"{path} is a compiled library, which is loaded only under a name that ends in .so")
    graph = Graph(content, device, path)
    step = _step_graph_beside(path, graph, device)
    enrolment.warn_of_others(path, graph.card)
    return ExportedModel(graph, step, graph.decoder.with_enrolment(path))


def _check_is_file(path: Path) -> None:
    if path.is_dir():
        inside = path / "model.onnx"
        fix = f"use {inside}" if inside.exists() else f"export it with: tsedge export --onnx {path}"
        raise TsedgeError(f"{path} is a folder, not an exported model; {fix}")
    if not path.exists():
        raise TsedgeError(f"{path}: no such file")
    if path.suffix in (".c", ".h"):
        raise TsedgeError(f"{path} is source code; export with --c --build, and give {path.with_suffix('.so')}")


def _step_graph_beside(path: Path, graph: Graph, device: str) -> Graph | None:
    """The step file of a windowed one, if there is one and both come from the same export."""
    if graph.card.kind != "window" or not step_path(path).exists():
        return None
    step = Graph(step_path(path).read_bytes(), device, step_path(path))
    return step if dataclasses.replace(step.card, kind="window", state=()) == graph.card else None
