"""Takes needless reshapes out of a step graph, where a node that does nothing costs as much as most others.

These passes carry what they learn from node to node, and run on every graph. onnxscript's rewriter matches one fixed
pattern at a time and is slow to import, so they are written without it.
"""

import copy
from dataclasses import dataclass

import onnx
from onnx import numpy_helper

from tsedge_exporters.graph import Builder, assemble, attributes, inferred_sizes, reads, subgraphs, unused_prefix

_ELEMENTWISE = {"Abs", "Add", "Div", "Max", "Min", "Mul", "Sub"}


@dataclass(frozen=True)
class _Held:
    """The form (batch, rows, features) of a value that is computed on as (batch × rows, features)."""

    name: str
    rows: int


def fewer_reshapes(model: onnx.ModelProto) -> onnx.ModelProto:
    model = _drop_idle(model)
    model = _compute_as_held(model)
    return _drop_idle(model)


def _constant_shapes(graph: onnx.GraphProto) -> dict[str, list[int]]:
    """The constants that a Reshape can have as its new shape."""
    shapes = {}
    for constant in graph.initializer:
        if constant.data_type == onnx.TensorProto.INT64 and len(constant.dims) == 1:
            shapes[constant.name] = numpy_helper.to_array(constant).tolist()
    return shapes


def _compute_as_held(model: onnx.ModelProto) -> onnx.ModelProto:
    """An operator that works along the features takes rows as they are held, which spares the reshapes around it."""
    graph = model.graph
    sizes = inferred_sizes(model)
    # A size of 0 copies the input's size, so only a shape without one means the same for any input.
    absolute_shapes = {name for name, shape in _constant_shapes(graph).items() if all(shape)}
    flat_constants = {constant.name for constant in graph.initializer if len(constant.dims) <= 1}
    builder = Builder(unused_prefix("held", graph))
    held: dict[str, _Held] = {}

    for original in graph.node:
        node = copy.copy(original)
        result = node.output[0]
        result_sizes = sizes.get(result, [])
        if node.op_type == "Reshape":
            source = node.input[0]
            source_sizes = sizes.get(source, [])
            merges_batch_and_rows = len(source_sizes) == 2 and all(source_sizes) and result_sizes == source_sizes[1:]
            if merges_batch_and_rows:
                held[result] = _Held(source, rows=source_sizes[0])
            elif source in held and node.input[1] in absolute_shapes:
                node.input[0] = held[source].name
            builder.nodes.append(node)
            continue

        joins_features = node.op_type == "Concat" and attributes(node)["axis"] == 1
        has_known_width = len(result_sizes) == 1 and result_sizes[0] > 0
        rows = _common_rows([held.get(name) for name in node.input if name not in flat_constants])
        if (node.op_type in _ELEMENTWISE or joins_features) and has_known_width and rows:
            inputs = [held[name].name if name in held else name for name in node.input]
            as_held = builder.add("Concat", *inputs, axis=2) if joins_features else builder.add(node.op_type, *inputs)
            builder.add("Reshape", as_held, [-1, *result_sizes], output=result)
            held[result] = _Held(as_held, rows)
        else:
            builder.nodes.append(node)
    return assemble(builder.nodes, [*graph.initializer, *builder.constants], graph.input, graph.output)


def _common_rows(inputs: list[_Held | None]) -> int | None:
    """The number of rows, if all inputs have a held form with the same."""
    counts = {form.rows if form else None for form in inputs}
    return counts.pop() if len(counts) == 1 else None


def _drop_idle(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without reshapes and identities that change nothing."""
    graph = model.graph
    sizes = inferred_sizes(model)
    shapes = _constant_shapes(graph)
    fixed_names = {value.name for value in graph.output}
    for node in graph.node:
        if subgraphs(node):
            fixed_names.update(reads(node))

    def is_idle(node: onnx.NodeProto) -> bool:
        if node.op_type == "Reshape" and node.input[0] in sizes:
            return shapes.get(node.input[1]) == [-1, *sizes[node.input[0]]]
        return bool(node.op_type == "Identity")

    nodes = []
    replacements: dict[str, str] = {}
    for original in graph.node:
        node = copy.copy(original)
        node.input[:] = [replacements.get(name, name) for name in node.input]
        if is_idle(node) and node.output[0] not in fixed_names:
            replacements[node.output[0]] = node.input[0]
        else:
            nodes.append(node)
    return assemble(nodes, graph.initializer, graph.input, graph.output)
