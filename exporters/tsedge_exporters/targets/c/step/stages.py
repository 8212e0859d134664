"""Writes the function that computes a layer's new rows, or fuses the layer into the loop that reads it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler import operations as ops
from tsedge_exporters.compiler.layers import NotLocal
from tsedge_exporters.compiler.plan import Plan, Stage
from tsedge_exporters.targets.c.step import formulas, graphs
from tsedge_exporters.targets.c.step.arithmetic import Arithmetic
from tsedge_exporters.targets.c.step.expressions import FLOAT, Buffer, Constant, Load, grid, number
from tsedge_exporters.targets.c.step.fixed_point import FINER_BITS, Number, Storage
from tsedge_exporters.targets.c.step.layer_norm import layer_norm
from tsedge_exporters.targets.c.step.products import Patches, Products
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.step.reductions import Totals
from tsedge_exporters.targets.c.step.rows import Elements, Rows


class Stages:
    def __init__(self, program: Program, plan: Plan, rows: Rows, products: Products) -> None:
        self._program = program
        self._plan = plan
        self._rows = rows
        self._products = products
        self._rounded = plan.quantisation.weights if plan.quantisation else {}

    def write(self, stage: Stage) -> None:
        layer = stage.layer
        operation = layer.operation
        rows = self._rows
        comment = f"{_title(operation)}: {stage.new_rows} new rows of {layer.width}."
        with self._program.function(f"compute_{rows.name(layer)}", comment):
            if isinstance(operation, ops.Linear) and layer not in self._rounded:
                patches = self._patches(stage, operation)
                with rows.new_rows(stage, Storage(FLOAT)) as (buffer, first):
                    self._products.in_floats(patches, operation.weight, operation.bias, buffer, first)
            elif isinstance(operation, ops.Concat):
                rows.store(stage, [(read.columns.size, partial(rows.read, read)) for read in stage.reads])
            else:
                elements = self._elements(stage)
                is_at_hand = isinstance(operation, ops.Samples) and not stage.memory.size
                if is_at_hand or rows.can_fuse(stage):
                    rows.fuse(stage, elements)
                else:
                    rows.store(stage, [(layer.width, elements)])

    def _elements(self, stage: Stage) -> Elements:
        """The new rows as expressions. What those need beforehand is written now."""
        operation = stage.layer.operation
        match operation:
            case ops.Samples():
                return self._samples(stage)
            case ops.Copy():
                return partial(self._rows.read, stage.reads[0])
            case ops.Affine():
                return partial(self._affine, stage, operation)
            case ops.Pool():
                return self._pool(stage, operation)
            case ops.Linear():
                return self._integer_product(stage, operation)
            case ops.Elementwise() if formulas.has_formula(operation):
                return partial(self._elementwise, stage, operation)
            case ops.Operator(name="LayerNormalization"):
                return layer_norm(self._program, self._rows, stage)
        assert isinstance(operation, ops.Operator)
        return graphs.operator(self._program, self._rows, stage, operation)

    def _arithmetic(self, stage: Stage) -> Arithmetic:
        return Arithmetic(self._program, self._rows.exponent(stage.layer))

    def _samples(self, stage: Stage) -> Elements:
        plan = self._plan
        samples = Buffer("samples", FLOAT, plan.hop * plan.channels, home="samples")
        skipped = plan.hop - stage.new_rows  # of a hop that is longer than the window
        return lambda rows, channels: Load(samples, (skipped + rows) * plan.channels + channels)

    def _affine(self, stage: Stage, operation: ops.Affine, rows: Array, features: Array) -> Number:
        (read,) = stage.reads
        gain = _constant(operation.gain, read.columns.shape, features)
        shift = _constant(operation.shift, read.columns.shape, features)
        arithmetic = self._arithmetic(stage)
        return arithmetic.apply("Add", arithmetic.apply("Mul", self._rows.read(read, rows, features), gain), shift)

    def _elementwise(self, stage: Stage, operation: ops.Elementwise, rows: Array, features: Array) -> Number:
        constants = [operand for operand in operation.operands if isinstance(operand, np.ndarray)]
        shape = np.broadcast_shapes(*(read.columns.shape for read in stage.reads), *(one.shape for one in constants))
        operands: list[Number | None] = []
        for operand in operation.operands:
            if isinstance(operand, ops.FromInput):
                read = stage.reads[operand.index]
                operands.append(self._rows.read(read, rows, _before_broadcast(read.columns.shape, shape, features)))
            else:
                operands.append(None if operand is None else _constant(operand, shape, features))
        return self._arithmetic(stage).apply(operation.name, *operands, attributes=operation.attributes)

    def _pool(self, stage: Stage, operation: ops.Pool) -> Elements:
        (read,) = stage.reads
        taps, width = read.columns.shape
        tap, row, feature = grid(taps, stage.new_rows, width)
        totals = Totals(self._program, "max" if operation.kind == "max" else "sum", stage.new_rows * width, taps)
        totals.reduce(row * width + feature, self._rows.read(read, row, tap * width + feature))

        def elements(rows: Array, features: Array) -> Number:
            total = totals.at(rows * width + features)
            return total if operation.kind == "max" else self._arithmetic(stage).apply("Mul", total, number(1 / taps))

        return elements

    def _patches(self, stage: Stage, operation: ops.Linear) -> Patches:
        (read,) = stage.reads
        blocks = len(read.columns)
        inputs_per_block = read.columns.size // blocks

        def at(rows: Array, block: Array, inputs: Array) -> Number:
            return self._rows.read(read, rows, block * inputs_per_block + inputs)

        return Patches(stage.new_rows, blocks, at, self._rows.exponent(read.layer))

    def _integer_product(self, stage: Stage, operation: ops.Linear) -> Elements:
        layer = stage.layer
        results = self._products.in_integers(self._patches(stage, operation), self._rounded[layer])

        def elements(rows: Array, features: Array) -> Number:
            product = results.fixed(rows * layer.width + features, self._rows.exponent(layer) - FINER_BITS)
            if not operation.bias.any():
                return product
            bias = Constant(operation.bias, features % len(operation.bias))
            return self._arithmetic(stage).apply("Add", product, bias)

        return elements


def _before_broadcast(own_shape: Sequence[int], shape: Sequence[int], features: Array) -> Array:
    """For flat indices into `shape`, those into an operand that is broadcast to it."""
    own_indices = np.arange(np.prod(own_shape, dtype=int)).reshape(own_shape)
    indices: Array = np.broadcast_to(own_indices, shape).ravel()[features]
    return indices


def _constant(values: Array, shape: Sequence[int], features: Array) -> Constant:
    return Constant(values.astype(FLOAT).ravel(), _before_broadcast(values.shape, shape, features))


def check_types(plan: Plan) -> None:
    """Raises `NotLocal` for a layer of integers or doubles. Floats can stand for truth values, but round otherwise."""
    for layer in plan.stages:
        operation = layer.operation
        if layer.is_float or not isinstance(operation, ops.Operator):
            continue
        if not (isinstance(operation, ops.Elementwise) and formulas.gives_truth_values(operation)):
            raise NotLocal(f"{operation.name} gives values that are not float32")


def _title(operation: ops.Operation) -> str:
    if isinstance(operation, ops.Linear):
        return f"A product with {' x '.join(map(str, operation.weight.shape))} weights"
    return operation.name if isinstance(operation, ops.Operator) else type(operation).__name__
