"""A run to ONNX."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.exporting import HeldOut, Imported, Job
from tsedge.plugin.keras_model import KerasModel
from tsedge.storage.tensor_names import FAULTS, WINDOW
from tsedge_exporters.graph import Builder, assemble
from tsedge_exporters.importers.from_keras import to_onnx
from tsedge_exporters.importers.torch_tracing import EXAMPLE_BATCH, Signature, trace

if TYPE_CHECKING:
    from tsedge.runs.predictor import Predictor

# The values between the parts of a graph around a Keras model.
_REPRESENTED = "represented"
_KERAS_RESULT = "keras_result"


def load(job: Job) -> Imported:
    job.options.check_for_own_model()
    run = job.source
    assert not isinstance(run, Path)
    windows = run.windows["train"]
    held_out = None
    if "held_out" in run.windows:
        validation_graph = partial(_graph_of, run.validation_model, windows) if run.validation_model else None
        held_out = HeldOut(run.windows["held_out"], run.windows["targets"], validation_graph)
    return Imported(_graph_of(run.predictor, windows), run.predictor.outputs, run.card, windows, held_out=held_out)


def _graph_of(predictor: "Predictor", windows: Array) -> onnx.ModelProto:
    example = torch.tensor(np.resize(windows, (EXAMPLE_BATCH, *windows.shape[1:])))
    if isinstance(predictor.model, KerasModel):
        return _around_keras(predictor, predictor.model, example)
    return trace(predictor, _signature(predictor, WINDOW, example))


def _signature(predictor: "Predictor", name: str, example: Tensor) -> Signature:
    # Copies, since torch would take an input that is also one of the module's buffers for that buffer.
    defaults = {name: default.clone() for name, default in predictor.graph_inputs().items()}
    return Signature(name, example, defaults, predictor.open_axes())


class _BeforeModel(nn.Module):
    """The representation, and the sensor check beside it."""

    def __init__(self, predictor: "Predictor") -> None:
        super().__init__()
        self.representation = predictor.representation
        self.check = predictor.check

    def forward(self, window: Tensor) -> dict[str, Tensor]:
        outputs = {_REPRESENTED: self.representation(window)}
        if self.check:
            outputs[FAULTS] = self.check(window)
        return outputs


class _AfterModel(nn.Module):
    """The task's head, on a result that the model has given already."""

    def __init__(self, predictor: "Predictor") -> None:
        super().__init__()
        self.head = predictor.head
        self.no_model = nn.Identity()

    def forward(self, result: Tensor, *inputs: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = self.head(self.no_model, result, *inputs)
        return outputs


def _around_keras(predictor: "Predictor", model: KerasModel, example: Tensor) -> onnx.ModelProto:
    """torch cannot trace a Keras model, so the parts before and after it are traced apart and joined to its graph."""
    with torch.no_grad():
        result = model(predictor.representation(example))
    before = trace(_BeforeModel(predictor), Signature(WINDOW, example)).graph
    middle = onnx.compose.add_prefix_graph(to_onnx(model.network).graph, "keras/")
    after = trace(_AfterModel(predictor), _signature(predictor, _KERAS_RESULT, result)).graph
    _prefix_inner_names(after, "head/")

    builder = Builder("join")
    builder.nodes += before.node
    channels_last = [0, *range(2, len(model.shape) + 1), 1]
    builder.add("Transpose", _REPRESENTED, perm=channels_last, output=middle.input[0].name)
    builder.nodes += middle.node
    builder.add("Identity", middle.output[0].name, output=_KERAS_RESULT)
    builder.nodes += after.node
    return assemble(
        builder.nodes,
        constants=[*before.initializer, *middle.initializer, *after.initializer],
        inputs=[*before.input, *after.input[1:]],
        outputs=[*after.output, *before.output[1:]],
    )


def _prefix_inner_names(graph: onnx.GraphProto, prefix: str) -> None:
    """Rename all but the inputs and outputs, since torch numbers the values and nodes of each graph from 0."""
    outer = {"", *(value.name for value in (*graph.input, *graph.output))}

    def renamed(name: str) -> str:
        return name if name in outer else prefix + name

    for constant in graph.initializer:
        constant.name = renamed(constant.name)
    for node in graph.node:
        node.name = prefix + node.name
        node.input[:] = [renamed(name) for name in node.input]
        node.output[:] = [renamed(name) for name in node.output]
