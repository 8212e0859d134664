"""Collects the calls that compute a graph. Constants are folded on the way, and data is moved only where it must be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper

from tsedge.arrays import Array
from tsedge_exporters.targets.c.graph_code.flatten import library_call
from tsedge_exporters.targets.c.graph_code.kernel import Call, copy
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.tensors import Tensor

# Each element of their results is an element of their first input.
_RESHAPES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}
_MOVES = _RESHAPES | {"Transpose", "Slice", "Split", "Gather", "Expand", "Tile"}

# Each element of their results depends on the inputs' elements at the same index alone.
_ELEMENT_WISE = {
    *("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Abs", "Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Sin", "Cos"),
    *("Floor", "Ceil", "Round", "Sign", "Clip", "Where", "Not", "And", "Or", "BatchNormalization"),
    *("Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"),
    *("Softplus", "Softsign", "Mish"),
}

_RANDOM = ("Random", "Bernoulli", "Multinomial")  # how their names start
_SMALL_CONSTANT = 1024  # elements; a constant up to this size is folded even if it is made from fewer


class Program:
    def __init__(self) -> None:
        self.calls: list[Call] = []

    def add(self, operator: str, *inputs: Tensor | Array | None, **attributes: Any) -> Tensor:
        """The result of an operator that has one."""
        tensors = tuple(Tensor.constant(one) if isinstance(one, np.ndarray) else one for one in inputs)
        return self.compute(Node(operator, tensors, attributes))[0]

    def compute(self, node: Node) -> list[Tensor]:
        """The outputs that the node asks for."""
        if node.operator.startswith(_RANDOM):
            raise NoCode(node.operator, "it draws random numbers")
        if node.operator in _MOVES and (views := self._views(node)):
            return views
        if folded := _folded(node):
            return folded
        if node.operator == "Cast" and (view := _widened(node)):
            return [view]

        outputs = node.empty_outputs()
        if not any(tensor.size for tensor in outputs):
            return [Tensor.constant(np.empty(tensor.shape, tensor.dtype)) for tensor in outputs]
        call = library_call(node, outputs, self._arranged)
        self.calls.append(replace(call, in_place=node.operator in _ELEMENT_WISE))
        return outputs

    def dense(self, tensor: Tensor) -> Tensor:
        return tensor if tensor.is_dense else self.copy(tensor)

    def copy(self, tensor: Tensor) -> Tensor:
        if tensor.is_constant:
            return Tensor.constant(tensor.values())
        target = Tensor.empty(tensor.dtype, tensor.shape)
        self.calls.append(copy(tensor, target))
        return target

    def reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return tensor.at(tensor.places().reshape(shape)) or self.reshape(self.copy(tensor), shape)

    def _arranged(self, tensor: Tensor, shape: tuple[int, ...], dense: bool) -> Tensor:
        return self.reshape(self.dense(tensor) if dense else tensor, shape)

    def _views(self, node: Node) -> list[Tensor]:
        """The results of a move without a copy, if there is a way. Running it on the elements' places tells."""
        source = node.input(0)
        settings = node.inputs[1:]
        if not all(tensor is None or tensor.is_constant for tensor in settings):
            return []
        views = []
        for places in replace(node, inputs=(Tensor.constant(source.places()), *settings)).evaluate():
            view = source.at(places) if places.size else Tensor.constant(places.astype(source.dtype))
            if view is None:
                return [self.reshape(source, places.shape)] if node.operator in _RESHAPES else []
            views.append(view)
        return views


def _folded(node: Node) -> list[Tensor]:
    """The results of a node on constants, unless they would fill far more flash than its inputs."""
    inputs = node.named_inputs().values()
    if not all(tensor.is_constant for tensor in inputs):
        return []
    results = node.evaluate()
    if not all(isinstance(result, np.ndarray) for result in results):
        raise NoCode(node.operator, "its result is not a tensor")
    if sum(result.size for result in results) > _SMALL_CONSTANT + 2 * sum(tensor.size for tensor in inputs):
        return []
    return [Tensor.constant(result) for result in results]


def _widened(cast: Node) -> Tensor | None:
    """The result of a Cast that loses nothing, which C can do as it reads each element."""
    source = cast.input(0)
    dtype = helper.tensor_dtype_to_np_dtype(cast.attributes["to"])
    return replace(source, dtype=dtype) if np.can_cast(source.dtype, dtype) else None
