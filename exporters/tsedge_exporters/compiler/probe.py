"""Learns a graph's shapes and constants by running it, which works where symbolic inference gives up."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime.session import open_session, reason
from tsedge_exporters.graph import assemble, reads

Shape = tuple[int, ...]  # -1 on an axis that grows with the batch
_UNSTEADY = ("Random", "Bernoulli", "Multinomial")


@dataclass(frozen=True)
class Facts:
    shapes: dict[str, Shape]  # of the tensors that depend on the window
    constants: dict[str, Array]
    floats: set[str]  # the float32 tensors


def probe(model: onnx.ModelProto) -> Facts:
    graph = model.graph
    inferred = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type for value in (*inferred.value_info, *inferred.input, *inferred.output)}
    varying, fixed = {value.name for value in graph.input}, []
    constants = {one.name: numpy_helper.to_array(one) for one in graph.initializer if one.name not in varying}
    for node in graph.node:
        outputs = [name for name in node.output if name]
        if (varying.intersection(reads(node)) and node.op_type != "Shape") or node.op_type.startswith(_UNSTEADY):
            varying.update(outputs)
        else:
            fixed += outputs

    def is_tensor(name: str) -> bool:
        return name not in types or types[name].HasField("tensor_type")

    measured, fixed = sorted(filter(is_tensor, varying)), list(filter(is_tensor, fixed))
    nodes = [*graph.node, *(helper.make_node("Shape", [name], [f"{name}/probe"]) for name in measured)]
    wanted = [onnx.ValueInfoProto(name=name) for name in (*(f"{name}/probe" for name in measured), *fixed)]
    session = open_session(assemble(nodes, graph.initializer, graph.input, wanted).SerializeToString(), optimise=False)
    size = [dimension.dim_value for dimension in graph.input[0].type.tensor_type.shape.dim[1:]]
    try:
        two, three = (session.run(None, {graph.input[0].name: np.ones((n, *size), np.float32)}) for n in (2, 3))
    except Exception as error:  # onnxruntime's errors share no other base class
        raise TsedgeError(
            f"the graph runs at one batch size only; save it with a dynamic batch axis ({reason(error)})"
        ) from None
    # An axis of k rows for each window is marked -k.
    shapes = {
        name: tuple(np.where(a == b, a, a - b).tolist()) for name, a, b in zip(measured, two, three, strict=False)
    }
    constants |= {
        name: a
        for name, a, b in zip(fixed, two[len(measured) :], three[len(measured) :], strict=True)
        if np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    }
    return Facts(
        shapes,
        constants,
        {name for name, kind in types.items() if kind.tensor_type.elem_type == onnx.TensorProto.FLOAT},
    )
