"""What a layer computes.

An operation gets each of its layer's inputs as an array (rows, *features), and treats each row alone. Its result,
flattened to (rows, width), is the layer's rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tsedge.arrays import Array


@dataclass(frozen=True)
class Samples:
    """No computation: the rows are the samples, and the features their channels."""


@dataclass(frozen=True)
class Copy:
    """The one input, as it is."""


@dataclass(frozen=True)
class Concat:
    """The inputs' features, flattened and side by side."""


@dataclass(frozen=True, eq=False)
class Linear:
    """A matrix product and a bias, on features (blocks, inputs) or (blocks, groups, inputs).

    All blocks share the weights. A convolution is this operation on a view that puts its taps side by side.
    """

    weight: Array  # (inputs, outputs), or (groups, inputs, outputs)
    bias: Array  # for the outputs of all groups
    tensor: str  # the input's name in the windowed graph, where its range can be measured

    @property
    def grouped(self) -> bool:
        return self.weight.ndim == 3


@dataclass(frozen=True, eq=False)
class Affine:
    """features × gain + shift. Both broadcast against the features."""

    gain: Array
    shift: Array


@dataclass(frozen=True)
class Pool:
    """The largest or the mean of the taps, on features (taps, width)."""

    kind: Literal["max", "mean"]


@dataclass(frozen=True)
class FromInput:
    """Stands for one of a layer's inputs among the operands of an `Operator`."""

    index: int


Operand = FromInput | Array | None  # None is an optional operand that is left out


@dataclass(frozen=True, eq=False)
class Operator:
    """A standard ONNX operator. Its axis 0 counts the rows, so its axis 1 is the first axis of the features."""

    name: str
    operands: tuple[Operand, ...] = (FromInput(0),)
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Elementwise(Operator):
    """An operator that treats every element alike. Its constants broadcast against the features."""


Operation = Samples | Copy | Concat | Linear | Affine | Pool | Operator
