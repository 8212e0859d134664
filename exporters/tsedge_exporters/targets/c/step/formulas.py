"""ONNX's element-wise operators as formulas in float32. A truth value is 0 or 1."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any

import onnx

from tsedge_exporters.compiler.operations import Elementwise
from tsedge_exporters.targets.c.step.expressions import Constant, Expression, formula, number

# The operands come first, and then the attributes of `_ATTRIBUTES`.
_FORMULAS = {
    "Abs": "fabsf({0})",
    "And": "{0} * {1}",
    "Atan": "atanf({0})",
    "Ceil": "ceilf({0})",
    "Celu": "{1} * elu({0} / {1}, 1.0f)",
    "Cos": "cosf({0})",
    "Div": "{0} / {1}",
    "Elu": "elu({0}, {1})",
    "Equal": "(float)({0} == {1})",
    "Erf": "erff({0})",
    "Exp": "exponential({0})",
    "Floor": "floorf({0})",
    "Greater": "(float)({0} > {1})",
    "GreaterOrEqual": "(float)({0} >= {1})",
    "HardSigmoid": "clamp({1} * {0} + {2}, 0.0f, 1.0f)",
    "HardSwish": "hard_swish({0})",
    "LeakyRelu": "leaky_relu({0}, {1})",
    "Less": "(float)({0} < {1})",
    "LessOrEqual": "(float)({0} <= {1})",
    "Log": "logf({0})",
    "Mish": "mish({0})",
    "Mul": "{0} * {1}",
    "Neg": "-{0}",
    "Not": "1.0f - {0}",
    "Or": "larger({0}, {1})",
    "Pow": "powf({0}, {1})",
    "PRelu": "leaky_relu({0}, {1})",
    "Reciprocal": "1.0f / {0}",
    "Relu": "larger({0}, 0.0f)",
    "Round": "rintf({0})",
    "Selu": "{2} * elu({0}, {1})",
    "Sigmoid": "sigmoid({0})",
    "Sign": "sign({0})",
    "Sin": "sinf({0})",
    "Softplus": "softplus({0})",
    "Softsign": "softsign({0})",
    "Sqrt": "sqrtf({0})",
    "Sub": "{0} - {1}",
    "Tanh": "hyperbolic_tangent({0})",
    "ThresholdedRelu": "above_threshold({0}, {1})",
    "Where": "{0} != 0.0f ? {1} : {2}",
}
# With ONNX's defaults.
_ATTRIBUTES: dict[str, dict[str, float]] = {
    "Celu": {"alpha": 1.0},
    "Elu": {"alpha": 1.0},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "LeakyRelu": {"alpha": 0.01},
    "Selu": {"alpha": 1.67326319217681884765625, "gamma": 1.05070102214813232421875},
    "ThresholdedRelu": {"alpha": 1.0},
}
# These take any number of operands.
_CHAINS = {"Add": "{0} + {1}", "Sum": "{0} + {1}", "Max": "larger({0}, {1})", "Min": "smaller({0}, {1})"}
_SPECIAL = {"Cast", "Clip", "Mean"}
_TRUTH_VALUES = {"And", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", "Or"}


def has_formula(operation: Elementwise) -> bool:
    return operation.name in _FORMULAS or operation.name in _CHAINS or operation.name in _SPECIAL


def gives_truth_values(operation: Elementwise) -> bool:
    return operation.name in _TRUTH_VALUES or _casts_to_bool(operation.name, operation.attributes)


def attribute_values(name: str, attributes: Mapping[str, Any]) -> list[float]:
    return [attributes.get(attribute, default) for attribute, default in _ATTRIBUTES.get(name, {}).items()]


def apply(name: str, operands: Sequence[Expression], attributes: Mapping[str, Any]) -> Expression:
    """For any operator but Clip, which the caller turns into a Max and a Min."""
    first = operands[0]
    last = operands[-1]
    if name in _CHAINS:
        return reduce(partial(formula, _CHAINS[name]), operands)
    if name == "Mean":
        return formula("{0} * {1}", apply("Sum", operands, {}), number(1 / len(operands)))
    if name == "Cast":
        return formula("(float)({0} != 0.0f)", first) if _casts_to_bool(name, attributes) else first
    if name == "Pow" and isinstance(last, Constant) and (last.values == 2).all():
        return formula("squared({0})", first)
    return formula(_FORMULAS[name], *operands, *map(number, attribute_values(name, attributes)))


def _casts_to_bool(name: str, attributes: Mapping[str, Any]) -> bool:
    return name == "Cast" and attributes["to"] == onnx.TensorProto.BOOL
