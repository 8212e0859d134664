"""Goes through an ONNX graph's nodes, and adds each to a program."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper

from tsedge_exporters.compiler.quantise import Rounded
from tsedge_exporters.graph import attributes
from tsedge_exporters.targets.c.graph_code import products
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.tensors import FLOAT, Tensor

RoundedWeights = Mapping[tuple[int, int], Rounded]  # by the index of a node, and the position among its inputs

_PRODUCTS = {"Gemm": products.gemm, "MatMul": products.matmul, "Conv": products.conv}


def walk(
    program: Program, graph: onnx.GraphProto, given: Mapping[str, Tensor], rounded: RoundedWeights
) -> list[Tensor]:
    """The graph's outputs. `given` has its inputs, except those that keep their defaults."""
    tensors = {constant.name: Tensor.constant(numpy_helper.to_array(constant)) for constant in graph.initializer}
    tensors |= given
    for index, proto in enumerate(graph.node):
        inputs = [tensors[name] if name else None for name in proto.input]
        scales = {}
        for position in range(len(inputs)):
            if weights := rounded.get((index, position)):
                inputs[position] = replace(Tensor.constant(weights.integers), dtype=FLOAT)
                scales[position] = weights.scale
        node = Node(proto.op_type, tuple(inputs), attributes(proto), tuple(map(bool, proto.output)))
        if proto.domain not in ("", "ai.onnx"):
            raise NoCode(node.operator, "it is not a standard ONNX operator")
        if node.operator in _PRODUCTS:
            outputs = [_PRODUCTS[node.operator](program, node, scales)]
        elif node.operator == "Shape":
            shape = node.input(0).shape[node.attributes.get("start") : node.attributes.get("end")]
            outputs = [Tensor.constant(np.array(shape, np.int64))]
        else:
            outputs = program.compute(node)
        tensors.update(zip(filter(None, proto.output), outputs, strict=True))
    return [tensors[value.name] for value in graph.output]
