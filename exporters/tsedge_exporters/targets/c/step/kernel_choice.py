"""Chooses the kernel for a matrix product: the cheapest of those whose sums fit in the processor's registers."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.processors import Processor
from tsedge_exporters.targets.c.step.kernels import (
    DotKernel,
    FloatKernel,
    IntegerKernel,
    Kernel,
    SparseKernel,
    VectorKernel,
    block_starts,
)

_MAX_FLOAT_ROWS = 4  # of a dense block on a microcontroller, where each row takes RAM for its patch
_MAX_FLOAT_PANEL = 8
_MAX_FLOAT_SUMS = 20  # of 32 registers; the others hold inputs and weights
_FLOAT_TURNS = (1, 2, 4)
_INTEGER_TURNS = (8, 16)
_MAX_SPARSE_ROWS = 8
_MAX_INTEGER_ROWS = 3  # with more, an Arm's 14 registers do not hold the sums, the weights and the pointers
_MAX_SPARSE_INTEGER_ROWS = 4
_MAX_VECTORS = 4  # in a panel
_SPARE_REGISTERS = 2
_INSTRUCTIONS_PER_CODE_BYTE = 2  # that must be saved in each step, for more code to be worth its flash
_GATHER_CODE_BYTES = 150


@dataclass(frozen=True)
class Blocks:
    """Rows that one kernel computes, a block at a time."""

    kernel: Kernel
    starts: tuple[int, ...]  # the first row of each block


def choose(processor: Processor, row_count: int, weight: Array, in_program: set[Kernel]) -> list[Blocks]:
    """`weight` is (inputs, outputs), in float32 or int8."""
    if processor.has_vectors:
        kernels = _with_vectors(processor, row_count, weight.shape[1])
    else:
        kernels = _without_vectors(row_count, weight)

    def cost(way: list[Blocks]) -> float:
        instructions = sum(len(blocks.starts) * blocks.kernel.cost(weight) for blocks in way)
        if processor.has_vectors:
            return instructions
        new_kernels = [blocks.kernel for blocks in way if blocks.kernel not in in_program]
        new_code_bytes = sum(kernel.code_bytes for kernel in new_kernels) + _GATHER_CODE_BYTES * len(way)
        return instructions + _INSTRUCTIONS_PER_CODE_BYTE * new_code_bytes

    return min((way for kernel in kernels for way in _ways_to_cover(row_count, kernel)), key=cost)


def _ways_to_cover(row_count: int, kernel: Kernel) -> Iterator[list[Blocks]]:
    """The last block may overlap the one before it, or be left to a lower kernel for the same weights."""
    starts = tuple(block_starts(row_count, kernel.rows).tolist())
    yield [Blocks(kernel, starts)]
    if left_over := row_count % kernel.rows:
        yield [Blocks(kernel, starts[:-1]), Blocks(replace(kernel, rows=left_over), (row_count - left_over,))]


def _up_to(*limits: int) -> range:
    return range(1, min(limits) + 1)


def _without_vectors(row_count: int, weight: Array) -> Iterator[Kernel]:
    inputs, outputs = weight.shape
    is_integer = weight.dtype == np.int8
    if is_integer:
        for rows, turn in itertools.product(_up_to(row_count, _MAX_INTEGER_ROWS), _INTEGER_TURNS):
            yield IntegerKernel(rows, IntegerKernel.PANEL, turn)
    else:
        for rows, turn in itertools.product(_up_to(row_count, _MAX_FLOAT_ROWS), _FLOAT_TURNS):
            panels = _up_to(outputs, _MAX_FLOAT_PANEL, _MAX_FLOAT_SUMS // rows) if inputs % turn == 0 else ()
            yield from (FloatKernel(rows, panel, turn) for panel in panels)
    if inputs <= SparseKernel.MAX_INPUTS and weight.any():
        most_rows = _MAX_SPARSE_INTEGER_ROWS if is_integer else _MAX_SPARSE_ROWS
        yield from (SparseKernel(rows, 1, is_integer) for rows in _up_to(row_count, most_rows))


def _with_vectors(processor: Processor, row_count: int, outputs: int) -> Iterator[Kernel]:
    registers = processor.float_registers - _SPARE_REGISTERS
    lanes = min(processor.lanes, 1 << (outputs.bit_length() - 1))
    for vectors in _up_to(outputs // lanes, _MAX_VECTORS):
        for rows in _up_to(row_count, registers // vectors - 1):  # one more row's worth holds the weights
            yield VectorKernel(rows, vectors * lanes, lanes)
    for rows in _up_to(row_count, _MAX_VECTORS):
        for panel in _up_to(outputs, registers // rows - 1):
            yield DotKernel(rows, panel, processor.lanes)
