"""LSTM, GRU and RNN as a loop around their cells.

emx-onnx-cgen 1.4 refuses GRUs and RNNs that run backwards, gives the steps of such an LSTM in the wrong order, and
stores every step's output where only the last is read.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.products import multiply
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.rewrites import joined
from tsedge_exporters.targets.c.graph_code.tensors import Loop, Tensor

# The positions of the inputs.
_STEPS, _INPUT_WEIGHTS, _HIDDEN_WEIGHTS, _BIASES, _LENGTHS, _FIRST_STATE = range(6)
_PEEPHOLES = 7

_WITH_ALPHA = ("LeakyRelu", "ThresholdedRelu", "Elu", "HardSigmoid")
_WITH_BETA = ("HardSigmoid",)
_ACTIVATIONS = {name.lower(): name for name in ("Sigmoid", "Tanh", "Relu", "Softsign", "Softplus", *_WITH_ALPHA)}

Activation = tuple[str, dict[str, float]]  # an operator and its attributes


class _Cell:
    """One direction of a layer. Each method for a kind of layer takes a step and the states to the next states."""

    def __init__(self, program: Program, node: Node, direction: int, activations: list[Activation]) -> None:
        self._program = program
        self._node = node
        self._direction = direction
        self._activations = activations
        self._add = program.add

        self._input_weights = node.input(_INPUT_WEIGHTS).row(direction).moved(0, 1)
        self._hidden_weights = node.input(_HIDDEN_WEIGHTS).row(direction).moved(0, 1)
        self._width, all_gates = self._hidden_weights.shape
        biases = node.optional(_BIASES)
        biases = biases.row(direction) if biases else Tensor.constant(np.zeros(2 * all_gates, node.input(0).dtype))
        self._input_bias = biases.sliced(0, slice(all_gates))
        self._hidden_bias = biases.sliced(0, slice(all_gates, None))

    def rnn(self, step: Tensor, states: list[Tensor]) -> list[Tensor]:
        return [self._activate(0, self._all_gates(step, states[0]))]

    def lstm(self, step: Tensor, states: list[Tensor]) -> list[Tensor]:
        hidden, memory = states
        gates = self._all_gates(step, hidden)
        peepholes = self._node.optional(_PEEPHOLES)

        def gate(index: int, seen: Tensor) -> Tensor:
            total = self._gates(gates, index)
            if peepholes:
                weights = self._gates(peepholes.row(self._direction), index)
                total = self._add("Add", total, self._add("Mul", seen, weights))
            return self._activate(0, total)

        # ONNX orders the gates: input, output, forget, candidate.
        taken = gate(0, memory)
        is_coupled = self._node.attributes.get("input_forget")
        kept = self._add("Sub", np.ones((), taken.dtype), taken) if is_coupled else gate(2, memory)
        candidate = self._activate(1, self._gates(gates, 3))
        memory = self._add("Add", self._add("Mul", kept, memory), self._add("Mul", taken, candidate))
        operator, attributes = self._activations[2]
        return [self._add("Mul", gate(1, memory), self._add(operator, memory, **attributes)), memory]

    def gru(self, step: Tensor, states: list[Tensor]) -> list[Tensor]:
        [hidden] = states
        from_step = self._add("Add", multiply(self._program, step, self._input_weights), self._input_bias)

        def from_state(state: Tensor, first_gate: int, count: int = 1) -> Tensor:
            product = multiply(self._program, state, self._gates(self._hidden_weights, first_gate, count))
            return self._add("Add", product, self._gates(self._hidden_bias, first_gate, count))

        # ONNX orders the gates: update, reset, candidate.
        both = self._activate(0, self._add("Add", self._gates(from_step, 0, 2), from_state(hidden, 0, 2)))
        kept, reset = self._gates(both, 0), self._gates(both, 1)
        if self._node.attributes.get("linear_before_reset"):
            remembered = self._add("Mul", reset, from_state(hidden, 2))
        else:
            remembered = from_state(self._add("Mul", reset, hidden), 2)
        candidate = self._activate(1, self._add("Add", self._gates(from_step, 2), remembered))
        return [self._add("Add", candidate, self._add("Mul", kept, self._add("Sub", hidden, candidate)))]

    def _all_gates(self, step: Tensor, hidden: Tensor) -> Tensor:
        from_step = multiply(self._program, step, self._input_weights)
        from_state = multiply(self._program, hidden, self._hidden_weights)
        bias = self._add("Add", self._input_bias, self._hidden_bias)
        return self._add("Add", self._add("Add", from_step, from_state), bias)

    def _gates(self, tensor: Tensor, first: int, count: int = 1) -> Tensor:
        return tensor.sliced(-1, slice(first * self._width, (first + count) * self._width))

    def _activate(self, which: int, total: Tensor) -> Tensor:
        if limit := self._node.attributes.get("clip"):
            total = self._add("Clip", total, np.array(-limit, total.dtype), np.array(limit, total.dtype))
        operator, attributes = self._activations[which]
        return self._add(operator, total, **attributes)


@dataclass(frozen=True)
class _Kind:
    advance: Callable[[_Cell, Tensor, list[Tensor]], list[Tensor]]
    states: int  # the first is also the layer's output
    default_activations: tuple[str, ...]


_KINDS = {
    "RNN": _Kind(_Cell.rnn, 1, ("Tanh",)),
    "GRU": _Kind(_Cell.gru, 1, ("Sigmoid", "Tanh")),
    "LSTM": _Kind(_Cell.lstm, 2, ("Sigmoid", "Tanh", "Tanh")),
}


def recurrent(program: Program, node: Node) -> list[Tensor]:
    """The outputs (steps, directions, batch, width), and then each last state (directions, batch, width)."""
    steps = node.input(_STEPS).shape[0]
    if node.attributes.get("layout"):
        raise NoCode("its batch axis comes first")
    if np.any(node.constant(_LENGTHS, default=np.array(steps)) != steps):
        raise NoCode("it stops before the end of the window")
    directions = [_run(program, node, direction) for direction in range(node.input(_INPUT_WEIGHTS).shape[0])]
    outputs = [[tensor.unsqueezed(-3) for tensor in tensors] for tensors in zip(*directions, strict=True)]
    return node.select([joined(program, parts, axis=-3) for parts in outputs])


def _run(program: Program, node: Node, direction: int) -> list[Tensor]:
    kind = _KINDS[node.operator]
    cell = _Cell(program, node, direction, _activations(node, direction))
    is_backward = direction == 1 or node.attributes.get("direction") == "reverse"
    steps = node.input(_STEPS).reversed(0) if is_backward else node.input(_STEPS)
    count, batch, _ = steps.shape

    zeros = Tensor.constant(np.zeros((), steps.dtype)).broadcast((batch, node.input(_HIDDEN_WEIGHTS).shape[2]))
    given = [node.optional(_FIRST_STATE + index) for index in range(kind.states)]

    def one_pass(loop: Loop, states: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        states = kind.advance(cell, steps.row_of_pass(loop), states)
        return states, states[:1]

    states, [outputs] = program.repeat(count, [state.row(direction) if state else zeros for state in given], one_pass)
    return [outputs.reversed(0) if is_backward else outputs, *states]


def _activations(node: Node, direction: int) -> list[Activation]:
    """Each of those that take an alpha or a beta uses up the next one of the node's list."""
    defaults = _KINDS[node.operator].default_activations
    names = [name.decode() for name in node.attributes.get("activations", [])] or defaults * 2
    alphas = list(node.attributes.get("activation_alpha", []))
    betas = list(node.attributes.get("activation_beta", []))
    activations = []
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise NoCode(f"it uses the activation {name}")
        operator = _ACTIVATIONS[name.lower()]
        attributes = {}
        if operator in _WITH_ALPHA and alphas:
            attributes["alpha"] = alphas.pop(0)
        if operator in _WITH_BETA and betas:
            attributes["beta"] = betas.pop(0)
        activations.append((operator, attributes))
    return activations[direction * len(defaults) :]


OPERATORS = dict.fromkeys(_KINDS, recurrent)
