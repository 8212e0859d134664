"""Rewrites that make a graph faster on onnxruntime and change none of its answers."""

import copy

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.probe import Facts
from tsedge_exporters.graph import Builder, assemble, attributes, reads

Readers = dict[str, list[onnx.NodeProto]]

_WIDE = 256  # features in a row, from which a rewrite gains more than its further nodes cost


def speed_up(model: onnx.ModelProto, facts: Facts) -> onnx.ModelProto:
    graph, builder = copy.copy(model.graph), Builder(f"fast{len(model.graph.node)}")
    readers: Readers = {value.name: [onnx.NodeProto()] for value in graph.output}
    for node in graph.node:
        for name in reads(node):
            readers.setdefault(name, []).append(node)
    window = facts.shapes["window"][2]
    for node in graph.node:
        x, fields = node.input[0] if node.input else "", attributes(node)
        shape = facts.shapes.get(x, ()) if x in facts.floats else ()
        if node.op_type == "Elu" and fields.get("alpha", 1) == 1 and np.prod(shape[1:]) >= _WIDE * window:
            # Vectorised passes beat the one of onnxruntime's Elu: with y = x + 1, ELU + 1 = max(y, min(exp(y) / e, 1)).
            folded = _fold_ones(node, builder, readers, facts)
            y = x if folded else builder.add("Add", x, 1.0)
            raised = builder.add("Max", y, builder.add("HardSigmoid", builder.add("Exp", y), alpha=1 / np.e, beta=0.0))
            builder.add(*(("Identity", raised) if folded else ("Sub", raised, 1.0)), output=node.output[0])
        elif node.op_type == "ReduceMean" and len(shape) == 3 and shape[2] >= _WIDE and _over_rows(node, facts):
            weights = np.full((1, shape[1]) if fields.get("keepdims", 1) else shape[1], 1 / shape[1], np.float32)
            builder.add("MatMul", builder.constant(weights, "schedule"), x, output=node.output[0])
        else:
            builder.nodes.append(node)
    return assemble(builder.nodes, [*builder.constants, *graph.initializer], graph.input, graph.output)


def _fold_ones(elu: onnx.NodeProto, builder: Builder, readers: Readers, facts: Facts) -> bool:
    """In Add, Elu, MatMul, Add: add 1 in the first bias and take it back in the second."""
    chain = [node for node in builder.nodes if elu.input[0] in node.output]
    while 0 < len(chain) < 4 and len(following := readers.get(chain[-1].output[0], [])) == 1 and following[0].output:
        chain += following
    if [node.op_type for node in chain] != ["Add", "Elu", "MatMul", "Add"]:
        return False
    first, product, second = chain[0], chain[2], chain[3]
    if any(node.input[1] not in facts.constants for node in (first, product, second)):
        return False
    before, weight, after = (facts.constants[node.input[1]] for node in (first, product, second))
    if weight.ndim != 2:
        return False
    first.input[1], second.input[1] = builder.constant(before + 1), builder.constant(after - weight.sum(axis=0))
    _fold_bias(first, before + 1, builder, readers, facts)
    return True


def _fold_bias(add: onnx.NodeProto, bias: Array, builder: Builder, readers: Readers, facts: Facts) -> None:
    """In Transpose, MatMul, Reshape, Add: a row of ones in the narrow input spares a pass over the wide result."""
    makers, chain = {node.output[0]: node for node in builder.nodes}, [add]
    while len(chain) < 4 and (name := chain[0].input[0]) in makers and len(readers.get(name, [])) == 1:
        chain.insert(0, makers[name])
    if [node.op_type for node in chain] != ["Transpose", "MatMul", "Reshape", "Add"]:
        return
    turn, weight = chain[0], facts.constants.get(chain[1].input[1], np.empty(0))
    if weight.ndim != 2 or bias.size % weight.shape[1] or "perm" not in attributes(turn):
        return
    rows = bias.reshape(-1, weight.shape[1])
    if bias.ndim == 1 and np.all(rows == rows[0]):
        turn.input[0] = builder.add("Pad", turn.input[0], [0, 1], 1.0, attributes(turn)["perm"][-1:])
        builder.nodes.insert(builder.nodes.index(turn), builder.nodes.pop())
        chain[1].input[1] = builder.constant(np.vstack([weight, rows[0]]))
        add.op_type = "Identity"
        del add.input[1]


def _over_rows(node: onnx.NodeProto, facts: Facts) -> bool:
    axes = facts.constants.get(node.input[1]) if len(node.input) > 1 else None
    return axes is not None and (axes % 3).tolist() == [1]
