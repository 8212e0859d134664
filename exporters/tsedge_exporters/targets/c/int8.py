"""Chooses what --int8 rounds: all that loses little by it.

Rounding is relative to a layer's largest values. Where those are far from its signal, as with raw counts of 2048 ± 10
or with one glitch among the calibration windows, a product stays in float32, and so does a layer that it reads.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.analysis import Analysis
from tsedge_exporters.compiler.layers import Layer, Term, TimeSum, Value
from tsedge_exporters.compiler.operations import Linear
from tsedge_exporters.compiler.quantise import Int8Policy, Quantisation, Rounded, quantise
from tsedge_exporters.targets.c.calibration import Values, measure
from tsedge_exporters.targets.c.step.fixed_point import exponent_for

# Every matrix is offered. No layer's input is rounded to eight bits, since the C code gives them sixteen.
_POLICY = Int8Policy(min_stored_weights=1, min_product_weights=sys.maxsize, max_product_integer=127)
_MIN_TAIL_WEIGHTS = 256  # rounding a smaller matrix there saves next to nothing
_MAX_NOISE = 0.05  # that rounding may add, as a share of the signal's deviation; it is usually under 0.01
# A head's error is mostly one fixed shift of its scores, which its bias makes up for. edge-rocket's reach 0.3.
_MAX_HEAD_NOISE = 0.5
_ROUNDING_VARIANCE = 1 / 12  # in squared steps


@dataclass(frozen=True)
class Int8:
    analysis: Analysis  # with the biases that suit the rounded weights
    quantisation: Quantisation
    largest: Mapping[Layer, float]  # the size that each float32 layer has reached
    refused_products: int  # that stay in float32 because they would lose too much


def choose(analysis: Analysis, windows: Array) -> Int8:
    offered = quantise(analysis, windows, _POLICY)
    values = measure(analysis, windows)
    weights = {layer: rounded for layer, rounded in offered.weights.items() if _suits_layer(layer, rounded, values)}
    heads = {term: rounded for term, rounded in offered.heads.items() if _suits_head(term, rounded, values)}
    too_fine = {layer for layer, its in values.items() if _noise(_storage_variance(its), its.variances) > _MAX_NOISE}
    quantisation = replace(
        offered,
        weights=weights,
        heads=heads,
        tail={place: one for place, one in offered.tail.items() if one.integers.size >= _MIN_TAIL_WEIGHTS},
        exact_layers=offered.exact_layers | too_fine,
    )
    results = {name: _corrected(result, heads, values) for name, result in analysis.results.items()}
    return Int8(
        replace(analysis, results=results),
        quantisation,
        largest={layer: its.largest for layer, its in values.items()},
        refused_products=len(offered.weights) - len(weights) + len(offered.heads) - len(heads),
    )


def _corrected(result: Value, heads: Mapping[Term, Rounded], values: Mapping[Layer, Values]) -> Value:
    """A sum whose bias makes up for the mean error of its rounded heads. That is most of what they lose."""
    if not isinstance(result, TimeSum):
        return result
    bias = result.bias.astype(float)
    for term in result.terms:
        if term in heads:
            lost = term.head - heads[term].integers * heads[term].scale
            bias += term.weights.sum() * values[term.layer].means @ lost
    return replace(result, bias=bias.astype(np.float32))


def _suits_layer(layer: Layer, rounded: Rounded, values: Mapping[Layer, Values]) -> bool:
    (view,) = layer.inputs
    assert isinstance(layer.operation, Linear)
    features = view.columns % view.layer.width
    return _product_noise(layer.operation.weight, rounded, values[view.layer], features) <= _MAX_NOISE


def _suits_head(term: Term, rounded: Rounded, values: Mapping[Layer, Values]) -> bool:
    assert term.head is not None
    features = np.arange(term.layer.width)[None]
    return _product_noise(term.head, rounded, values[term.layer], features) <= _MAX_HEAD_NOISE


def _product_noise(weight: Array, rounded: Rounded, given: Values, features: Array) -> float:
    """`features` are those of the input layer that the weights meet: (blocks, inputs) or (blocks, groups, inputs).

    The inputs are taken as independent. Their levels count towards the error of the weights, but not to the signal.
    """
    variances = given.variances[features].mean(axis=0)[..., None]
    mean_squares = variances + (given.levels[features] ** 2).mean(axis=0)[..., None]
    squared_weights = weight.astype(float) ** 2
    squared_errors = (rounded.integers * rounded.scale - weight).astype(float) ** 2
    noise = (squared_errors * mean_squares + squared_weights * _storage_variance(given)).sum(axis=-2)
    return _noise(noise, signal=(squared_weights * variances).sum(axis=-2))


def _storage_variance(values: Values) -> float:
    """Of the error of holding a layer in int16."""
    return float(_ROUNDING_VARIANCE * 4.0 ** exponent_for(values.largest))


def _noise(noise: Array | float, signal: Array) -> float:
    """From the variances of several outputs, the ratio of the deviations in a typical one that varies at all."""
    varies = signal > 0
    if not varies.any():
        return 0.0
    return float(np.sqrt(np.median(np.broadcast_to(noise, signal.shape)[varies] / signal[varies])))
