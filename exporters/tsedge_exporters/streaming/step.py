"""Writes the local part of a step graph: each layer's new rows, and the state that feeds them."""

import numpy as np

from tsedge.runtime.card import State
from tsedge.samples import Array
from tsedge_exporters.graph import Builder
from tsedge_exporters.streaming.schedule import Schedule
from tsedge_exporters.streaming.values import Layer, Linear, NotLocal, View

LOCAL = "local:"  # starts the node name of a layer's matrix product, which is the same in every graph of a plan


class Step:
    """Rows are held as (batch, rows, features), and computed on as (batch × rows, features)."""

    def __init__(self, builder: Builder, schedule: Schedule, samples: str) -> None:
        self.builder, self.schedule = builder, schedule
        self.state: list[State] = []
        self.weighted = False  # whether any layer has weights
        self._new: dict[Layer, str] = {}
        self._all: dict[Layer, str] = {}
        for layer, timing in schedule.timings.items():
            if len(timing.live):
                rows = [self.read(view, timing.sample, timing.age[timing.sample, None]) for view in layer.inputs]
                self._new[layer] = self._compute(layer, rows) if layer.inputs else samples

    def remember(self, shape: tuple[int, ...]) -> State:
        self.state.append(State(f"state_{len(self.state)}", f"next_state_{len(self.state)}", tuple(map(int, shape))))
        return self.state[-1]

    def new_rows(self, layer: Layer) -> str:
        return self.builder.reshape(self._new[layer], len(self.schedule.timings[layer].live), layer.width)

    def read(self, view: View, times: Array, ages: Array | int) -> str:
        """These rows of a view, as they were `ages` steps ago: (batch × rows, *features)."""
        layer, timing = view.layer, self.schedule.timings[view.layer]
        places, past = timing.locate(view.rows[times], ages), timing.remembered
        if places.min() < past:
            rows = self.builder.take(self._all_rows(layer), places, 1, past + len(timing.live))
        else:
            rows = self.builder.take(self.new_rows(layer), places - past, 1, len(timing.live))
        return self.arrange(rows, view.rows.shape[1] * layer.width, view.columns)

    def arrange(self, value: str, width: int, columns: Array) -> str:
        """Select `columns` from rows of this width."""
        builder, flat = self.builder, columns.ravel()
        for rows in (rows for rows in range(2, width) if width % rows == 0 and len(flat) == width):
            if flat[1] == width // rows and np.array_equal(flat, np.arange(width).reshape(rows, -1).T.ravel()):
                value = builder.add("Transpose", builder.reshape(value, rows, width // rows), perm=[0, 2, 1])
                break
        else:
            value = builder.take(builder.reshape(value, width), flat, 1, width)
        return builder.reshape(value, *columns.shape)

    def _all_rows(self, layer: Layer) -> str:
        """The remembered rows, then the new ones."""
        if layer not in self._all:
            builder, timing = self.builder, self.schedule.timings[layer]
            if not timing.kept.any():  # only the row of zeros
                self._all[layer] = builder.add("Pad", self.new_rows(layer), [0, 1, 0, 0, 0, 0])
                return self._all[layer]
            if not layer.is_float:
                raise NotLocal("values that are not float32 would have to be remembered")
            state = self.remember((timing.remembered, layer.width))
            self._all[layer] = builder.add("Concat", state.input, self.new_rows(layer), axis=1)
            builder.take(self._all[layer], timing.carried(), 1, timing.remembered + len(timing.live))
            builder.nodes[-1].output[0] = state.output
        return self._all[layer]

    def _blocks(self, layer: Layer) -> tuple[int, ...]:
        """The leading feature axes in which a layer's first reader wants its product, which spares a reshape."""
        assert isinstance(layer.compute, Linear)
        shapes = (view.columns.shape for other in self.schedule.timings for view in other.inputs if view.layer is layer)
        shape = next(shapes, ())
        return shape[:-1] if shape[-1:] == layer.compute.bias.shape and np.prod(shape) == layer.width else ()

    def _compute(self, layer: Layer, inputs: list[str]) -> str:
        builder, linear = self.builder, layer.compute
        if not isinstance(linear, Linear):
            assert linear is not None
            return linear(builder, inputs)
        self.weighted = True
        weight = builder.constant(np.ascontiguousarray(linear.weight), "weight") if linear.weight.ndim == 2 else ""
        if weight:
            name, size = f"{LOCAL}{len(builder.nodes)}:{linear.name}", len(linear.weight)
            if linear.bias.any():
                return builder.add("Gemm", builder.reshape(inputs[0], size), weight, linear.bias, name=name)
            return builder.add("MatMul", builder.reshape(inputs[0], *self._blocks(layer), size), weight, name=name)
        groups, size, _ = linear.weight.shape
        rows = len(self.schedule.timings[layer].live) * layer.width // len(linear.bias)
        columns = builder.add("Transpose", builder.reshape(inputs[0], rows, groups * size), perm=[0, 2, 1])
        filters = np.ascontiguousarray(linear.weight.transpose(0, 2, 1)).reshape(-1, size, 1)
        return builder.add(
            "Transpose", builder.add("Conv", columns, filters, linear.bias, group=groups), perm=[0, 2, 1]
        )
