"""One node as a rule sees it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import Layer, NotLocal, Value, View
from tsedge_exporters.compiler.probe import Facts, Shape
from tsedge_exporters.graph import attributes


@dataclass
class Context:
    node: onnx.NodeProto
    facts: Facts
    values: dict[str, Value]
    uses: Counter[str]

    @cached_property
    def fields(self) -> dict[str, Any]:
        return attributes(self.node)

    @property
    def shape(self) -> Shape:
        """Of the result."""
        return self.facts.shapes[self.node.output[0]]

    def name(self, position: int) -> str:
        return self.node.input[position] if position < len(self.node.input) else ""

    def value(self, position: int) -> Value | None:
        return self.values.get(self.name(position))

    def view(self, position: int = 0) -> View:
        value = self.value(position)
        if not isinstance(value, View):
            raise NotLocal("has an input that depends on the whole window")
        return value

    def constant(self, position: int, default: Any = None) -> Array:
        if not self.name(position) and default is not None:
            return np.asarray(default)
        if self.name(position) not in self.facts.constants:
            raise NotLocal("has an input that depends on the whole window")
        return self.facts.constants[self.name(position)]

    def axes(self, rank: int) -> list[int]:
        """Of a reduction."""
        axes = self.constant(1, range(rank)).tolist() or range(rank)
        return sorted(axis % rank for axis in axes)

    def layer(self, inputs: list[View], width: int, compute: Any) -> Layer:
        return Layer(inputs, len(inputs[0].rows), int(width), compute, self.node.output[0] in self.facts.floats)


def without_time(constant: Array, view: View) -> Array:
    """A constant that broadcasts against a view, as one that broadcasts against its features."""
    constant = constant.reshape((1,) * (len(view.shape) - constant.ndim) + constant.shape)
    first = constant.take([0], view.axis)
    if constant.ndim > len(view.shape) or constant.shape[0] > 1 or not np.all(constant == first):
        raise NotLocal("depends on the position in the window")
    return first.squeeze((0, view.axis))
