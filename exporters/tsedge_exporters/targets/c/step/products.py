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
from tsedge_exporters.targets.c.step.kernel_choice import Blocks
from tsedge_exporters.targets.c.step.kernels import IntegerKernel, Kernel
from tsedge_exporters.targets.c.step.loops import Reduction, address, assign, assignment, for_loop
from tsedge_exporters.targets.c.step.program import Program

_CALL_CODE_BYTES = 60  # on a Cortex-M4, with its loop
_OUTER_VARIABLES = ("outer", "block")


@dataclass(frozen=True)
class Patches:
    """The left side of a product: (rows, blocks, inputs), where the inputs of all groups follow one another."""

    rows: int
    blocks: int
    at: Callable[[Array, Array, Array], Number]  # from the row, block and input of each element
    exponent: int = 0  # for an integer product, the one at which int16 holds them if they come in another form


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


@dataclass(frozen=True)
class _Product:
    """In float32, or of int16 patches and int8 weights."""

    rows: int
    blocks: int
    patch_at: Callable[[Array, Array, Array], Expression]
    weight: Array  # (inputs, outputs), or (groups, inputs, outputs)
    bias: Array | None  # None in integers
    results: Buffer
    first_result: int  # its address

    @property
    def width(self) -> int:
        """The outputs of all groups."""
        return int(self.weight.size // self.weight.shape[-2])

    def result_addresses(self, rows: Array, blocks: Array) -> Array:
        """Of the first output."""
        addresses: Array = self.first_result + (rows * self.blocks + blocks) * self.width
        return addresses


class Products:
    """Results are (rows, blocks, outputs)."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._kernels: set[Kernel] = set()

    def in_floats(self, patches: Patches, weight: Array, bias: Array, results: Buffer, first: int = 0) -> None:
        """`weight` is (inputs, outputs) or (groups, inputs, outputs). The results begin at address `first`."""

        def at(rows: Array, blocks: Array, inputs: Array) -> Expression:
            return fixed_point.as_float(patches.at(rows, blocks, inputs))

        self._write(
            _Product(patches.rows, patches.blocks, at, weight.astype(FLOAT), bias.astype(FLOAT), results, first)
        )

    def in_integers(self, patches: Patches, weight: Rounded) -> IntegerResults:
        integers = weight.integers
        sum_of_weights = max(1, int(np.abs(integers.astype(int)).sum(axis=-2).max()))
        largest_input = min(INT16_BOUND, INT32_BOUND // sum_of_weights)  # with which no sum can overflow

        def narrow(rows: Array, blocks: Array, inputs: Array) -> Fixed:
            value = patches.at(rows, blocks, inputs)
            if not (isinstance(value, Fixed) and value.is_int16):
                value = fixed_point.narrowed(value, patches.exponent)
            return fixed_point.within(value, largest_input)

        def at(rows: Array, blocks: Array, inputs: Array) -> Expression:
            return narrow(rows, blocks, inputs).integer

        has_one_output = integers.shape[1:] == (1,)  # which is too few for a panel, and so is computed twice
        spacing = IntegerKernel.PANEL if has_one_output else 1
        sums = self._program.buffer("sums", INT32, patches.rows * patches.blocks * weight.scale.size * spacing)
        self._write(_Product(patches.rows, patches.blocks, at, integers.repeat(spacing, axis=-1), None, sums, 0))
        any_input = narrow(*grid(1, 1, 1))
        return IntegerResults(sums, spacing, weight.scale.ravel(), any_input.exponent, any_input.bound * sum_of_weights)

    def _write(self, product: _Product) -> None:
        program = self._program
        multiply_adds = product.rows * product.blocks * int(np.count_nonzero(product.weight))
        program.multiply_adds += multiply_adds
        if product.bias is None:
            program.integer_multiply_adds += multiply_adds
        if product.weight.ndim == 3:
            self._by_groups(product)
            return
        longer_axis = max(product.rows, product.blocks)
        chosen = kernel_choice.choose(program.processor, longer_axis, product.weight, self._kernels)
        tallest = chosen[0].kernel
        dtype = INT16 if product.bias is None else FLOAT
        gathered = program.buffer("patches", dtype, tallest.rows * tallest.padded(len(product.weight)))
        for blocks in chosen:
            self._by_kernel(product, blocks, gathered)

    def _by_groups(self, product: _Product) -> None:
        """Groups are nearly always too small for a kernel: in a depthwise convolution each is one channel."""
        groups, input_count, output_count = product.weight.shape
        inputs, rows, blocks, group, outputs = grid(input_count, product.rows, product.blocks, groups, output_count)
        column = group * output_count + outputs
        weights = Constant(np.moveaxis(product.weight, 1, 0).ravel(), inputs * product.width + column)
        x = product.patch_at(rows, blocks, group * input_count + inputs)
        if product.bias is None:
            term = formula("{0} * {1}", x, weights, dtype=INT32)
            start = number(0, INT32)
        else:
            term = formula("{0} * {1}", x, weights)
            start = Constant(product.bias, column)
        target = Load(product.results, product.result_addresses(rows, blocks) + column)
        assign(self._program, target, term, Reduction("{0} + {1}", start))

    def _by_kernel(self, product: _Product, chosen: Blocks, gathered: Buffer) -> None:
        """The kernel runs along the longer of the rows and the blocks, and an outer loop along the other."""
        program = self._program
        kernel = chosen.kernel
        self._kernels.add(kernel)
        program.define(kernel.name, kernel.source(), kernel.code_bytes)
        program.code_bytes += _CALL_CODE_BYTES

        input_count, outputs = product.weight.shape
        shape = (min(product.rows, product.blocks), len(chosen.starts), kernel.rows, input_count)
        across, block, in_block, inputs = grid(*shape)
        along = np.array(chosen.starts)[block] + in_block
        along_blocks = product.blocks > product.rows
        rows, blocks = (across, along) if along_blocks else (along, across)

        statements, patch_arguments = self._gather(kernel, product.patch_at(rows, blocks, inputs), shape, gathered)
        packed = kernel.pack(product.weight, product.bias)
        arguments = [
            *patch_arguments,
            kernel.padded(input_count),
            *(program.constant(role, array, aligned=True) for role, array in packed.items()),
            outputs,
            self._pointer(program.current.writes(product.results), product.result_addresses(rows, blocks)),
            outputs if along_blocks else outputs * product.blocks,
        ]
        statements.append(f"{kernel.name}({', '.join(map(str, arguments))});")
        for variable, size in reversed(list(zip(_OUTER_VARIABLES, shape, strict=False))):
            if size > 1:
                statements = [for_loop(variable, size, statements)]
        program.current.statements += statements

    def _gather(
        self, kernel: Kernel, value: Expression, shape: tuple[int, int, int, int], gathered: Buffer
    ) -> tuple[list[str], list[str | int]]:
        """The statements that lay out the patches of one block, and the arguments by which the kernel finds them."""
        input_count = shape[-1]
        if isinstance(value, Load) and value.dtype == FLOAT and (kernel.reads_whole_rows or kernel.rows == 1):
            addresses = np.broadcast_to(value.addresses, shape)
            steps = np.unique(np.diff(addresses, axis=2))
            if len(steps) <= 1 and np.all(np.diff(addresses, axis=3) == 1):  # they can be read where they are
                start = self._pointer(self._program.current.reads(value.buffer), addresses)
                return [], [start, int(steps.sum())] if kernel.reads_whole_rows else [start]

        _, _, in_block, inputs = grid(1, 1, kernel.rows, input_count)
        target = Load(gathered, kernel.patch_addresses(in_block, inputs, input_count))
        statements = assignment(self._program, target, value, outer=_OUTER_VARIABLES)
        return statements, [gathered.name, input_count] if kernel.reads_whole_rows else [gathered.name]

    def _pointer(self, array: str, addresses: Array) -> str:
        """To the first element of a block, within the outer loops."""
        return f"{array} + {address(self._program, addresses[:, :, 0, 0], _OUTER_VARIABLES)}".removesuffix(" + 0")
