"""The parts of a step that are written from ONNX graphs: the tail, and operators that have no code of their own."""

from collections.abc import Mapping, Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.operations import FromInput, Operator
from tsedge_exporters.compiler.plan import Plan, Result, Stage, WindowRows
from tsedge_exporters.graph import Builder, assemble, float_value
from tsedge_exporters.targets.c.graph_code.generate import GraphCode, graph_code, tail_code
from tsedge_exporters.targets.c.step import fixed_point
from tsedge_exporters.targets.c.step.expressions import FLOAT, Buffer, Load, grid
from tsedge_exporters.targets.c.step.loops import assign
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.step.rings import Rings
from tsedge_exporters.targets.c.step.rows import Elements, Rows


def operator(program: Program, rows: Rows, stage: Stage, operation: Operator) -> Elements:
    """Runs one ONNX operator on a copy of the rows that it reads."""
    inputs = []
    for read in stage.reads:
        row, feature = grid(stage.new_rows, read.columns.size)
        buffer = program.buffer("operand", FLOAT, stage.new_rows * read.columns.size)
        value = fixed_point.as_float(rows.read(read, row, feature))
        assign(program, Load(buffer, row * read.columns.size + feature), value)
        inputs.append(buffer)

    builder = Builder("operator")
    declared = [float_value(f"input{at}", [stage.new_rows, *read.columns.shape]) for at, read in enumerate(stage.reads)]
    operands = [declared[one.index].name if isinstance(one, FromInput) else one for one in operation.operands]
    output = builder.add(operation.name, *("" if one is None else one for one in operands), **operation.attributes)
    model = assemble(builder.nodes, builder.constants, declared, [float_value(output, None)])

    width = stage.layer.width
    result = program.buffer("result", FLOAT, stage.new_rows * width)
    name = f"{rows.name(stage.layer)}_operator"
    _call(program, name, graph_code(model, name, program.processor), inputs, [result])
    return lambda new_rows, features: Load(result, new_rows * width + features)


def tail(
    program: Program, plan: Plan, rows: Rows, rings: Rings, graph_inputs: Mapping[str, Array]
) -> dict[str, Buffer]:
    """Returns the step's outputs."""
    inputs = []
    for name in plan.tail.streamed_inputs:
        with program.function("prepare_tail", "An input of the tail, for the window that ends.", only_to_decide=True):
            inputs.append(_tail_input(program, plan.results[name], rows, rings))

    rounded = plan.quantisation.tail if plan.quantisation else {}
    code = tail_code(plan.tail, "tail", graph_inputs, rounded, program.processor)
    outputs = {
        name: program.buffer(_output_name(name), FLOAT, size, "outputs") for name, size in code.output_sizes.items()
    }
    with program.function("run_tail", "What runs once for each decision, as it is.", only_to_decide=True):
        _call(program, "tail", code, inputs, list(outputs.values()))
    return outputs


def _tail_input(program: Program, result: Result, rows: Rows, rings: Rings) -> Buffer:
    if isinstance(result, WindowRows):
        read = result.read
        steps = len(read.places)
        features_before_time = int(np.prod(read.columns.shape[: result.time_axis - 1]))
        features_after_time = read.columns.size // features_before_time
        before, step, after = grid(features_before_time, steps, features_after_time)
        value = fixed_point.as_float(rows.read(read, step, before * features_after_time + after))
        addresses = (before * steps + step) * features_after_time + after
    else:
        value = rings.result(result)
        addresses = np.arange(result.columns.size)
    buffer = program.buffer("tail_input", FLOAT, addresses.size)
    assign(program, Load(buffer, addresses), value)
    return buffer


def _output_name(name: str) -> str:
    """A task may name an output anything, such as `double`."""
    letters = "".join(letter for letter in name if letter.isascii() and letter.isalnum())
    return f"{letters.lstrip('0123456789')}_output".lstrip("_")


def _call(program: Program, name: str, code: GraphCode, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
    program.define(name, code.source.strip(), code.code_bytes)
    program.graph_constant_bytes += code.constant_bytes
    program.multiply_adds += code.multiply_adds
    function = program.current
    input_names = [function.reads(buffer) for buffer in inputs]
    output_names = [function.writes(buffer) for buffer in outputs]
    work = {dtype: function.writes(program.buffer("scratch", dtype, count)) for dtype, count in code.work.items()}
    function.statements.append(code.call(input_names, output_names, work))
