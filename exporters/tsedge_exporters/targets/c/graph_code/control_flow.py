"""If, Loop and Scan, where their course does not depend on the samples. Keras writes most recurrent layers as loops."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx

from tsedge.runtime.session import open_session
from tsedge_exporters.graph import all_nodes, assemble, reads
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node, declared
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.tensors import Loop, Tensor

_FIRST_STATE = 2  # among a Loop's inputs, after the number of passes and the condition
_MAX_PASSES = 100_000
_VARYING_COURSE = "the number of its passes depends on the samples"

# Adds a graph's nodes to the program. It goes from the graph's inputs to its outputs.
RunGraph = Callable[[onnx.GraphProto, Sequence[Tensor]], list[Tensor]]


def branch(node: Node, run: RunGraph) -> list[Tensor]:
    if not node.input(0).is_constant:
        raise NoCode("its choice depends on the samples")
    return node.select(run(node.attributes["then_branch" if node.constant(0) else "else_branch"], []))


def loop(program: Program, node: Node, run: RunGraph, outer_constants: Mapping[str, Tensor]) -> list[Tensor]:
    body = node.attributes["body"]
    initial = [node.input(position) for position in range(_FIRST_STATE, len(node.inputs))]
    passes = _count_passes(node, outer_constants)
    numbers = Tensor.constant(np.arange(passes, dtype=np.int64)).narrowed()
    going_on = Tensor.constant(np.array(True))

    # Keras passes the weights from pass to pass. They have to stay constants, in flash.
    pairs = zip(body.input[_FIRST_STATE:], body.output[1:], strict=False)
    changing = [index for index, (state, next_state) in enumerate(pairs) if state.name != next_state.name]

    def all_states(states: Sequence[Tensor]) -> list[Tensor]:
        current = dict(zip(changing, states, strict=True))
        return [current.get(index, tensor) for index, tensor in enumerate(initial)]

    def one_pass(loop: Loop, states: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        _, *outputs = run(body, [numbers.row_of_pass(loop), going_on, *all_states(states)])
        return [outputs[index] for index in changing], outputs[len(initial) :]

    states, sequences = program.repeat(passes, [initial[index] for index in changing], one_pass)
    return node.select([*all_states(states), *sequences])


def scan(program: Program, node: Node, run: RunGraph) -> list[Tensor]:
    inputs = list(node.named_inputs().values())
    state_count = len(inputs) - node.attributes["num_scan_inputs"]

    def settings(role: str, sequences: Sequence[Tensor]) -> list[tuple[Tensor, int, int]]:
        """Each sequence with its axis of passes, and whether it runs backwards."""
        zeros = [0] * len(sequences)
        axes = node.attributes.get(f"scan_{role}_axes", zeros)
        return list(zip(sequences, axes, node.attributes.get(f"scan_{role}_directions", zeros), strict=True))

    scanned = [
        (tensor.reversed(axis) if is_backward else tensor).moved(axis, 0)
        for tensor, axis, is_backward in settings("input", inputs[state_count:])
    ]

    def one_pass(loop: Loop, states: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        outputs = run(node.attributes["body"], [*states, *(tensor.row_of_pass(loop) for tensor in scanned)])
        return outputs[:state_count], outputs[state_count:]

    states, sequences = program.repeat(scanned[0].shape[0], inputs[:state_count], one_pass)
    sequences = [
        (tensor.reversed(0) if is_backward else tensor).moved(0, axis)
        for tensor, axis, is_backward in settings("output", sequences)
    ]
    return node.select([*states, *sequences])


def _count_passes(node: Node, outer_constants: Mapping[str, Tensor]) -> int:
    """By running the part of the body that decides whether to go on, which may read only constants."""
    body = node.attributes["body"]
    if not all(tensor is None or tensor.is_constant for tensor in node.inputs[:_FIRST_STATE]):
        raise NoCode(_VARYING_COURSE)
    limit = node.constant(0, default=np.array(np.inf)).item()
    number, condition, *states = (value.name for value in body.input)
    known = {
        **outer_constants,
        number: Tensor.constant(np.array(0, np.int64)),
        condition: Tensor.constant(node.constant(1, default=np.array(True))),
        **{name: node.input(position) for position, name in enumerate(states, _FIRST_STATE)},
    }

    # For each input of the body, the output that it gets in the next pass.
    feedback = dict(zip([condition, *states], (value.name for value in body.output), strict=False))
    deciding, free = _part_behind(body, feedback, {condition})
    if not all(name in known and known[name].is_constant for name in free):
        raise NoCode(_VARYING_COURSE)
    deciding.graph.input.extend(declared(name, known[name]) for name in free)
    session = open_session(deciding.SerializeToString(), optimise=False)
    values = {name: known[name].values() for name in free}
    fed_back = [name for name in feedback if name in free]

    passes = 0
    while passes < limit and values[condition] and passes <= _MAX_PASSES:
        if number in free:
            values[number] = np.array(passes, np.int64)
        values.update(zip(fed_back, session.run([feedback[name] for name in fed_back], values), strict=True))
        passes += 1
    if not 1 <= passes <= _MAX_PASSES:
        raise NoCode(f"it does not make between 1 and {_MAX_PASSES:,} passes")
    return passes


def _part_behind(
    body: onnx.GraphProto, feedback: Mapping[str, str], names: set[str]
) -> tuple[onnx.ModelProto, set[str]]:
    """The nodes that give some of a body's inputs their next values, and all that they read but do not define."""
    outputs = sorted({feedback[name] for name in names if name in feedback})
    part = assemble(body.node, body.initializer, [], [onnx.ValueInfoProto(name=name) for name in outputs])
    used = {*outputs, *(name for node in part.graph.node for name in reads(node))}
    defined = {name for node in all_nodes(part.graph) for name in node.output}
    free = names | (used - defined - {constant.name for constant in body.initializer})
    return (part, free) if free == names else _part_behind(body, feedback, free)
