"""Rewrites of a windowed graph that make it faster on onnxruntime and change none of its answers.

Each is a pattern, a check and a replacement for onnxscript's rewriter, which hands them its own `op` and values.
"""

import itertools
import math
from typing import Any

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.storage.tensor_names import WINDOW
from tsedge_exporters.compiler.probe import Probed, Shape, probe
from tsedge_exporters.graph import assemble, unused_prefix

_MIN_WIDTH = 256  # features in a row, from which a rewrite gains more than its further nodes cost


def speed_up(model: onnx.ModelProto) -> onnx.ModelProto:
    tensors = _Tensors(probe(model), unused_prefix("fast", model.graph))
    if not any(_is_candidate(node, tensors) for node in model.graph.node):
        return model  # importing onnxscript would add a third to the export of a small ONNX file

    from onnxscript import ir
    from onnxscript.rewriter import pattern

    editable = ir.serde.deserialize_model(model)
    # One pass for each, the longest pattern first, since the shorter ones match a part of it.
    for kind in (_EluAfterNarrowProduct, _EluBetweenBiases, _Elu, _MeanOverRows):
        rewrite = kind(tensors)
        pattern.RewriteRule(rewrite.pattern, rewrite.replacement, rewrite.check).apply_to_model(editable)
    graph = ir.serde.serialize_model(editable).graph
    return assemble(graph.node, graph.initializer, model.graph.input, model.graph.output)


class _Tensors:
    """What the rewrites ask about the graph's values, by name, and how they add constants."""

    def __init__(self, facts: Probed, prefix: str) -> None:
        self._facts = facts
        self._names = (f"{prefix}/c{number}" for number in itertools.count())

    def float_shape(self, name: str) -> Shape:
        """Empty for anything but a float32 tensor that depends on the window."""
        return self._facts.shapes.get(name, ()) if name in self._facts.floats else ()

    def has_wide_steps(self, name: str) -> bool:
        window = self._facts.shapes[WINDOW][2]
        return math.prod(self.float_shape(name)[1:]) >= _MIN_WIDTH * window

    def is_wide_rows(self, name: str) -> bool:
        """Whether it is (batch, rows, many features)."""
        shape = self.float_shape(name)
        return len(shape) == 3 and shape[2] >= _MIN_WIDTH

    def is_constant(self, name: str) -> bool:
        return name in self._facts.constants

    def constant(self, name: str) -> Array:
        return self._facts.constants[name]

    def add_constant(self, op: Any, value: Array) -> Any:
        from onnxscript import ir

        return op.initializer(ir.tensor(value), name=next(self._names))


def _is_candidate(node: onnx.NodeProto, tensors: _Tensors) -> bool:
    if node.op_type == "Elu":
        return tensors.has_wide_steps(node.input[0])
    return node.op_type == "ReduceMean" and tensors.is_wide_rows(node.input[0])


class _Rewrite:
    def __init__(self, tensors: _Tensors) -> None:
        self.tensors = tensors

    def is_wide_elu(self, elu: Any) -> bool:
        return bool(_attribute(elu, "alpha", 1) == 1) and self.tensors.has_wide_steps(elu.name)

    def elu_plus_one(self, op: Any, x_plus_one: Any) -> Any:
        """With y = x + 1, ELU(x) + 1 = max(y, min(exp(y) / e, 1)). These vectorised passes beat onnxruntime's Elu."""
        return op.Max(x_plus_one, op.HardSigmoid(op.Exp(x_plus_one), alpha=1 / math.e, beta=0.0))


def _attribute(value: Any, name: str, default: Any = None) -> Any:
    """Of the node that computes `value`."""
    attribute = value.producer().attributes.get(name)
    return default if attribute is None else attribute.value


class _Elu(_Rewrite):
    def pattern(self, op: Any, x: Any) -> Any:
        return op.Elu(x, _outputs=["elu"])

    def check(self, context: Any, elu: Any, **_: Any) -> bool:
        return self.is_wide_elu(elu)

    def replacement(self, op: Any, x: Any, **_: Any) -> Any:
        one = self.tensors.add_constant(op, np.ones((), np.float32))
        return op.Sub(self.elu_plus_one(op, op.Add(x, one)), one)


