"""Writes a matrix product: for each block of rows, gather their patches and call a kernel."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.quantise import Rounded
from tsedge_exporters.targets.c.step import fixed_point, kernel_choice
from tsedge_exporters.targets.c.step.expressions import (
    FLOAT,
    INT16,
    INT32,
    Buffer,
    Constant,
    Expression,
    Load,
    formula,
    grid,
    number,
)
from tsedge_exporters.targets.c.step.fixed_point import INT16_BOUND, INT32_BOUND, Fixed, Number
from tsedge_exporters.targets.c.step.kernels import IntegerKernel, Kernel, block_starts
from tsedge_exporters.targets.c.step.loops import Reduction, address, assign, assignment, for_loop
from tsedge_exporters.targets.c.step.program import Program

_CALL_CODE_BYTES = 60  # on a Cortex-M4, with its loop


@dataclass(frozen=True)
class Patches:
    """The left side of a product: (rows, blocks, inputs), where the inputs of all groups follow one another."""

    rows: int
    blocks: int
    at: Callable[[Array, Array, Array], Number]  # from the row, block and input of each element
    exponent: int = 0  # for an integer product, the one at which int16 holds them if they come as floats


class Products:
    """Results are (rows, blocks, outputs)."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._kernels: set[Kernel] = set()

    def in_floats(self, patches: Patches, weight: Array, bias: Array, results: Buffer, first: int = 0) -> None:
        """`weight` is (inputs, outputs) or (groups, inputs, outputs). The results begin at address `first`."""

        def at(rows: Array, blocks: Array, inputs: Array) -> Expression:
            return fixed_point.as_float(patches.at(rows, blocks, inputs))

        self._multiply(patches, at, weight.astype(FLOAT), bias.astype(FLOAT), results, first)

    def in_integers(self, patches: Patches, weight: Rounded) -> "IntegerResults":
        integers = weight.integers
        sum_of_weights = max(1, int(np.abs(integers.astype(int)).sum(axis=-2).max()))
        largest_input = min(INT16_BOUND, INT32_BOUND // sum_of_weights)

        def narrow(rows: Array, blocks: Array, inputs: Array) -> Fixed:
            value = patches.at(rows, blocks, inputs)
            if not isinstance(value, Fixed) or value.bound > INT16_BOUND:
                value = Fixed(fixed_point.as_int16(value, patches.exponent), patches.exponent, INT16_BOUND)
            return fixed_point.within(value, largest_input)

        def at(rows: Array, blocks: Array, inputs: Array) -> Expression:
            return narrow(rows, blocks, inputs).integer

        outputs = weight.scale.size
        if integers.shape == (len(integers), 1):  # a panel has two outputs
            integers = np.repeat(integers, IntegerKernel.PANEL, axis=1)
        row_size = integers.size // integers.shape[-2]
        sums = self._program.buffer("sums", INT32, patches.rows * patches.blocks * row_size)
        self._multiply(patches, at, integers, None, sums, first=0)
        example = narrow(*grid(1, 1, 1))
        return IntegerResults(
            sums, row_size // outputs, weight.scale.ravel(), example.exponent, example.bound * sum_of_weights
        )

    def _multiply(
        self,
        patches: Patches,
        at: Callable[[Array, Array, Array], Expression],
        weight: Array,
        bias: Array | None,
        results: Buffer,
        first: int,
    ) -> None:
        self._program.multiply_adds += patches.rows * patches.blocks * int(np.count_nonzero(weight))
        if weight.ndim == 3:
            self._by_groups(patches, at, weight, bias, results, first)
        else:
            self._by_kernel(patches, at, weight, bias, results, first)

    def _by_groups(
        self,
        patches: Patches,
        at: Callable[[Array, Array, Array], Expression],
        weight: Array,
        bias: Array | None,
        results: Buffer,
        first: int,
    ) -> None:
        """Groups are nearly always too small for a kernel: in a depthwise convolution each is one channel."""
        groups, input_count, output_count = weight.shape
        inputs, rows, blocks, group, outputs = grid(input_count, patches.rows, patches.blocks, groups, output_count)
        column = group * output_count + outputs
        width = groups * output_count
        weights = Constant(np.moveaxis(weight, 1, 0).ravel(), inputs * width + column)
        x = at(rows, blocks, group * input_count + inputs)
        if bias is None:
            product = formula("(int32_t){0} * {1}", x, weights, dtype=INT32)
            start = number(0, INT32)
        else:
            product = formula("{0} * {1}", x, weights)
            start = Constant(bias, column)
        target = Load(results, first + (rows * patches.blocks + blocks) * width + column)
        assign(self._program, target, product, Reduction("{0} + {1}", start))

    def _by_kernel(
        self,
        patches: Patches,
        at: Callable[[Array, Array, Array], Expression],
        weight: Array,
        bias: Array | None,
        results: Buffer,
        first: int,
    ) -> None:
        program = self._program
        input_count, outputs = weight.shape
        # A kernel runs along the longer of the two axes, and a loop along the other.
        along_blocks = patches.blocks > patches.rows
        longer = max(patches.rows, patches.blocks)
        kernel = kernel_choice.choose(program.processor, longer, weight, self._kernels)
        self._kernels.add(kernel)
        program.define(kernel.name, kernel.source(), kernel.code_bytes)
        program.code_bytes += _CALL_CODE_BYTES

        starts = block_starts(longer, kernel.rows)
        outer_sizes = {"outer": min(patches.rows, patches.blocks), "block": len(starts)}
        across, block, in_block, inputs = grid(*outer_sizes.values(), kernel.rows, input_count)
        along = starts[block] + in_block
        rows, blocks = (across, along) if along_blocks else (along, across)
        variables = list(outer_sizes)

        statements, patch_arguments = self._gather(kernel, at(rows, blocks, inputs), weight, variables, outer_sizes)
        result_addresses = first + (rows * patches.blocks + blocks) * outputs
        arguments = [
            *patch_arguments,
            kernel.padded(input_count),
            *(program.constant(role, array, aligned=True) for role, array in kernel.pack(weight, bias).items()),
            outputs,
            f"{program.current.writes(results)} + {address(program, result_addresses[:, :, 0, 0], variables)}",
            outputs if along_blocks else outputs * patches.blocks,
        ]
        statements.append(f"{kernel.name}({', '.join(map(str, arguments))});")
        for variable, size in reversed(outer_sizes.items()):
            if size > 1:
                statements = [for_loop(variable, size, statements)]
        program.current.statements += statements

    def _gather(
        self, kernel: Kernel, value: Expression, weight: Array, variables: list[str], outer_sizes: dict[str, int]
    ) -> tuple[list[str], list[str | int]]:
        """The statements that lay out the patches of one block, and the arguments by which the kernel finds them."""
        program = self._program
        input_count = len(weight)
        if isinstance(value, Load) and value.dtype == FLOAT and (kernel.reads_whole_rows or kernel.rows == 1):
            addresses = np.broadcast_to(value.addresses, (*outer_sizes.values(), kernel.rows, input_count))
            steps = np.unique(np.diff(addresses, axis=2))
            if len(steps) <= 1 and np.all(np.diff(addresses, axis=3) == 1):  # they can be read where they are
                start = f"{program.current.reads(value.buffer)} + {address(program, addresses[:, :, 0, 0], variables)}"
                return [], [start, int(steps.sum())] if kernel.reads_whole_rows else [start]

        dtype = INT16 if weight.dtype == np.int8 else FLOAT
        gathered = program.buffer("patches", dtype, kernel.rows * kernel.padded(input_count))
        _, _, in_block, inputs = grid(1, 1, kernel.rows, input_count)
        target = Load(gathered, kernel.patch_addresses(in_block, inputs, input_count))
        statements = assignment(program, target, value, outer=variables)
        return statements, [gathered.name, input_count] if kernel.reads_whole_rows else [gathered.name]


@dataclass(frozen=True)
class IntegerResults:
    """The sums of an integer product, before the scale of each output's weights is applied."""

    sums: Buffer
    spacing: int  # between two results
    scale: Array
    exponent: int
    bound: int

    def fixed(self, elements: Array, exponent: int) -> Fixed:
        """`elements` are flat indices into (rows, blocks, outputs)."""
        unscaled = Fixed(Load(self.sums, elements * self.spacing), self.exponent, self.bound)
        return fixed_point.times(unscaled, Constant(self.scale, elements % len(self.scale)), exponent)

    def floats(self, elements: Array) -> Expression:
        scale = Constant((self.scale * 2.0**self.exponent).astype(FLOAT), elements % len(self.scale))
        return formula("(float){0} * {1}", Load(self.sums, elements * self.spacing), scale)
