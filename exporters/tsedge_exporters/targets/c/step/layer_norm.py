"""Layer normalisation, which `edge-rocket` applies to every patch and so needs fast."""

import math

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.operations import Operator
from tsedge_exporters.compiler.plan import Stage
from tsedge_exporters.targets.c.step import fixed_point
from tsedge_exporters.targets.c.step.arithmetic import Arithmetic
from tsedge_exporters.targets.c.step.expressions import (
    FLOAT,
    INT16,
    INT32,
    INT64,
    Constant,
    Load,
    formula,
    grid,
    number,
)
from tsedge_exporters.targets.c.step.fixed_point import INT32_BOUND, Fixed, Number, Storage
from tsedge_exporters.targets.c.step.loops import Reduction, assign
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.step.reductions import Totals
from tsedge_exporters.targets.c.step.rows import Elements, Rows

_DEFAULT_EPSILON = 1e-5  # in ONNX
_GAIN_BITS = 30  # of the largest gain, as an integer


def layer_norm(program: Program, rows: Rows, stage: Stage) -> Elements:
    """Writes the mean and the gain of each group of features that is normalised together."""
    operation = stage.layer.operation
    assert isinstance(operation, Operator)
    (read,) = stage.reads
    group_shape = read.columns.shape[operation.attributes["axis"] - 1 :]
    size = math.prod(group_shape)
    groups_per_row = stage.layer.width // size
    groups = stage.new_rows * groups_per_row

    # The values are laid out as (size, groups), so that vectors hold neighbouring groups.
    member, row, group_in_row = grid(size, stage.new_rows, groups_per_row)
    group = row * groups_per_row + group_in_row
    given = rows.read(read, row, group_in_row * size + member)
    exponent = rows.exponent(read.layer)
    storage = Storage(INT16, exponent) if isinstance(given, Fixed) else Storage(FLOAT)
    values = program.buffer("values", storage.dtype, size * groups)
    assign(program, Load(values, member * groups + group), storage.stored(given))

    def value_at(members: Array, at: Array) -> Number:
        return storage.loaded(Load(values, members * groups + at))

    before = Arithmetic(program, exponent)
    member, group = grid(size, groups)
    sums = Totals(program, "sum", groups, size)
    sums.reduce(group, value_at(member, group))
    means = program.buffer("means", storage.dtype, groups)
    assign(program, Load(means, group), storage.stored(before.apply("Mul", sums.at(group), number(1 / size))))

    def centred_at(members: Array, at: Array) -> Number:
        return before.apply("Sub", value_at(members, at), storage.loaded(Load(means, at)))

    epsilon = operation.attributes.get("epsilon", _DEFAULT_EPSILON)
    normalise = _in_integers if isinstance(given, Fixed) else _in_floats
    normalised_at = normalise(program, centred_at, size, groups, epsilon)
    after = Arithmetic(program, rows.exponent(stage.layer))

    def elements(new_rows: Array, features: Array) -> Number:
        group_in_row, members = np.divmod(features, size)
        result = normalised_at(members, new_rows * groups_per_row + group_in_row)
        for name, neutral, operand in zip(("Mul", "Add"), (1, 0), operation.operands[1:], strict=False):
            assert isinstance(operand, np.ndarray)
            if np.any(operand != neutral):
                result = after.apply(name, result, Constant(np.broadcast_to(operand, group_shape).ravel(), members))
        return result

    return elements


def _in_floats(program: Program, centred_at: Elements, size: int, groups: int, epsilon: float) -> Elements:
    member, group = grid(size, groups)
    squares = Totals(program, "sum", groups, size)
    squares.reduce(group, formula("squared({0})", fixed_point.as_float(centred_at(member, group))))
    gains = program.buffer("gains", FLOAT, groups)
    sum_of_squares = fixed_point.as_float(squares.at(group))
    gain = formula("1.0f / sqrtf({0} * {1} + {2})", sum_of_squares, number(1 / size), number(epsilon))
    assign(program, Load(gains, group), gain)
    return lambda members, at: formula("{0} * {1}", fixed_point.as_float(centred_at(members, at)), Load(gains, at))


def _in_integers(program: Program, centred_at: Elements, size: int, groups: int, epsilon: float) -> Elements:
    """Only the gain of each group is computed in floats."""

    def centred_integers(members: Array, at: Array) -> Fixed:
        centred = centred_at(members, at)
        assert isinstance(centred, Fixed)
        return centred

    member, group = grid(size, groups)
    centred = centred_integers(member, group)
    squares = program.buffer("squares", INT64, groups)
    square = formula("squared_integer({0})", centred.integer, dtype=INT64)
    assign(program, Load(squares, group), square, Reduction("{0} + {1}", number(0, INT64)))

    # Counted in the values' own steps. A deviation below one step is rounding, and is not scaled up further.
    floor = max(1.0, epsilon / 4.0**centred.exponent)
    gain_exponent = math.ceil(math.log2(floor**-0.5)) - _GAIN_BITS
    factors = (number(2.0**-gain_exponent), number(1 / size), number(floor))
    gain = formula("(int32_t)({1} / sqrtf((float){0} * {2} + {3}))", Load(squares, group), *factors, dtype=INT32)
    gains = program.buffer("gains", INT32, groups)
    assign(program, Load(gains, group), gain)

    # A centred value is shifted up as far as it goes, so that its product with the gain keeps its digits.
    widening = (INT32_BOUND // centred.bound).bit_length() - 1
    exponent = gain_exponent + fixed_point.FRACTION_BITS - widening
    largest = 2 * math.sqrt(size)  # twice what a normalised value can be, for the rounding
    bound = min(INT32_BOUND // 2, math.ceil(largest * 2.0**-exponent) + 1)

    def normalised_at(members: Array, at: Array) -> Fixed:
        wide = formula("{0} * {1}", centred_integers(members, at).integer, number(1 << widening, INT32), dtype=INT32)
        return Fixed(formula("times_fraction({0}, {1})", wide, Load(gains, at), dtype=INT32), exponent, bound)

    return normalised_at
