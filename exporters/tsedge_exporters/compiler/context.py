"""One node of the windowed graph, as a streaming rule sees it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import Layer, NotLocal, Value, View
from tsedge_exporters.compiler.operations import Operation
from tsedge_exporters.compiler.probe import Probed, Shape
from tsedge_exporters.graph import attributes


class Context:
    """The node's inputs are asked for by position. Asking for one that is not what the rule needs raises `NotLocal`."""

    def __init__(self, node: onnx.NodeProto, facts: Probed, values: Mapping[str, Value], readers: Counter[str]) -> None:
        self.operator: str = node.op_type
        self.input_count = len(node.input)
        self._node = node
        self._facts = facts
        self._values = values
        self._readers = readers

    @cached_property
    def attributes(self) -> dict[str, Any]:
        return attributes(self._node)

    @property
    def shape(self) -> Shape:
        """Of the result, with -1 for the batch."""
        return self._facts.shapes[self._node.output[0]]

    def feature_shape(self, time_axis: int) -> Shape:
        """Of the result without its batch and time axes."""
        return self.shape[1:time_axis] + self.shape[time_axis + 1 :]

    def name(self, position: int) -> str:
        """Of an input; empty where an optional one is left out."""
        return self._node.input[position] if position < self.input_count else ""

    def value(self, position: int) -> Value | None:
        """What the compiler knows about an input that is streamed."""
        return self._values.get(self.name(position))

    def view(self, position: int = 0) -> View:
        """An input that has a time axis."""
        value = self.value(position)
        if not isinstance(value, View):
            raise NotLocal("has an input that depends on the whole window")
        return value

    def constant(self, position: int, default: Any = None) -> Array:
        """An input that is the same for every window, or `default` where it is left out."""
        name = self.name(position)
        if not name and default is not None:
            return np.asarray(default)
        if name not in self._facts.constants:
            raise NotLocal("has an input that depends on the whole window")
        return self._facts.constants[name]

    def is_only_reader(self, position: int) -> bool:
        return self._readers[self.name(position)] == 1

    def require_one_output(self) -> None:
        if any(self._readers[name] for name in self._node.output[1:]):
            raise NotLocal("has several outputs")

    def compute(self, operation: Operation, views: Sequence[View], time_axis: int | None = None) -> View:
        """The node's result, as a new layer. Give its `time_axis` if that is not the first view's."""
        if time_axis is None:
            time_axis = views[0].time_axis
        features = self.feature_shape(time_axis)
        return View.shaped(self.layer(operation, views, math.prod(features)), features, time_axis)

    def layer(self, operation: Operation, views: Sequence[View], width: int) -> Layer:
        """A new layer, for a rule that orders the result's features itself."""
        is_float = self._node.output[0] in self._facts.floats
        return Layer(operation, tuple(views), views[0].length, int(width), is_float)
