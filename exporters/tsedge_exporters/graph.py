"""Small tools for ONNX graphs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tsedge.arrays import Array

OPSET = 18
IR_VERSION = 9  # the newest that onnxruntime 1.17 loads
STANDARD_DOMAINS = ("", "ai.onnx")  # of ONNX's own operators
BATCH = "batch"  # the name of every input's and output's first axis


Constant = Array | Sequence[int] | float


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {}
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        values[attribute.name] = value.decode() if isinstance(value, bytes) else value
    return values


def float_value(name: str, shape: Sequence[int | str | None] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def sizes_after_batch(value: onnx.ValueInfoProto) -> list[int]:
    """The shape of a value without its first axis. A size that is not known is 0."""
    return [size.dim_value for size in value.type.tensor_type.shape.dim[1:]]


def inferred_sizes(model: onnx.ModelProto) -> dict[str, list[int]]:
    """The shape of each value without its first axis. A size that is not known is 0."""
    inferred = onnx.shape_inference.infer_shapes(model).graph
    values = (*inferred.value_info, *inferred.input)
    return {value.name: sizes_after_batch(value) for value in values if value.type.tensor_type.shape.dim}


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for inner in subgraphs(node):
            yield from all_nodes(inner)


def reads(node: onnx.NodeProto) -> list[str]:
    """The values that a node uses, within its subgraphs too."""
    names = list(node.input)
    for graph in subgraphs(node):
        for child in all_nodes(graph):
            names += child.input
    return [name for name in names if name]


def assemble(
    nodes: Sequence[onnx.NodeProto],
    constants: Iterable[onnx.TensorProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
) -> onnx.ModelProto:
    """A model of the nodes and constants that the outputs need."""
    needed = {value.name for value in (*inputs, *outputs)}
    kept_nodes = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(reads(node))
            kept_nodes.append(node)
    kept_nodes.reverse()
    kept_constants = [constant for constant in constants if constant.name in needed]

    graph = helper.make_graph(kept_nodes, "tsedge", inputs, outputs, kept_constants)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="tsedge"
    )
    for node in all_nodes(model.graph):  # torch leaves stack traces here, with local paths
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    for constant in model.graph.initializer:
        constant.ClearField("metadata_props")
    return model


def with_outputs(model: onnx.ModelProto, names: Iterable[str]) -> onnx.ModelProto:
    """The part of a model that computes those of its outputs that are named."""
    graph = model.graph
    wanted = set(names)
    outputs = [value for value in graph.output if value.name in wanted]
    return assemble(graph.node, graph.initializer, graph.input, outputs)


def unused_prefix(stem: str, graph: onnx.GraphProto) -> str:
    """A prefix for new names that cannot meet the graph's. A graph may pass through one step of export twice."""
    names = [value.name for value in (*graph.initializer, *graph.input)]
    for node in graph.node:
        names += node.output
    taken = {name.partition("/")[0] for name in names}
    prefix = stem
    while prefix in taken:
        prefix += "_"
    return prefix


class Builder:
    """Collects nodes and their constants. The names that it makes up start with `prefix`, and mean nothing."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._prefix = prefix
        self._constant_names: dict[tuple[str, tuple[int, ...], bytes], str] = {}
        self._before_reshape: dict[str, str] = {}

    def constant(self, value: Constant) -> str:
        """A Python float is stored as float32, and integers as int64. Equal constants are stored once."""
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        key = (value.dtype.str, value.shape, value.tobytes())
        if key not in self._constant_names:
            name = f"{self._prefix}/c{len(self.constants)}"
            self._constant_names[key] = name
            self.constants.append(numpy_helper.from_array(value, name))
        return self._constant_names[key]

    def add(self, operator: str, *inputs: str | Constant, output: str = "", **fields: Any) -> str:
        """Add a node with the attributes `fields`. An input is a value's name or a constant. Returns its output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or f"{self._prefix}/{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **fields))
        return output

    def unshaped(self, value: str) -> str:
        """The same numbers before any reshape, for an operator that does not care about their shape."""
        return self._before_reshape.get(value, value)

    def reshape(self, value: str, *shape: int) -> str:
        """To (-1, *shape). A chain of reshapes becomes one."""
        source = self.unshaped(value)
        result = self.add("Reshape", source, [-1, *map(int, shape)])
        self._before_reshape[result] = source
        return result

    def split(self, value: str, sizes: Sequence[int], axis: int) -> list[str]:
        """The parts of these sizes along an axis."""
        outputs = [f"{self._prefix}/Split{len(self.nodes)}_{part}" for part in range(len(sizes))]
        self.nodes.append(helper.make_node("Split", [value, self.constant(sizes)], outputs, axis=axis))
        return outputs

    def take(self, value: str, indices: Array, axis: int, size: int, output: str = "") -> str:
        """Gather along an axis of this size, by the cheapest operator that does it."""
        indices = indices.ravel()
        first = int(indices[0])
        consecutive = np.array_equal(indices, first + np.arange(len(indices)))
        if not consecutive:
            return self.add("Gather", value, indices.astype(np.int32), axis=axis, output=output)
        if len(indices) == size and not output:
            return value
        return self.add("Slice", value, [first], [first + len(indices)], [axis], output=output)


def any_batch(graph: onnx.GraphProto, batch: int | None, builder: Builder) -> list[onnx.NodeProto]:
    """The nodes, with a frozen batch size taken out of their reshapes. The new shapes are constants of `builder`."""
    if not batch:
        return list(graph.node)
    constants = {constant.name: constant for constant in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = attributes(node).get("value")

    for node in graph.node:
        if node.op_type != "Reshape" or node.input[0] in constants or constants.get(node.input[1]) is None:
            continue
        first, *rest = numpy_helper.to_array(constants[node.input[1]]).tolist() or [-1]
        rest_is_fixed = -1 not in rest
        holds_batch = batch > 1 and first > 0 and first % batch == 0  # such as batch × heads
        if first == batch or (holds_batch and rest_is_fixed):
            open_size = -1 if rest_is_fixed else 0  # a shape takes only one -1; a 0 copies the input's size
            node.input[1] = builder.constant([open_size, *rest])
            node.ClearField("attribute")  # with `allowzero`, a 0 would be a size
    return list(graph.node)
