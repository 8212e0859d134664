"""Raw windows to the task's outputs: the one module that is trained, saved and exported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsedge.arrays import Array, concatenated
from tsedge.data.windows import Windows
from tsedge.errors import TsedgeError
from tsedge.fitting.examples import with_starts
from tsedge.fitting.sensor_check import SensorCheck
from tsedge.plugin.head import Head
from tsedge.plugin.inputs import Input
from tsedge.plugin.method import Method, resolve
from tsedge.plugin.model import Model
from tsedge.plugin.registry import discover
from tsedge.plugin.representation import SERIES_TIME_AXIS, Representation
from tsedge.plugin.specs import ModelSpec, RepresentationSpec
from tsedge.signal.faults import Fault
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import FAULTS
from tsedge.tasks.lookup import make_task


class Predictor(nn.Module):
    """The representation, the model and the task's head in a row, and the sensor check beside them."""

    def __init__(
        self, method: Method, representation: Representation, model: Model, head: Head, check: SensorCheck | None
    ) -> None:
        super().__init__()
        self.method = method
        self.representation = representation
        self.model = model
        self.head = head
        self.check = check
        # What the fit found besides the weights. A run keeps it in its record.
        self.curves: dict[str, list[float]] = {}
        self.faults: tuple[Fault, ...] = ()

    @staticmethod
    def restore(method: Method, card: Card, weights: dict[str, Tensor]) -> "Predictor":
        with torch.random.fork_rng([]):
            _, representation_settings = resolve(RepresentationSpec, method.representation)
            representation = make_representation(method, representation_settings, card)
            model = make_model(method, representation, card)
            head = make_head(method, card)
        has_check = any(name.startswith("check.") for name in weights)
        predictor = Predictor(method, representation, model, head, SensorCheck(card.window) if has_check else None)
        for name, buffer in predictor.named_buffers():  # a fit may have given them any shape
            if name in weights:
                buffer.data = torch.empty_like(weights[name])
        predictor.load_state_dict(weights)
        return predictor.eval()

    def graph_inputs(self) -> Mapping[str, Tensor]:
        """What `forward` takes after the window in an export, by name, with their defaults."""
        return self.head.graph_inputs(self.model)

    def open_axes(self) -> Mapping[str, Mapping[int, str]]:
        """For inputs and outputs by name, the axes besides the batch whose size may change, and their names."""
        return self.head.open_axes()

    def forward(self, window: Tensor, *inputs: Tensor, starts: Tensor | None = None) -> dict[str, Tensor]:
        """`starts` are the places of the windows in one long series, where they were cut from one."""
        represented = self.representation(window)
        if starts is not None and self.model.takes_overlapping:
            represented = with_starts(represented, starts, self.representation)
        outputs: dict[str, Tensor] = self.head(self.model, represented, *inputs)
        if not isinstance(outputs, dict):
            raise TsedgeError(f"{type(self.head).__name__}.forward must return a dict of outputs by name")
        if self.check:
            outputs[FAULTS] = self.check(window)
        return outputs

    @torch.no_grad()
    def outputs(self, windows: Windows | Array, starts: Array | None = None) -> dict[str, Array]:
        """Every output, by name, with a row for each window. It computes on the CPU."""
        if not len(windows):
            # Not every model takes an empty batch, so one blank window gives the outputs' shapes.
            blank = np.zeros((1, self.representation.channels, self.representation.window), np.float32)
            return {name: rows[:0] for name, rows in self.outputs(blank).items()}
        if isinstance(windows, Windows):
            starts = windows.starts
        size = max(1, self.model.batch_steps // self.representation.window)
        parts = []
        for first in range(0, len(windows), size):
            rows = slice(first, first + size)
            values = windows[rows].values() if isinstance(windows, Windows) else windows[rows]
            outputs = self(torch.tensor(values), starts=None if starts is None else torch.tensor(starts[rows]))
            parts.append({name: output.numpy() for name, output in outputs.items()})
        return concatenated(parts)


def make_representation(method: Method, settings: Any, card: Card) -> Representation:
    kind, _ = resolve(RepresentationSpec, method.representation)
    raw = Input((len(card.channels), card.window), card.channels, card.sample_rate, SERIES_TIME_AXIS)
    representation: Representation = kind.create(settings, raw)
    yields_series = discover().get(RepresentationSpec, method.representation.name).yields == "series"
    if yields_series and representation.time_axis is None:
        representation.time_axis = SERIES_TIME_AXIS
    return representation


def make_model(method: Method, representation: Representation, card: Card) -> Model:
    kind, settings = resolve(ModelSpec, method.model)
    model: Model = kind.create(settings, representation.model_input(), make_task(method.task).model_width(card))
    return model


def make_head(method: Method, card: Card) -> Head:
    model_kind, _ = resolve(ModelSpec, method.model)
    if model_kind.only_task not in (None, card.task):
        raise TsedgeError(
            f"{method.model.name} is a model for the task {model_kind.only_task}; "
            f'its spec needs tasks=("{model_kind.only_task}",)'
        )
    head: Head = make_task(method.task).head()(card, model_kind)
    return head
