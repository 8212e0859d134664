"""Small tools for ONNX graphs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tsedge.arrays import Array

OPSET = 18
IR_VERSION = 9  # the newest that onnxruntime 1.17 loads
BATCH = "batch"


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def float_value(name: str, shape: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for inner in subgraphs(node):
            yield from all_nodes(inner)


def reads(node: onnx.NodeProto) -> list[str]:
    """The values that a node uses, within its subgraphs too."""
    inner = [name for graph in subgraphs(node) for child in all_nodes(graph) for name in child.input]
    return [name for name in [*node.input, *inner] if name]


def assemble(
    nodes: Sequence[onnx.NodeProto],
    constants: Iterable[onnx.TensorProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
) -> onnx.ModelProto:
    """A model of the nodes and constants that the outputs need."""
    needed, kept = {value.name for value in (*inputs, *outputs)}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(reads(node))
            kept.append(node)
    graph = helper.make_graph(kept[::-1], "tsedge", inputs, outputs, [one for one in constants if one.name in needed])
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="tsedge"
    )
    for node in all_nodes(model.graph):  # exporters leave stack traces here, with local paths
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    for one in model.graph.initializer:
        one.ClearField("metadata_props")
    return model


def with_outputs(model: onnx.ModelProto, keep: Iterable[str]) -> onnx.ModelProto:
    names, graph = set(keep), model.graph
    return assemble(
        graph.node, graph.initializer, graph.input, [value for value in graph.output if value.name in names]
    )


class Builder:
    """Collects nodes. An input may be a value's name, an array, or a list of integers."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix
        self._known: dict[tuple[str, tuple[int, ...], bytes], str] = {}
        self._reshaped: dict[str, str] = {}

    def constant(self, value: Array | Sequence[int] | float, hint: str = "c") -> str:
        array = (
            value
            if isinstance(value, np.ndarray)
            else np.array(value, np.float32 if isinstance(value, float) else np.int64)
        )
        key = array.dtype.str, array.shape, array.tobytes()
        if key not in self._known:
            self._known[key] = f"{self._prefix}/{hint}{len(self.constants)}"
            self.constants.append(numpy_helper.from_array(array, self._known[key]))
        return self._known[key]

    def add(self, operator: str, *inputs: str | Array | Sequence[int] | float, output: str = "", **fields: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or f"{self._prefix}/{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **fields))
        return output

    def unshaped(self, value: str) -> str:
        """The same numbers before any reshape, for an operator to which their shape is nothing."""
        return self._reshaped.get(value, value)

    def reshape(self, value: str, *shape: int) -> str:
        """To (-1, *shape). A chain of reshapes becomes one."""
        source = self.unshaped(value)
        result = self.add("Reshape", source, [-1, *map(int, shape)])
        self._reshaped[result] = source
        return result

    def take(self, value: str, indices: Array, axis: int, size: int) -> str:
        """Gather along an axis of this size, by the cheapest operator that does it."""
        indices = indices.ravel()
        if not np.array_equal(indices, indices[0] + np.arange(len(indices))):
            return self.add("Gather", value, indices.astype(np.int32), axis=axis)
        first = int(indices[0])
        return value if len(indices) == size else self.add("Slice", value, [first], [first + len(indices)], [axis])


def any_batch(graph: onnx.GraphProto, batch: int | None, builder: Builder) -> list[onnx.NodeProto]:
    """The nodes, with a frozen batch size taken out of their reshapes."""
    shapes = {one.name: one for one in graph.initializer}
    shapes |= {node.output[0]: attributes(node).get("value") for node in graph.node if node.op_type == "Constant"}
    for node in graph.node if batch else []:
        if node.op_type == "Reshape" and node.input[0] not in shapes and shapes.get(node.input[1]) is not None:
            first, *rest = numpy_helper.to_array(shapes[node.input[1]]).tolist() or [-1]
            if first == batch or (batch and batch > 1 and first > 0 and first % batch == 0 and -1 not in rest):
                node.input[1] = builder.constant([0 if -1 in rest else -1, *rest])
                node.ClearField("attribute")  # allowzero
    return list(graph.node)
