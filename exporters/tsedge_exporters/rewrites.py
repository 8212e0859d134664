"""Rewrites that make a windowed graph faster on onnxruntime and change none of its answers."""

import numpy as np
import onnx

from tsedge_exporters.graph import Builder, assemble, attributes
from tsedge_exporters.probe import Facts

_WIDE = 256  # features in a row, from which a rewrite gains more than its further nodes cost


def speed_up(model: onnx.ModelProto, facts: Facts) -> onnx.ModelProto:
    graph, builder = model.graph, Builder(f"fast{len(model.graph.node)}")
    window = facts.shapes["window"][2]
    for node in graph.node:
        x, fields = node.input[0] if node.input else "", attributes(node)
        shape = facts.shapes.get(x, ()) if x in facts.floats else ()
        if node.op_type == "Elu" and fields.get("alpha", 1) == 1 and np.prod(shape[1:]) >= _WIDE * window:
            # Four vectorised passes beat the one of onnxruntime's Elu.
            curve = builder.add("Sub", builder.add("Exp", builder.add("Clip", x, "", 0.0)), 1.0)
            builder.add("Max", x, curve, output=node.output[0])
        elif node.op_type == "ReduceMean" and len(shape) == 3 and shape[2] >= _WIDE and _over_rows(node, facts):
            weights = np.full((1, shape[1]) if fields.get("keepdims", 1) else shape[1], 1 / shape[1], np.float32)
            builder.add("MatMul", builder.constant(weights, "schedule"), x, output=node.output[0])
        else:
            builder.nodes.append(node)
    return assemble(builder.nodes, [*builder.constants, *graph.initializer], graph.input, graph.output)


def _over_rows(node: onnx.NodeProto, facts: Facts) -> bool:
    axes = facts.constants.get(node.input[1]) if len(node.input) > 1 else None
    return axes is not None and (axes % 3).tolist() == [1]
