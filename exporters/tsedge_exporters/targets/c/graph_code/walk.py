"""Goes through an ONNX graph's nodes, and adds each to a program."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import onnx
from onnx import numpy_helper

from tsedge.errors import TsedgeError
from tsedge_exporters.compiler.quantise import Rounded
from tsedge_exporters.graph import STANDARD_DOMAINS, attributes
from tsedge_exporters.targets.c.graph_code import control_flow, products, recurrent, resize, rewrites, sequences
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.sequences import Value
from tsedge_exporters.targets.c.graph_code.tensors import FLOAT, Tensor

RoundedWeights = Mapping[tuple[int, int], Rounded]  # by the index of a node, and the position among its inputs

_OWN_OPERATORS = {**products.OPERATORS, **recurrent.OPERATORS, **resize.OPERATORS, **rewrites.OPERATORS}


def walk(program: Program, graph: onnx.GraphProto, given: Mapping[str, Value], rounded: RoundedWeights) -> list[Tensor]:
    """The graph's outputs. `given` has what it reads from outside, except the inputs that keep their defaults."""
    scope: dict[str, Value] = {one.name: Tensor.constant(numpy_helper.to_array(one)) for one in graph.initializer}
    scope |= given
    for index, node in enumerate(graph.node):
        weights = {position: one for (node_index, position), one in rounded.items() if node_index == index}
        try:
            outputs = _outputs(program, node, scope, weights)
        except NoCode as reason:
            raise TsedgeError(
                f"the model's {node.op_type} operator cannot be exported to C, because {reason}. "
                "Export with --onnx, which runs it, or build the model without it"
            ) from None
        scope.update(zip(filter(None, node.output), outputs, strict=True))
    return [_tensor(scope[value.name]) for value in graph.output]


def _outputs(
    program: Program, proto: onnx.NodeProto, scope: Mapping[str, Value], rounded: Mapping[int, Rounded]
) -> Sequence[Value]:
    if proto.domain not in STANDARD_DOMAINS:
        raise NoCode("it is no standard ONNX operator")
    values = [scope[name] if name else None for name in proto.input]
    if proto.op_type in sequences.OPERATORS:
        return [sequences.compute(program, proto.op_type, values, attributes(proto))]

    inputs = [None if value is None else _tensor(value) for value in values]
    for position, weights in rounded.items():
        inputs[position] = replace(Tensor.constant(weights.integers), dtype=FLOAT)
    node = Node(
        proto.op_type,
        tuple(inputs),
        attributes(proto),
        wanted=tuple(map(bool, proto.output)),
        scales={position: weights.scale for position, weights in rounded.items()},
    )

    def run(graph: onnx.GraphProto, graph_inputs: Sequence[Tensor]) -> list[Tensor]:
        own_constants = {constant.name for constant in graph.initializer}
        given = {name: value for name, value in scope.items() if name not in own_constants}
        given.update(zip((value.name for value in graph.input), graph_inputs, strict=True))
        return walk(program, graph, given, rounded={})

    if node.operator == "If":
        return control_flow.branch(node, run)
    if node.operator == "Loop":
        constants = {name: value for name, value in scope.items() if isinstance(value, Tensor) and value.is_constant}
        return control_flow.loop(program, node, run, constants)
    if node.operator == "Scan":
        return control_flow.scan(program, node, run)
    if node.operator in _OWN_OPERATORS:
        return _OWN_OPERATORS[node.operator](program, node)
    return program.compute(node)


def _tensor(value: Value) -> Tensor:
    if not isinstance(value, Tensor):
        raise NoCode("it works on a sequence of tensors")
    return value
