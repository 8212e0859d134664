"""What the compiler knows about a tensor of the windowed graph: a view of a layer, or a reduction over time.

A *row* is one time step of a layer, and holds its features. Nothing here depends on the hop.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.operations import Operation

PAD = -1  # in place of a row's number: a row of zeros


class NotLocal(Exception):
    """An operator cannot be streamed. The message says why, as the rest of a sentence that starts with its name."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Computes `length` rows of `width` features, each from the same row of its inputs alone."""

    operation: Operation
    inputs: tuple["View", ...]
    length: int
    width: int
    is_float: bool = True  # float32; a comparison or a cast gives other types


@dataclass(frozen=True, eq=False)
class View:
    """A tensor with a time axis, as a selection from a layer's rows and features. Moving data is free in a view.

    At time t, the features are `concatenate(layer[rows[t]])[columns]`.
    """

    layer: Layer
    rows: Array  # (time, taps)
    columns: Array  # in the shape of the tensor without its batch and time axes
    time_axis: int  # in the tensor

    @staticmethod
    def of(layer: Layer, columns: Array, time_axis: int) -> "View":
        """All rows of a layer."""
        return View(layer, np.arange(layer.length)[:, None], columns, time_axis)

    @staticmethod
    def shaped(layer: Layer, features: Sequence[int], time_axis: int) -> "View":
        """All rows of a layer, with the features in their own order and in this shape."""
        return View.of(layer, np.arange(layer.width).reshape(features), time_axis)

    @property
    def length(self) -> int:
        """Of the time axis."""
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the tensor, with -1 for the batch."""
        sizes = [-1, *self.columns.shape]
        sizes.insert(self.time_axis, self.length)
        return tuple(sizes)

    @property
    def is_permutation(self) -> bool:
        """Whether each time step is one whole row of the layer, with its features in any order."""
        if self.rows.shape[1] != 1 or self.columns.size != self.layer.width:
            return False
        has_padding = (self.rows == PAD).any()
        repeats_a_feature = np.bincount(self.columns.ravel()).max() > 1
        return not has_padding and not repeats_a_feature

    def feature_axis(self, axis: int) -> int:
        """Which axis of the features an axis of the tensor is. Raises `NotLocal` for the batch and for time."""
        axis %= len(self.shape)
        if axis == 0:
            raise NotLocal("works across the batch")
        if axis == self.time_axis:
            raise NotLocal("works across time")
        return axis - 1 if axis < self.time_axis else axis - 2

    def patches(self, times: Array) -> "View":
        """Step t of the result holds the steps `times[t]` along a new first feature axis. `PAD` gives zeros."""
        is_padding = (times == PAD)[:, :, None]
        rows = np.where(is_padding, PAD, self.rows[times]).reshape(len(times), -1)
        features_per_step = self.rows.shape[1] * self.layer.width
        offsets = np.arange(times.shape[1]) * features_per_step
        return replace(self, rows=rows, columns=np.add.outer(offsets, self.columns))

    def in_layer_order(self) -> "View":
        """Of a permutation: the same rows, with the features flat and in the layer's own order."""
        return replace(self, columns=np.arange(self.layer.width))

    def to_layer_order(self, values: Array) -> Array:
        """Of a permutation: values that broadcast against the features, flat and in the layer's own order."""
        result = np.empty(self.layer.width, values.dtype)
        result[self.columns] = np.broadcast_to(values, self.columns.shape)
        return result


@dataclass(frozen=True, eq=False)
class Term:
    """The sum of a layer's rows, each times its weight, times `head`."""

    layer: Layer
    weights: Array  # (layer.length,)
    head: Array | None  # (layer.width, size); None is the identity


@dataclass(frozen=True, eq=False)
class TimeSum:
    """A linear function of sums over time: `(sum(terms) + bias)[columns]`.

    Linear operators that follow a sum are folded into it, so that a stream keeps only their few results.
    """

    terms: tuple[Term, ...]
    bias: Array  # (size,)
    columns: Array  # in the shape of the tensor without its batch axis


@dataclass(frozen=True, eq=False)
class TimeExtreme:
    """The largest or the smallest value of each feature over time."""

    view: View  # a permutation
    kind: Literal["max", "min"]


Value = View | TimeSum | TimeExtreme


def layers_behind(values: Iterable[Value]) -> list[Layer]:
    """Every layer that the values depend on, each after its inputs."""
    ordered: dict[Layer, None] = {}
    for value in values:
        for layer in _last_layers(value):
            pending = [layer]  # a stack, since a network can be deeper than Python's recursion
            while pending:
                missing = [view.layer for view in pending[-1].inputs if view.layer not in ordered]
                if missing:
                    pending += missing
                else:
                    ordered[pending.pop()] = None
    return list(ordered)


def _last_layers(value: Value) -> list[Layer]:
    if isinstance(value, TimeSum):
        return [term.layer for term in value.terms]
    if isinstance(value, TimeExtreme):
        return [value.view.layer]
    return [value.layer]
