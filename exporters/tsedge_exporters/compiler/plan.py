"""What the compiler knows about a tensor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.graph import Builder

PAD = -1  # a row of zeros


class NotLocal(Exception):
    """An operator cannot be streamed. The message says why."""


@dataclass(frozen=True)
class Linear:
    """Applied to each block of `len(weight)` features of a row. With groups, to each one's share of them."""

    name: str
    weight: Array  # (inputs, outputs), or (groups, inputs, outputs)
    bias: Array  # (outputs,) over all groups


@dataclass(eq=False)
class Layer:
    """Computes `length` rows of `width` features, each from the same row of its inputs alone."""

    inputs: Sequence["View"]
    length: int
    width: int
    # A Linear, or a function from the inputs' values, each (rows, ...) in its view's order, to the result's.
    compute: Linear | Callable[[Builder, list[str]], str] | None = None
    is_float: bool = True


@dataclass(frozen=True, eq=False)
class View:
    """A tensor with a time axis, as a selection from a layer's rows and features. Moving data is free in a view.

    At time t, the features are `concatenate(layer[rows[t]])[columns]`.
    """

    layer: Layer
    rows: Array  # (time, taps)
    columns: Array  # in the shape of the tensor without its batch and time axes
    axis: int  # of time, in the tensor

    @staticmethod
    def of(layer: Layer, columns: Array | Sequence[int], axis: int) -> "View":
        """All of a layer. `columns` may be just a shape."""
        order = columns if isinstance(columns, np.ndarray) else np.arange(layer.width).reshape(columns)
        return View(layer, np.arange(layer.length)[:, None], order, axis)

    @property
    def shape(self) -> tuple[int, ...]:
        return (-1, *self.columns.shape[: self.axis - 1], len(self.rows), *self.columns.shape[self.axis - 1 :])

    @property
    def permutes(self) -> bool:
        """Whether each row is one row of the layer, at most in another order."""
        whole = self.rows.shape[1] == 1 and self.columns.size == self.layer.width
        return whole and bool((self.rows != PAD).all() and np.bincount(self.columns.ravel()).max() == 1)

    def feature_axis(self, axis: int) -> int:
        """The axis of `columns` that an axis of the tensor is."""
        axis %= len(self.shape)
        if axis in (0, self.axis):
            raise NotLocal("works across time" if axis else "works across the batch")
        return axis - 1 - (axis > self.axis)

    def at(self, times: Array) -> "View":
        """Row t of the result holds the rows `times[t]` side by side, along a new first feature axis."""
        rows = np.where((times == PAD)[:, :, None], PAD, self.rows[times]).reshape(len(times), -1)
        offsets = np.arange(times.shape[1]) * self.rows.shape[1] * self.layer.width
        return replace(self, rows=rows, columns=np.add.outer(offsets, self.columns))


@dataclass(frozen=True, eq=False)
class Term:
    """The sum over time of a layer's rows, each with its weight, times `head`."""

    layer: Layer
    weights: Array  # (layer.length,)
    head: Array | None  # (layer.width, size); None is the identity


@dataclass(frozen=True, eq=False)
class Pooled:
    """A linear function of sums over time. It stays symbolic, so that a linear head is applied before the ring."""

    terms: tuple[Term, ...]
    bias: Array  # (size,)
    columns: Array  # in the shape of the tensor without its batch axis


@dataclass(frozen=True, eq=False)
class Extreme:
    """The largest value of each feature over time, or with a negative `sign` the smallest."""

    view: View
    sign: float


Value = View | Pooled | Extreme


@dataclass
class Plan:
    source: Layer  # the samples
    values: dict[str, Value] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)  # where and why the local part ends
