"""Collects the calls that compute a graph. Constants are folded on the way, and data is moved only where it must be."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper

from tsedge.arrays import Array
from tsedge_exporters.targets.c.graph_code.flatten import library_call
from tsedge_exporters.targets.c.graph_code.kernel import Call, copy
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.tensors import Loop, Storage, Tensor

# Each element of their results is an element of their first input.
_RESHAPES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}
_MOVES = _RESHAPES | {"Transpose", "Slice", "Split", "Gather", "Expand", "Tile"}

# They write an element of their result only after they are done with the inputs' elements at that index.
_IN_PLACE = {
    *("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Abs", "Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Sin", "Cos"),
    *("Floor", "Ceil", "Round", "Sign", "Clip", "Where", "Not", "And", "Or"),
    *("Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"),
    *("Softplus", "Softsign", "Mish", "Softmax", "LayerNormalization"),
}

_RANDOM = ("Random", "Bernoulli", "Multinomial")  # how their names start
_C_TYPES = {"float32", "float64", "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
_SMALL_CONSTANT = 1024  # elements; a constant up to this size is folded even if it is made from fewer
_NOWHERE = -1

# From a loop and its states to the next states, and to what the pass adds to each of the loop's sequences.
Pass = Callable[[Loop, list[Tensor]], tuple[Sequence[Tensor], Sequence[Tensor]]]


class Program:
    """A call whose result nothing reads costs nothing, since `memory.needed_calls` drops it."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes  # the floats in one of the processor's vectors
        self.calls: list[Call] = []
        self._loops: tuple[Loop, ...] = ()
        # For an array that repeats elements of another tensor: that tensor, and the place there of each element.
        self._originals: dict[Storage, tuple[Tensor, Array]] = {}

    def add(self, operator: str, *inputs: Tensor | Array | None, **attributes: Any) -> Tensor:
        """The result of an operator that has one."""
        tensors = tuple(Tensor.constant(one) if isinstance(one, np.ndarray) else one for one in inputs)
        return self.compute(Node(operator, tensors, attributes))[0]

    def compute(self, node: Node) -> list[Tensor]:
        """The outputs that the node asks for."""
        if node.operator.startswith(_RANDOM):
            raise NoCode("it draws random numbers")
        if node.operator in _MOVES and all(tensor is None or tensor.is_constant for tensor in node.inputs[1:]):
            return self._move(node)
        return _folded(node) or _widened(node) or self._from_library(node)

    def emit(self, call: Call) -> None:
        for tensor in call.arguments:
            _require_c_type(tensor)
        self.calls.append(replace(call, loops=self._loops))

    def assign(self, target: Tensor, source: Tensor) -> None:
        if target.size:
            self.emit(copy(source.broadcast(target.shape), target))

    def copy(self, tensor: Tensor) -> Tensor:
        target = Tensor.empty(tensor.dtype, tensor.shape)
        self.assign(target, tensor)
        return target

    def dense(self, tensor: Tensor) -> Tensor:
        if tensor.is_dense:
            return tensor
        if tensor.is_constant and _is_worth_folding(tensor.size, [tensor]):
            return Tensor.constant(tensor.values())
        return self.copy(tensor)

    def reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return tensor.at(tensor.places().reshape(shape)) or self.reshape(self.dense(tensor), shape)

    def repeat(self, passes: int, initial: Sequence[Tensor], one_pass: Pass) -> tuple[list[Tensor], list[Tensor]]:
        """A loop's last states, and its sequences, which have a row for each pass."""
        states = [self.copy(tensor) for tensor in initial]
        loop = Loop(passes)
        self._loops += (loop,)
        try:
            next_states, rows = one_pass(loop, states)
            sequences = [self._sequence(loop, row) for row in rows]
            self._advance(states, next_states)
        finally:
            self._loops = self._loops[:-1]
        return states, sequences

    def _sequence(self, loop: Loop, row: Tensor) -> Tensor:
        """Most models read only the last row. They get it from an array of its own, and the sequence is dropped."""
        sequence = Tensor.empty(row.dtype, (loop.passes, *row.shape))
        self.assign(sequence.row_of_pass(loop), row)
        last_row = self.copy(row)
        places = np.full(sequence.shape, _NOWHERE)
        places[-1] = last_row.places()
        self._originals[sequence.storage] = (last_row, places.ravel())
        return sequence

    def _advance(self, states: Sequence[Tensor], next_states: Sequence[Tensor]) -> None:
        if [state.shape for state in states] != [state.shape for state in next_states]:
            raise NoCode("its state changes its size from one pass to the next")
        overwritten = {state.storage for state in states}
        sources = [self.copy(state) if state.storage in overwritten else state for state in next_states]
        for state, source in zip(states, sources, strict=True):
            self.assign(state, source)

    def _from_library(self, node: Node) -> list[Tensor]:
        outputs = node.empty_outputs()
        if not any(tensor.size for tensor in outputs):
            return [Tensor.constant(np.empty(tensor.shape, tensor.dtype)) for tensor in outputs]
        for tensor in (*node.named_inputs().values(), *outputs):
            _require_c_type(tensor)
        self.emit(replace(library_call(node, outputs, self._arranged), in_place=node.operator in _IN_PLACE))
        return outputs

    def _arranged(self, tensor: Tensor, shape: tuple[int, ...], dense: bool) -> Tensor:
        if not tensor.size:
            raise NoCode("one of its inputs is empty")
        return self.reshape(self.dense(tensor) if dense else tensor.narrowed(), shape)

    def _move(self, node: Node) -> list[Tensor]:
        """Running a move on the places of its input's elements tells whether its results can be views."""
        source = node.input(0)
        results = []
        for places in replace(node, inputs=(Tensor.constant(source.places()), *node.inputs[1:])).evaluate():
            result = self._view(source, places)
            if result is None:  # Of the moves, only Split has several results, and they are always views.
                if node.operator in _RESHAPES:
                    result = self.reshape(source, places.shape)
                else:
                    [result] = _folded(node) or self._from_library(node)
                self._originals[result.storage] = (source, places.ravel())
            results.append(result)
        return results

    def _view(self, source: Tensor, places: Array) -> Tensor | None:
        """A view of the source's original is preferred, since the source may then not be needed at all."""
        if not places.size:
            return Tensor.constant(places.astype(source.dtype))
        if source.storage in self._originals and not source.loop_strides:
            original, original_places = self._originals[source.storage]
            wanted = np.asarray(original_places[places])
            if np.all(wanted != _NOWHERE) and (view := original.at(wanted)):
                return replace(view, dtype=source.dtype)
        return source.at(places)


