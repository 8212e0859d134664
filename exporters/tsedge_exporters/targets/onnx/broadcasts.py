"""Writes out the small constants that a step graph would broadcast.

onnxruntime broadcasts by calling its kernel once for each run of values that both operands have side by side. With a
constant for each of a few channels, those calls take far longer than the arithmetic.
"""

import copy
import math

import numpy as np
import onnx
from onnx import numpy_helper

from tsedge_exporters.graph import Builder, assemble, inferred_sizes, unused_prefix

_BINARY = {"Add", "Div", "Max", "Min", "Mul", "Sub"}
_MAX_VALUES = 1024  # in a constant that is written out


def fewer_broadcasts(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    sizes = inferred_sizes(model)
    defaults = {value.name for value in graph.input}  # of inputs, and so not constant
    constants = {constant.name: constant for constant in graph.initializer if constant.name not in defaults}
    builder = Builder(unused_prefix("broadcast", graph))
    for original in graph.node:
        node = copy.copy(original)
        result_sizes = sizes.get(node.output[0], [])
        if node.op_type in _BINARY and 0 < math.prod(result_sizes) <= _MAX_VALUES:
            for position, name in enumerate(node.input):
                if name in constants and _is_broadcast_in_runs(constants[name], result_sizes):
                    written_out = np.broadcast_to(numpy_helper.to_array(constants[name]), result_sizes)
                    node.input[position] = builder.constant(np.ascontiguousarray(written_out))
        builder.nodes.append(node)
    return assemble(builder.nodes, [*graph.initializer, *builder.constants], graph.input, graph.output)


def _is_broadcast_in_runs(constant: onnx.TensorProto, result_sizes: list[int]) -> bool:
    """`result_sizes` leave out the first axis, which the constant must not reach. A single number is one run."""
    return len(constant.dims) <= len(result_sizes) and 1 < math.prod(constant.dims) < math.prod(result_sizes)