class _EluBetweenBiases(_Rewrite):
    """Adds the 1 of `elu_plus_one` in the bias before it, and takes it back in the bias of the next product."""

    def pattern(self, op: Any, x: Any, bias: Any, next_weight: Any, next_bias: Any) -> Any:
        elu = op.Elu(op.Add(x, bias), _outputs=["elu"])
        return op.Add(op.MatMul(elu, next_weight), next_bias)

    def check(self, context: Any, elu: Any, bias: Any, next_weight: Any, next_bias: Any, **_: Any) -> bool:
        all_constant = all(self.tensors.is_constant(value.name) for value in (bias, next_weight, next_bias))
        return all_constant and self.is_wide_elu(elu) and self.tensors.constant(next_weight.name).ndim == 2

    def replacement(self, op: Any, x: Any, bias: Any, next_weight: Any, next_bias: Any, **_: Any) -> Any:
        bias_plus_one = self.tensors.add_constant(op, np.asarray(self.tensors.constant(bias.name) + 1))
        return self.elu_and_next_product(op, op.Add(x, bias_plus_one), next_weight, next_bias)

    def elu_and_next_product(self, op: Any, x_plus_one: Any, weight: Any, bias: Any) -> Any:
        tensors = self.tensors
        lowered_bias = tensors.constant(bias.name) - tensors.constant(weight.name).sum(axis=0)
        product = op.MatMul(self.elu_plus_one(op, x_plus_one), weight)
        return op.Add(product, tensors.add_constant(op, lowered_bias))


class _EluAfterNarrowProduct(_Rewrite):
    """As `_EluBetweenBiases`, where the first bias is that of a product with few inputs.

    A feature of ones in the narrow input, with the bias as its weights, spares a pass over the wide result.
    """

    def __init__(self, tensors: _Tensors) -> None:
        super().__init__(tensors)
        self._rest = _EluBetweenBiases(tensors)

    def pattern(self, op: Any, x: Any, weight: Any, shape: Any, bias: Any, next_weight: Any, next_bias: Any) -> Any:
        patches = op.Transpose(x, _outputs=["patches"])
        product = op.Reshape(op.MatMul(patches, weight), shape, _outputs=["product"])
        return self._rest.pattern(op, product, bias, next_weight, next_bias)

    def check(self, context: Any, patches: Any, weight: Any, **matched: Any) -> bool:
        if not self._rest.check(context, **matched):
            return False
        if _attribute(patches, "perm") is None or not self.tensors.is_constant(weight.name):
            return False
        matrix = self.tensors.constant(weight.name)
        bias = self.tensors.constant(matched["bias"].name)
        if matrix.ndim != 2 or bias.ndim != 1 or bias.size % matrix.shape[1]:
            return False
        bias_by_block = bias.reshape(-1, matrix.shape[1])
        return bool(np.all(bias_by_block == bias_by_block[0]))

    def replacement(self, op: Any, x: Any, patches: Any, weight: Any, product: Any, shape: Any, **matched: Any) -> Any:
        tensors = self.tensors
        order = list(_attribute(patches, "perm"))
        one_after = tensors.add_constant(op, np.array([0, 1], np.int64))
        one = tensors.add_constant(op, np.ones((), np.float32))
        summed_axis = tensors.add_constant(op, np.array(order[-1:], np.int64))
        with_ones = op.Transpose(op.Pad(x, one_after, one, summed_axis), perm=order)

        matrix = tensors.constant(weight.name)
        bias = tensors.constant(matched["bias"].name)[: matrix.shape[1]]
        with_bias = tensors.add_constant(op, np.vstack([matrix, bias + 1]))
        x_plus_one = op.Reshape(op.MatMul(with_ones, with_bias), shape, allowzero=_attribute(product, "allowzero"))
        return self._rest.elu_and_next_product(op, x_plus_one, matched["next_weight"], matched["next_bias"])


class _MeanOverRows(_Rewrite):
    """onnxruntime multiplies by a constant row faster than it takes a mean across wide rows."""

    def pattern(self, op: Any, x: Any, axes: Any) -> Any:
        return op.ReduceMean(x, axes, _outputs=["mean"])

    def check(self, context: Any, x: Any, axes: Any, **_: Any) -> bool:
        if axes is None or not self.tensors.is_wide_rows(x.name) or not self.tensors.is_constant(axes.name):
            return False
        return self.tensors.constant(axes.name).tolist() in ([1], [-2])

    def replacement(self, op: Any, x: Any, mean: Any, **_: Any) -> Any:
        rows = self.tensors.float_shape(x.name)[1]
        shape = (1, rows) if _attribute(mean, "keepdims", 1) else (rows,)
        return op.MatMul(self.tensors.add_constant(op, np.full(shape, 1 / rows, np.float32)), x)
