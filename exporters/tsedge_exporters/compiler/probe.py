"""Learns a graph's shapes and constants by running it, which works where symbolic inference gives up."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime.session import error_gist, open_session
from tsedge.storage.tensor_names import WINDOW
from tsedge_exporters.graph import assemble, reads, sizes_after_batch

Shape = tuple[int, ...]  # an axis that has k entries for each window of the batch is -k

_RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial")  # how their names start
_BATCH_SIZES = (2, 3)  # one window apart; at a size of 1, Squeeze would drop the batch axis


@dataclass(frozen=True)
class Probed:
    shapes: dict[str, Shape]  # of the tensors that depend on an input
    constants: dict[str, Array]
    floats: set[str]  # the float32 tensors


def probe(model: onnx.ModelProto) -> Probed:
    graph = model.graph
    inferred = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type for value in (*inferred.value_info, *inferred.input, *inferred.output)}
    no_tensors = {name for name, kind in types.items() if not kind.HasField("tensor_type")}  # such as sequences
    floats = {name for name, kind in types.items() if kind.tensor_type.elem_type == onnx.TensorProto.FLOAT}

    varying = _varying(graph)
    computed = {name for node in graph.node for name in node.output if name}
    shape_outputs = {name: f"{name}/probe" for name in sorted(varying - no_tensors)}
    fixed = sorted(computed - varying - no_tensors)

    nodes = list(graph.node)
    for name, output in shape_outputs.items():
        nodes.append(helper.make_node("Shape", [name], [output]))
    outputs = [onnx.ValueInfoProto(name=name) for name in (*shape_outputs.values(), *fixed)]
    smaller, larger = _run_twice(assemble(nodes, graph.initializer, graph.input, outputs))

    shapes = {}
    for name, output in shape_outputs.items():
        growth = larger[output] - smaller[output]
        shapes[name] = tuple(np.where(growth == 0, smaller[output], -growth).tolist())

    constants = {}
    for initializer in graph.initializer:
        if initializer.name not in varying:  # one that has an input's name is only that input's default
            constants[initializer.name] = numpy_helper.to_array(initializer)
    for name in fixed:
        if np.array_equal(smaller[name], larger[name], equal_nan=smaller[name].dtype.kind == "f"):
            constants[name] = smaller[name]
    return Probed(shapes, constants, floats)


def _varying(graph: onnx.GraphProto) -> set[str]:
    """The values that depend on the numbers in an input, or on chance. An input's shape alone does not count."""
    varying = {value.name for value in graph.input}
    for node in graph.node:
        reads_numbers = node.op_type != "Shape" and varying.intersection(reads(node))
        if reads_numbers or node.op_type.startswith(_RANDOM_OPERATORS):
            varying.update(name for name in node.output if name)
    return varying


def _run_twice(model: onnx.ModelProto) -> list[dict[str, Array]]:
    """The outputs by name, at each of two batch sizes."""
    session = open_session(model.SerializeToString(), optimise=False)
    names = [value.name for value in model.graph.output]
    window_shape = sizes_after_batch(model.graph.input[0])
    results = []
    for batch in _BATCH_SIZES:
        try:
            values = session.run(names, {WINDOW: np.ones((batch, *window_shape), np.float32)})
        except Exception as error:  # onnxruntime's errors share no other base class
            raise TsedgeError(
                f"the graph runs at one batch size only; save it with a dynamic batch axis ({error_gist(error)})"
            ) from None
        results.append(dict(zip(names, values, strict=True)))
    return results