def _require_c_type(tensor: Tensor) -> None:
    if tensor.dtype.name not in _C_TYPES:
        raise NoCode(f"it computes with the type {tensor.dtype.name}")


def _folded(node: Node) -> list[Tensor]:
    """The results of a node on constants, if they are worth storing."""
    inputs = list(node.named_inputs().values())
    if not all(tensor.is_constant for tensor in inputs):
        return []
    results = [Tensor.constant(values) for values in node.evaluate()]
    return results if _is_worth_folding(sum(result.size for result in results), inputs) else []


def _is_worth_folding(size: int, inputs: Sequence[Tensor]) -> bool:
    """Whether a constant of this size fills not much more flash than those from which it is computed."""
    return size <= _SMALL_CONSTANT + 2 * sum(min(tensor.size, tensor.storage.count) for tensor in inputs)


def _widened(node: Node) -> list[Tensor]:
    """The result of a Cast that loses nothing, which C can do as it reads each element."""
    if node.operator != "Cast":
        return []
    source = node.input(0)
    dtype = helper.tensor_dtype_to_np_dtype(node.attributes["to"])
    is_exact = {source.dtype.name, dtype.name} <= _C_TYPES and np.can_cast(source.dtype, dtype)
    return [replace(source, dtype=dtype)] if is_exact else []
