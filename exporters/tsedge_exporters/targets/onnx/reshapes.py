"""Takes needless reshapes out of a step graph, where a node that does nothing costs as much as most others."""

import copy

import onnx
from onnx import numpy_helper

from tsedge_exporters.graph import Builder, assemble, attributes, reads, subgraphs

_ELEMENTWISE = {"Abs", "Add", "Div", "Max", "Min", "Mul", "Sub"}


def fewer_reshapes(model: onnx.ModelProto) -> onnx.ModelProto:
    return _drop_idle(_keep_rows_apart(_drop_idle(model)))


def _sizes(model: onnx.ModelProto) -> dict[str, list[int]]:
    """The shape of each value without its first axis. A size that is not known is 0."""
    inferred = onnx.shape_inference.infer_shapes(model).graph
    return {
        value.name: [size.dim_value for size in value.type.tensor_type.shape.dim[1:]]
        for value in (*inferred.value_info, *inferred.input)
        if value.type.tensor_type.shape.dim
    }


def _keep_rows_apart(model: onnx.ModelProto) -> onnx.ModelProto:
    """Rows are held as (batch, rows, features) and computed on as (batch × rows, features).

    An operator that works along the features can take them as they are held, which spares the reshapes around it.
    """
    graph, sizes, builder = model.graph, _sizes(model), Builder("rows")
    small_constants = {one.name for one in graph.initializer if len(one.dims) <= 1}
    held: dict[str, tuple[str, int]] = {}  # for a value that is computed on: the same as it is held, and its rows
    for original in graph.node:
        node, result = copy.copy(original), sizes.get(original.output[0], [])
        varying = [name for name in node.input if name not in small_constants]
        joins_features = node.op_type == "Concat" and attributes(node)["axis"] == 1
        row_counts = {held[name][1] if name in held else 0 for name in varying}
        all_held = len(row_counts) == 1 and 0 not in row_counts
        if node.op_type == "Reshape":
            given = sizes.get(node.input[0], [])
            if len(given) == 2 and all(given) and result == given[1:]:
                held[node.output[0]] = node.input[0], given[0]
            elif node.input[0] in held and _has_fixed_target(node, graph):
                node.input[0] = held[node.input[0]][0]
            builder.nodes.append(node)
        elif (node.op_type in _ELEMENTWISE or joins_features) and all_held and len(result) == 1 and result[0]:
            inputs = [held[name][0] if name in held else name for name in node.input]
            as_held = builder.add("Concat", *inputs, axis=2) if joins_features else builder.add(node.op_type, *inputs)
            builder.add("Reshape", as_held, [-1, *result], output=node.output[0])
            held[node.output[0]] = as_held, row_counts.pop()
        else:
            builder.nodes.append(node)
    return assemble(builder.nodes, [*graph.initializer, *builder.constants], graph.input, graph.output)


def _has_fixed_target(reshape: onnx.NodeProto, graph: onnx.GraphProto) -> bool:
    """Whether the new shape is the same whatever the old one was. A size of 0 copies the old size."""
    target = next((one for one in graph.initializer if one.name == reshape.input[1]), None)
    return target is not None and bool(numpy_helper.to_array(target).all())


def _drop_idle(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without reshapes and identities that change nothing."""
    graph, sizes = model.graph, _sizes(model)
    targets = {one.name: numpy_helper.to_array(one).tolist() for one in graph.initializer if one.data_type == one.INT64}
    kept = {value.name for value in graph.output}
    kept |= {name for node in graph.node if subgraphs(node) for name in reads(node)}
    nodes = []
    same: dict[str, str] = {}
    for original in graph.node:
        node = copy.copy(original)
        node.input[:] = [same.get(name, name) for name in node.input]
        idle = node.op_type == "Reshape" and targets.get(node.input[1]) == [-1, *sizes.get(node.input[0], [0])]
        if (idle or node.op_type == "Identity") and node.output[0] not in kept:
            same[node.output[0]] = node.input[0]
        else:
            nodes.append(node)
    return assemble(nodes, graph.initializer, graph.input, graph.output)
