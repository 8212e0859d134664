"""Element-wise operators on numbers of either kind: in fixed point where they have such a form, or else in floats."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.step import fixed_point, formulas
from tsedge_exporters.targets.c.step.expressions import FLOAT, INT32, Constant, formula, number
from tsedge_exporters.targets.c.step.fixed_point import INT32_BOUND, Fixed, Number
from tsedge_exporters.targets.c.step.program import Program

_SUMS = {"Add": "{0} + {1}", "Sum": "{0} + {1}", "Sub": "{0} - {1}"}
_EXTREMES = {"Max": "larger_integer({0}, {1})", "Min": "smaller_integer({0}, {1})"}
_SIGNS = {"Abs": "absolute_integer({0})", "Neg": "-{0}"}
_MAX_SLOPE = 2  # of a leaky ReLU in integers, whose quarter must be below a half
_HUGE = 1e30  # a bound of Clip from which it is taken as none

# A saturating function is a table of 257 entries from -8 to 8, as `interpolate` in support.c reads it.
_TABLE_STEP_EXPONENT = -4
_TABLE_INPUTS = np.arange(-128, 129) * 2.0**_TABLE_STEP_EXPONENT
_TABLE_INPUT_EXPONENT = -16  # the finest that is interpolated
_TABLE_VALUE_EXPONENT = -14
_TABLES: dict[str, Callable[[Array], Array]] = {
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Tanh": np.tanh,
    "Elu": lambda x: np.expm1(np.minimum(x, 0)),  # its curved part, for an alpha of 1
}


class Arithmetic:
    """For one layer. `exponent` is the one at which int16 holds the layer's values."""

    def __init__(self, program: Program, exponent: int) -> None:
        self._program = program
        self._exponent = exponent - fixed_point.FINER_BITS

    def apply(self, name: str, *given: Number | None, attributes: Mapping[str, Any] | None = None) -> Number:
        """An ONNX operator. None is an optional operand that is left out."""
        attributes = attributes or {}
        if name == "Clip":
            return self._clip(*given)
        operands = [operand for operand in given if operand is not None]
        first = operands[0]
        last = operands[-1]
        if name == "Div" and isinstance(last, Constant) and _has_reciprocal(last):
            return self.apply("Mul", first, last.with_values(1 / last.values))

        in_integers = self._in_integers(name, operands, attributes)
        return in_integers or formulas.apply(name, list(map(fixed_point.as_float, operands)), attributes)

    def _clip(self, x: Number | None, low: Number | None = None, high: Number | None = None) -> Number:
        assert x is not None
        for name, limit in (("Max", low), ("Min", high)):
            is_open = limit is None or (isinstance(limit, Constant) and np.abs(limit.values).min() > _HUGE)
            if not is_open:
                x = self.apply(name, x, limit)
        return x

    def _in_integers(self, name: str, operands: Sequence[Number], attributes: Mapping[str, Any]) -> Fixed | None:
        """None unless the operator has such a form, and all its operands are fixed-point numbers or constants."""
        variables = [operand for operand in operands if isinstance(operand, Fixed)]
        constants = [one for one in operands if isinstance(one, Constant) and np.abs(one.values).max() < _HUGE]
        if not variables or len(variables) + len(constants) < len(operands):
            return None
        constants += map(number, formulas.attribute_values(name, attributes))
        x = variables[0]

        if name in _SUMS or name in _EXTREMES:
            return self._combine(name, [operand for operand in operands if isinstance(operand, Fixed | Constant)])
        if name == "Relu":
            return self._combine("Max", [x, number(0)])
        if name in _SIGNS:
            return Fixed(formula(_SIGNS[name], x.integer, dtype=INT32), x.exponent, x.bound)
        if name == "Mul" and constants:
            return fixed_point.times(x, constants[0], self._exponent)
        if name in ("LeakyRelu", "PRelu") and x is operands[0] and constants:
            return _leaky_relu(x, slope=constants[0])
        if name == "Elu" and constants[0].values[0] == 1:
            return self._combine("Add", [self._combine("Max", [x, number(0)]), self._from_table(name, x)])
        if name in ("Sigmoid", "Tanh"):
            return self._from_table(name, x)
        return None

    def _combine(self, name: str, operands: Sequence[Fixed | Constant]) -> Fixed:
        alike = fixed_point.aligned(operands, self._exponent)
        text = _SUMS.get(name) or _EXTREMES[name]
        integer = reduce(partial(formula, text, dtype=INT32), [operand.integer for operand in alike])
        bounds = [operand.bound for operand in alike]
        return Fixed(integer, alike[0].exponent, sum(bounds) if name in _SUMS else max(bounds))

    def _from_table(self, name: str, x: Fixed) -> Fixed:
        exponent = int(np.clip(x.exponent, _TABLE_INPUT_EXPONENT, _TABLE_STEP_EXPONENT))
        if exponent < x.exponent:  # what saturates here is far beyond the table
            x = fixed_point.narrowed(x, exponent)
        x = fixed_point.at_exponent(x, exponent)
        if x.bound > INT32_BOUND // 2:  # `interpolate` adds to it
            x = Fixed(formula("smaller_integer({0}, INT32_MAX / 2)", x.integer, dtype=INT32), exponent, x.bound)
        values = np.rint(_TABLES[name](_TABLE_INPUTS) * 2.0**-_TABLE_VALUE_EXPONENT).astype(np.int16)
        table = self._program.constant(name.lower(), values)
        text = f"interpolate({{0}}, {table}, {_TABLE_STEP_EXPONENT - exponent})"
        return Fixed(formula(text, x.integer, dtype=INT32), _TABLE_VALUE_EXPONENT, 1 << -_TABLE_VALUE_EXPONENT)


def _leaky_relu(x: Fixed, slope: Constant) -> Fixed | None:
    if np.abs(slope.values).max() >= _MAX_SLOPE:
        return None
    x = fixed_point.within(x, INT32_BOUND // 4)
    quarter_slope = slope.with_values(fixed_point.fractions(slope.values.astype(float) / 4))
    integer = formula("leaky_relu_integer({0}, {1})", x.integer, quarter_slope, dtype=INT32)
    return Fixed(integer, x.exponent, _MAX_SLOPE * x.bound)


def _has_reciprocal(divisor: Constant) -> bool:
    """A product is many times faster than a quotient, above all without an FPU."""
    sizes = np.abs(divisor.values)
    return divisor.dtype == FLOAT and bool(np.all((sizes > 1 / _HUGE) & (sizes < _HUGE)))
