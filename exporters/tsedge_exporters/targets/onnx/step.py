"""Writes the local part of a step graph: each layer's new rows, and the state that feeds them."""

import numpy as np

from tsedge.arrays import Array
from tsedge.storage.card import State
from tsedge_exporters.compiler.plan import Layer, Linear, NotLocal, View
from tsedge_exporters.compiler.schedule import Schedule
from tsedge_exporters.graph import Builder
from tsedge_exporters.targets.onnx import strips

LOCAL = "local:"  # starts the node name of a layer's matrix product, which is the same in every graph of a plan
_RUN = 8  # neighbouring features that are worth copying as one


def _run_length(view: View) -> int:
    """The largest size of which the view reads whole, aligned runs of features."""
    flat = view.columns.ravel()
    breaks = np.flatnonzero(np.diff(flat) != 1) + 1
    return int(np.gcd.reduce(np.r_[view.layer.width, len(flat), flat[0], breaks, flat[breaks]]))


class Step:
    """Rows are held as (batch, rows, features), and computed on as (batch × rows, features)."""

    def __init__(self, builder: Builder, schedule: Schedule, samples: str, products_only: bool) -> None:
        self.builder, self.schedule = builder, schedule
        self.state: list[State] = []
        self.weighted = False  # whether any layer has weights
        self._new: dict[Layer, str] = {}
        self._all: dict[Layer, str] = {}
        for layer, timing in schedule.timings.items():
            if not layer.inputs:
                self._new[layer] = samples
            elif len(timing.live):
                self.weighted |= isinstance(layer.compute, Linear)
                self._new[layer] = (not products_only and self._in_strips(layer)) or self._compute(layer)

    def remember(self, shape: tuple[int, ...]) -> State:
        self.state.append(State(f"state_{len(self.state)}", f"next_state_{len(self.state)}", tuple(map(int, shape))))
        return self.state[-1]

    def new_rows(self, layer: Layer) -> str:
        return self.builder.reshape(self._new[layer], len(self.schedule.timings[layer].live), layer.width)

    def read(self, view: View, times: Array, ages: Array | int) -> str:
        """These rows of a view, as they were `ages` steps ago: (batch × rows, *features)."""
        layer, run = view.layer, _run_length(view)
        rows, count, places = self._find(view, times, ages)
        if run < _RUN or run == layer.width:
            rows = self.builder.take(rows, places, 1, count)
            return self.arrange(rows, view.rows.shape[1] * layer.width, view.columns)
        # Only parts of rows are read, so those are gathered as rows of their own.
        parts = layer.width // run
        taps, part = np.divmod(view.columns.ravel()[::run] // run, parts)
        rows = self.builder.reshape(rows, count * parts, run)
        rows = self.builder.take(rows, places[:, taps] * parts + part, 1, count * parts)
        return self.builder.reshape(rows, *view.columns.shape)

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

    def _find(self, view: View, times: Array, ages: Array | int) -> tuple[str, int, Array]:
        """The value that holds what these rows of a view read, its number of rows, and their places in it."""
        timing = self.schedule.timings[view.layer]
        places, past = timing.locate(view.rows[times], ages), timing.remembered
        if places.min() < past:
            return self._all_rows(view.layer), past + len(timing.live), places
        return self.new_rows(view.layer), len(timing.live), places - past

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

    def _in_strips(self, layer: Layer) -> str | None:
        timing, view, linear = self.schedule.timings[layer], layer.inputs[0], layer.compute
        if not strips.suits(layer, timing):
            return None
        assert isinstance(linear, Linear)
        rows, _, places = self._find(view, timing.sample, timing.age[timing.sample, None])
        found = strips.find(places)
        return strips.convolve(self.builder, rows, found, linear, view.layer.width) if found else None

    def _compute(self, layer: Layer) -> str:
        builder, linear, timing = self.builder, layer.compute, self.schedule.timings[layer]
        inputs = [self.read(view, timing.sample, timing.age[timing.sample, None]) for view in layer.inputs]
        if not isinstance(linear, Linear):
            assert linear is not None
            return linear(builder, inputs)
        weight = builder.constant(np.ascontiguousarray(linear.weight), "weight") if linear.weight.ndim == 2 else ""
        if weight:
            name, size = f"{LOCAL}{len(builder.nodes)}:{linear.name}", len(linear.weight)
            if linear.bias.any():
                return builder.add("Gemm", builder.reshape(inputs[0], size), weight, linear.bias, name=name)
            return builder.add("MatMul", builder.reshape(inputs[0], *self._blocks(layer), size), weight, name=name)
        groups, size, _ = linear.weight.shape
        rows = len(timing.live) * layer.width // len(linear.bias)
        columns = builder.add("Transpose", builder.reshape(inputs[0], rows, groups * size), perm=[0, 2, 1])
        filters = np.ascontiguousarray(linear.weight.transpose(0, 2, 1)).reshape(-1, size, 1)
        return builder.add(
            "Transpose", builder.add("Conv", columns, filters, linear.bias, group=groups), perm=[0, 2, 1]
        )
