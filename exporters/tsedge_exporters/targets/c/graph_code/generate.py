"""From an ONNX graph to its C source."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.tail import Tail
from tsedge_exporters.targets.c.graph_code import memory
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.source import Writer
from tsedge_exporters.targets.c.graph_code.tensors import FLOAT, DType, Storage, Tensor
from tsedge_exporters.targets.c.graph_code.walk import RoundedWeights, walk
from tsedge_exporters.targets.c.processors import MICROCONTROLLER, Processor


@dataclass(frozen=True)
class GraphCode:
    """Static definitions that need `step_code.HEADERS`. Each of their names starts with `name`."""

    name: str  # of the function that computes the graph
    source: str
    output_sizes: Mapping[str, int]  # the floats in each output, in order
    work: Mapping[DType, int]  # the elements of scratch memory that it needs, for each type
    constant_bytes: int
    code_bytes: int  # an estimate, for a Cortex-M4
    multiply_adds: int  # of matrix products, convolutions and recurrent layers

    def call(self, inputs: Sequence[str], outputs: Sequence[str], work: Mapping[DType, str]) -> str:
        """A statement, from an expression for each flat array. No two may overlap. The inputs are not written."""
        return f"{self.name}({', '.join([*inputs, *outputs, *(work[dtype] for dtype in self.work)])});"


def graph_code(model: onnx.ModelProto, name: str, processor: Processor = MICROCONTROLLER) -> GraphCode:
    """For a graph in tsedge's opset whose inputs and outputs are float32. Its inputs must have fixed shapes."""
    inputs = {}
    for value in model.graph.input:
        inputs[value.name] = Tensor.empty(FLOAT, [size.dim_value for size in value.type.tensor_type.shape.dim])
        assert inputs[value.name].size, "an input has no fixed shape"
    return _generate(model.graph, name, inputs, constants={}, rounded={}, processor=processor)


def tail_code(
    tail: Tail,
    name: str,
    graph_inputs: Mapping[str, Array],
    rounded: RoundedWeights,
    processor: Processor = MICROCONTROLLER,
) -> GraphCode:
    """For one window. Its inputs are the tail's streamed ones. The others are `graph_inputs`, or their defaults.

    The weights in `rounded` lie in flash as int8.
    """
    inputs = {streamed: Tensor.empty(FLOAT, (1, *shape)) for streamed, shape in tail.streamed_inputs.items()}
    constants = {tail.batch_size_input: Tensor.constant(np.ones(1, np.int64))}
    for value in tail.other_inputs:
        if value.name in graph_inputs:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            constants[value.name] = Tensor.constant(np.asarray(graph_inputs[value.name], dtype))
    return _generate(tail.model.graph, name, inputs, constants, rounded, processor)


def _generate(
    graph: onnx.GraphProto,
    name: str,
    inputs: Mapping[str, Tensor],
    constants: Mapping[str, Tensor],
    rounded: RoundedWeights,
    processor: Processor,
) -> GraphCode:
    program = Program(processor.lanes)
    results = walk(program, graph, {**inputs, **constants}, rounded)
    input_names = {tensor.storage: f"input{index}" for index, tensor in enumerate(inputs.values())}
    output_names: dict[Storage, str] = {}
    for result in results:
        assert result.dtype == FLOAT, "an output is not float32"
        # A result that has an array to itself is computed right in the caller's.
        is_shared = result.is_constant or result.storage in input_names or result.storage in output_names
        output = result if result.fills_storage and not is_shared else program.copy(result)
        output_names[output.storage] = f"output{len(output_names)}"

    calls = memory.needed_calls(program.calls, output_names)
    layout = memory.lay_out(calls, input_names, output_names)
    writer = Writer(name, layout, input_names, output_names)
    source = writer.source(calls)
    return GraphCode(
        name=name,
        source=source,
        output_sizes={value.name: result.size for value, result in zip(graph.output, results, strict=True)},
        work=layout.work,
        constant_bytes=writer.constant_bytes,
        code_bytes=writer.code_bytes,
        multiply_adds=sum(call.multiply_adds * math.prod(loop.passes for loop in call.loops) for call in calls),
    )
