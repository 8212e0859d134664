"""Fixed-point numbers, for --int8: integers with a power of two as their step.

They are computed in int32, and narrowed to int16 where a product reads them or a later step does. Each carries the
largest size that it can reach for any input, so that every operation can be given a step at which it cannot overflow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.step.expressions import FLOAT, INT16, INT32, Constant, Expression, Load, formula, number

INT16_BOUND = 1 << 15
INT32_BOUND = (1 << 31) - 1

FRACTION_BITS = 32  # of the factor in `times_fraction`, which must be below a half
FINER_BITS = 8  # that a layer has while it is computed in int32, beyond those of its int16

_SPARE_BITS = 4  # of those, which a product gives up to spare a shift
_HEADROOM = 2  # a value may be at least this many times the largest in the calibration windows before it saturates
_SMALLEST_RANGE = 2.0**-40  # of a layer that is zero in all of them
_MAX_SHIFT = 31


@dataclass(frozen=True, eq=False)
class Fixed:
    """`integer` × 2 to the `exponent`."""

    integer: Expression
    exponent: int
    bound: int  # the size of the integer is never larger
    is_int16: bool = False  # whether it is known to fit one; a bound of 32,768 could also be reached upwards


Number = Fixed | Expression  # the latter in float32


def exponent_for(largest: float) -> int:
    """The finest at which int16 holds a layer, given the largest size that it reached in calibration."""
    return math.ceil(math.log2(_HEADROOM * max(largest, _SMALLEST_RANGE) / INT16_BOUND))


@dataclass(frozen=True)
class Storage:
    """How numbers lie in a buffer: as floats, as int16 at an exponent, or as the int32 that they were computed in."""

    dtype: np.dtype[np.generic]
    exponent: int = 0
    bound: int = 0  # of int32

    def stored(self, value: Number) -> Expression:
        if self.dtype == FLOAT:
            return as_float(value)
        if self.dtype == INT16:
            return as_int16(value, self.exponent)
        assert isinstance(value, Fixed) and value.exponent == self.exponent
        return value.integer

    def loaded(self, load: Load) -> Number:
        if self.dtype == FLOAT:
            return load
        return _widened(load, self.exponent) if self.dtype == INT16 else Fixed(load, self.exponent, self.bound)


def narrowed(value: Number, exponent: int) -> Fixed:
    """As `as_int16`, to compute on with."""
    return _widened(as_int16(value, exponent), exponent)


def _widened(int16: Expression, exponent: int) -> Fixed:
    """The cast keeps the arithmetic in 32 bits where an int has 16."""
    return Fixed(formula("(int32_t){0}", int16, dtype=INT32), exponent, INT16_BOUND, is_int16=True)


def as_float(value: Number) -> Expression:
    if not isinstance(value, Fixed):
        return value
    return formula("(float){0} * {1}", value.integer, number(2.0**value.exponent))


def as_int16(value: Number, exponent: int) -> Expression:
    """What is too large saturates."""
    if not isinstance(value, Fixed):
        return formula("round_and_saturate({0})", formula("{0} * {1}", value, number(2.0**-exponent)), dtype=INT16)
    if value.bound << max(0, value.exponent - exponent) > INT32_BOUND:  # it would overflow on the way
        value = narrowed(value, value.exponent)
        shift = min(value.exponent - exponent, INT16_BOUND.bit_length() - 1)  # any more saturates alike
        return formula("saturate({0} * {1})", value.integer, number(1 << shift, INT32), dtype=INT16)
    if value.exponent < exponent:
        value = _plus_half_step(within(value, INT32_BOUND // 2), exponent)
    return formula("saturate({0})", at_exponent(value, exponent).integer, dtype=INT16)


def _plus_half_step(value: Fixed, exponent: int) -> Fixed:
    """A shift to that exponent then rounds to the nearest, not down."""
    shift = exponent - value.exponent
    if not 0 < shift < _MAX_SHIFT:
        return value
    half = 1 << (shift - 1)
    integer = formula("{0} + {1}", value.integer, number(half, INT32), dtype=INT32)
    return Fixed(integer, value.exponent, value.bound + half)


def at_exponent(value: Fixed, exponent: int) -> Fixed:
    """The caller sees to it that a finer step does not overflow."""
    shift = exponent - value.exponent
    if shift > 0:
        integer = formula("{0} >> {1}", value.integer, number(min(shift, _MAX_SHIFT), INT32), dtype=INT32)
        return Fixed(integer, exponent, -(-value.bound >> shift))
    if shift < 0:  # C leaves the left shift of a negative number undefined
        integer = formula("{0} * {1}", value.integer, number(1 << -shift, INT32), dtype=INT32)
        return Fixed(integer, exponent, value.bound << -shift)
    return value


def finest_exponent(value: Fixed | Constant, bound: int) -> int:
    """At which the value stays within a bound."""
    largest = value.bound * 2.0**value.exponent if isinstance(value, Fixed) else float(np.abs(value.values).max())
    return math.ceil(math.log2(max(largest, _SMALLEST_RANGE) / bound))


def within(value: Fixed, bound: int) -> Fixed:
    """With as much coarser a step as it takes to stay within a bound."""
    return at_exponent(value, max(value.exponent, finest_exponent(value, bound)))


def aligned(operands: Sequence[Fixed | Constant], result_exponent: int) -> list[Fixed]:
    """With one step, at which their sum cannot overflow. It is no finer than the operands and the result need."""
    exponent = min(operand.exponent for operand in operands if isinstance(operand, Fixed))
    constants = [operand for operand in operands if isinstance(operand, Constant)]
    if any(np.any(constant.values.astype(float) % 2.0**exponent) for constant in constants):
        exponent = min(exponent, result_exponent)
    share = INT32_BOUND // len(operands) - 1
    exponent = max(exponent, *(finest_exponent(operand, share) for operand in operands))
    return [at_exponent(one, exponent) if isinstance(one, Fixed) else _rounded(one, exponent) for one in operands]


def _rounded(constant: Constant, exponent: int) -> Fixed:
    integers = np.rint(constant.values.astype(float) * 2.0**-exponent)
    bound = max(1, int(np.abs(integers).max()))
    is_small_table = bound < INT16_BOUND and not constant.is_uniform
    return Fixed(constant.with_values(integers.astype(INT16 if is_small_table else INT32)), exponent, bound)


def times(value: Fixed, factor: Constant, result_exponent: int) -> Fixed:
    """At about the exponent that is asked for, unless that could overflow."""
    factors = factor.values.astype(float)
    largest_factor = max(float(np.abs(factors).max()), _SMALLEST_RANGE)
    bits_gained = math.floor(math.log2(largest_factor)) + 2  # by which the factors must shrink to be below a half
    if value.exponent + bits_gained > result_exponent + _SPARE_BITS:
        finest = finest_exponent(value, INT32_BOUND)
        value = at_exponent(value, min(value.exponent, max(result_exponent - bits_gained, finest)))
    exponent = max(result_exponent, value.exponent + bits_gained)

    shrunk = factors * 2.0 ** (value.exponent - exponent)
    product = formula("times_fraction({0}, {1})", value.integer, factor.with_values(fractions(shrunk)), dtype=INT32)
    return Fixed(product, exponent, math.ceil(value.bound * np.abs(shrunk).max()) + 1)


def fractions(factors: Array) -> Array:
    """Factors below a half, as `times_fraction` takes them."""
    return np.asarray(np.trunc(factors * 2.0**FRACTION_BITS), np.int32)
