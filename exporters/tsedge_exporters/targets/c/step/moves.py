"""Moves runs of elements within and between buffers, to carry rows and rings on to the next step."""

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.step.expressions import Buffer
from tsedge_exporters.targets.c.step.loops import address, for_loop
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.syntax import c_type

_MAX_RUNS = 4  # that are moved one by one; more go through a table, a row at a time

# Machine code on a Cortex-M4.
_FUNCTION_CODE_BYTES = 90
_CALL_CODE_BYTES = 16

_FOUR_AT_A_TIME = """\
/* As memmove where `to` is the lower address. That moves single bytes in the C libraries of small chips. */
STEP_FUNCTION void {name}({type} *to, const {type} *from, int count) {{
    for (; count >= 4; count -= 4, to += 4, from += 4) {{
        const {type} first = from[0], second = from[1], third = from[2], fourth = from[3];
        to[0] = first;
        to[1] = second;
        to[2] = third;
        to[3] = fourth;
    }}
    if (count > 0) to[0] = from[0];
    if (count > 1) to[1] = from[1];
    if (count > 2) to[2] = from[2];
}}"""
_BY_THE_LIBRARY = """\
static inline void {name}({type} *to, const {type} *from, int count) {{
    memmove(to, from, (size_t)count * sizeof *to);
}}"""


def move_rows(program: Program, target: Buffer, source: Buffer, places: Array, width: int) -> None:
    """Row i of the target becomes row `places[i]` of the source. Within one buffer, no row may move backwards."""
    rows = np.arange(len(places))
    if target is source:
        assert np.all(places >= rows)
        rows = rows[places != rows]
    if not len(rows):
        return
    name = f"move_{target.dtype.name}"
    template = _BY_THE_LIBRARY if program.processor.has_vectors else _FOUR_AT_A_TIME
    program.define(name, template.format(name=name, type=c_type(target.dtype)), _FUNCTION_CODE_BYTES)
    function = program.current

    def call(to: object, from_: object, count: int) -> str:
        program.code_bytes += _CALL_CODE_BYTES
        return f"{name}({function.writes(target)} + {to}, {function.reads(source)} + {from_}, {count});"

    breaks = np.flatnonzero((np.diff(rows) != 1) | (np.diff(places[rows]) != 1)) + 1
    runs = np.split(rows, breaks)
    if len(runs) <= _MAX_RUNS:
        function.statements += [call(run[0] * width, places[run[0]] * width, len(run) * width) for run in runs]
    else:
        to = address(program, rows * width, ["row"])
        from_ = address(program, places[rows] * width, ["row"])
        function.statements.append(for_loop("row", len(rows), [call(to, from_, width)]))
