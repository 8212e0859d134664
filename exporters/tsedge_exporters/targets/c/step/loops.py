"""Writes the loops that assign an expression to each of many elements."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.step import indices
from tsedge_exporters.targets.c.step.expressions import FLOAT, Constant, Expression, Formula, Load, leaves
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.syntax import block, c_type, float_literal

_PLAIN_CALL = re.compile(r"\w+\([\w{}, .]*\)")  # a formula whose operands, and itself, need no parentheses
_MAX_UNROLLED = 16  # iterations of a loop that is written out whole
_MIN_HOT_ELEMENTS = 256  # from which a microcontroller's loop is worth the flash that unrolling takes
_MAX_COPIES = 9  # of such a loop's body

# Machine code on a Cortex-M4.
_FLOAT_CALL_INSTRUCTIONS = 4  # of one that is inlined, such as `larger`
_LOOP_CODE_BYTES = 18
_OPERATION_CODE_BYTES = 2
_COPIED_OPERATION_CODE_BYTES = 4  # in an unrolled loop, where the addresses are at hand


@dataclass(frozen=True)
class Reduction:
    """Combines the values along axis 0."""

    text: str  # C, with {0} for the total so far and {1} for the next value
    start: Expression


def assign(program: Program, target: Load, value: Expression, reduction: Reduction | None = None) -> None:
    """The addresses of the target and in the expression broadcast against each other. The last axis runs fastest."""
    program.current.statements += assignment(program, target, value, reduction)


def assignment(
    program: Program, target: Load, value: Expression, reduction: Reduction | None = None, outer: Sequence[str] = ()
) -> list[str]:
    """The statements of `assign`. `outer` are the variables of the caller's own loops over the first axes."""
    program.current.writes(target.buffer)
    if reduction is None:
        nest = _Nest(program, [target, value], outer)
        return nest.around(nest.loops, [f"{nest.text(target)} = {nest.text(value)};"])

    nest = _Nest(program, [target, value, reduction.start], outer)
    reducing = [loop for loop in nest.loops if loop.axis == 0]
    others = [loop for loop in nest.loops if loop.axis != 0]
    start = nest.text(reduction.start)
    operand = nest.operand(value, reduction.text)
    if program.processor.has_vectors and math.prod(loop.size for loop in reducing) > _MAX_UNROLLED:
        # Compilers vectorise the innermost loop, so the totals are kept in memory.
        element = nest.text(target)
        update = f"{element} = {reduction.text.format(element, operand)};"
        return [*nest.around(others, [f"{element} = {start};"]), *nest.around([*reducing, *others], [update])]

    update = f"total = {reduction.text.format('total', operand)};"
    body = [
        f"{c_type(target.dtype)} total = {start};",
        *nest.around(reducing, [update], is_reduction=True),
        f"{nest.text(target)} = total;",
    ]
    return nest.around(others, body) if others else [block("", body)]


def address(program: Program, addresses: Array, variables: Sequence[str]) -> str:
    return indices.address_text(addresses, variables, lambda table: program.constant("places", table))


def for_loop(variable: str, size: int, body: Sequence[str]) -> str:
    return block(f"for (int {variable} = 0; {variable} < {size}; {variable}++)", body)


@dataclass(frozen=True)
class _Loop:
    variable: str
    size: int
    axis: int  # of the addresses; one axis may take several loops


class _Nest:
    """The loops for some expressions, and those as C inside the loops."""

    def __init__(self, program: Program, expressions: Sequence[Expression], outer: Sequence[str]) -> None:
        self._program = program
        read = [leaf.addresses for expression in expressions for leaf in leaves(expression)]
        addresses = np.broadcast_arrays(*read)
        self._shape = addresses[0].shape
        self._operations = sum(map(_count_instructions, expressions))

        self.loops: list[_Loop] = []
        for axis in range(len(outer), len(self._shape)):
            for size in indices.loop_sizes(addresses, axis):
                if size > 1:
                    self.loops.append(_Loop(_variable(len(self.loops)), size, axis))
        self._variables = [*outer, *(loop.variable for loop in self.loops)]
        self._sizes = [*self._shape[: len(outer)], *(loop.size for loop in self.loops)]
        program.code_bytes += _LOOP_CODE_BYTES * len(self.loops) + _OPERATION_CODE_BYTES * self._operations

    def around(self, loops: Sequence[_Loop], body: Sequence[str], is_reduction: bool = False) -> list[str]:
        """The statements inside these loops."""
        statements = list(body)
        may_unroll = len(body) == 1
        copies = 1  # of the body, in the machine code
        for loop in reversed(loops):
            statements = [for_loop(loop.variable, loop.size, statements)]
            times = self._unrolling(loop, copies, is_reduction) if may_unroll else 1
            if times > 1:
                statements.insert(0, f"STEP_UNROLL({times})")
            copies *= times
            may_unroll = may_unroll and times == loop.size
        self._program.code_bytes += (copies - 1) * _COPIED_OPERATION_CODE_BYTES * self._operations
        return statements

    def _unrolling(self, loop: _Loop, copies: int, is_reduction: bool) -> int:
        """`copies` are those that the loops inside this one have made of the body."""
        if self._program.processor.has_vectors:
            return loop.size if is_reduction else 1  # so that the loop around it is vectorised
        if math.prod(self._shape) < _MIN_HOT_ELEMENTS:
            return 1
        return max(times for times in range(1, _MAX_COPIES // copies + 1) if loop.size % times == 0)

    def text(self, expression: Expression) -> str:
        if isinstance(expression, Formula):
            return expression.text.format(*(self.operand(one, expression.text) for one in expression.operands))
        if isinstance(expression, Constant) and expression.is_uniform:
            value = expression.values[0].item()
            return float_literal(value) if isinstance(value, float) else str(value)
        if isinstance(expression, Constant):
            array = self._program.constant("constants", expression.values)
        else:
            array = self._program.current.reads(expression.buffer)
        by_loop = np.broadcast_to(expression.addresses, self._shape).reshape(self._sizes)
        return f"{array}[{address(self._program, by_loop, self._variables)}]"

    def operand(self, expression: Expression, within: str) -> str:
        """As `text`, in parentheses where the formula that it goes into could bind more tightly."""
        is_compound = isinstance(expression, Formula) and not _PLAIN_CALL.fullmatch(expression.text)
        text = self.text(expression)
        return f"({text})" if is_compound and not _PLAIN_CALL.fullmatch(within) else text


def _variable(depth: int) -> str:
    letters = "ijklmn"
    return letters[depth] if depth < len(letters) else f"i{depth}"


def _count_instructions(expression: Expression) -> int:
    """Roughly, on a Cortex-M4."""
    if isinstance(expression, Formula):
        is_float_call = expression.dtype == FLOAT and _PLAIN_CALL.fullmatch(expression.text)
        return (_FLOAT_CALL_INSTRUCTIONS if is_float_call else 1) + sum(map(_count_instructions, expression.operands))
    return 0 if isinstance(expression, Constant) and expression.is_uniform else 1
