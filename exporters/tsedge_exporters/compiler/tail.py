"""The tail of a graph: the nodes after the streamed part, which run as they are, once for each decision."""

from collections.abc import Mapping
from dataclasses import dataclass

import onnx
from onnx import helper

from tsedge_exporters.compiler.layers import Value, View
from tsedge_exporters.compiler.probe import Shape
from tsedge_exporters.graph import BATCH, Builder, assemble, attributes, float_value, reads, unused_prefix


@dataclass(frozen=True, eq=False)
class Tail:
    """A complete ONNX model, with the outputs of the windowed graph."""

    model: onnx.ModelProto
    # Its inputs are these, and then any that the windowed graph takes besides the window.
    streamed_inputs: Mapping[str, tuple[int, ...]]  # float32 tensors from the streamed part: shapes without the batch
    batch_size_input: str  # int64 (1,), for nodes that asked a streamed tensor for its shape

    @property
    def other_inputs(self) -> list[onnx.ValueInfoProto]:
        own = {*self.streamed_inputs, self.batch_size_input}
        return [value for value in self.model.graph.input if value.name not in own]


def cut_tail(graph: onnx.GraphProto, values: Mapping[str, Value], shapes: Mapping[str, Shape]) -> Tail:
    """What is left of a graph once `values` are streamed."""

    def asks_for_streamed_shape(node: onnx.NodeProto) -> bool:
        return node.op_type == "Shape" and node.input[0] in values

    # State is float32, so a streamed tensor of another type is computed again from the floats before it.
    available = {name for name, value in values.items() if not isinstance(value, View) or value.layer.is_float}
    needed = dict.fromkeys(value.name for value in graph.output)  # a set that keeps its order
    nodes = []
    for node in reversed(graph.node):
        if node.output[0] not in available and any(name in needed for name in node.output):
            nodes.append(node)
            if not asks_for_streamed_shape(node):
                needed |= dict.fromkeys(reads(node))

    prefix = unused_prefix("tail", graph)
    batch_size = f"{prefix}/batch_size"
    builder = Builder(prefix)
    for node in reversed(nodes):
        if asks_for_streamed_shape(node):
            _add_known_shape(builder, node, batch_size, shapes[node.input[0]])
        else:
            builder.nodes.append(node)

    streamed = {name: shapes[name][1:] for name in needed if name in available}
    inputs = [float_value(name, [BATCH, *shape]) for name, shape in streamed.items()]
    inputs.append(helper.make_tensor_value_info(batch_size, onnx.TensorProto.INT64, [1]))
    inputs += graph.input[1:]
    model = assemble(builder.nodes, [*builder.constants, *graph.initializer], inputs, graph.output)
    return Tail(model, streamed, batch_size)


def _add_known_shape(builder: Builder, node: onnx.NodeProto, batch_size: str, shape: Shape) -> None:
    """Stand in for a Shape node, so that its input need not be remembered over the whole window."""
    fields = attributes(node)
    whole = builder.add("Concat", batch_size, shape[1:], axis=0)
    builder.add("Slice", whole, [fields.get("start", 0)], [fields.get("end", len(shape))], output=node.output[0])
