"""Runs a plan in numpy, by the docstrings of compiler/plan.py alone, as a new target would."""

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tsedge_exporters.compiler import operations as ops
from tsedge_exporters.compiler.plan import ExtremeRing, WindowRows
from tsedge_exporters.graph import OPSET


class Interpreter:
    """One stream."""

    def __init__(self, plan):
        self.plan = plan
        self.memories = {layer: np.zeros((stage.memory.size, layer.width)) for layer, stage in plan.stages.items()}
        self.rings = {}
        self.rows = {}  # of this step: the remembered ones, then the new ones
        self.tail = ReferenceEvaluator(plan.tail.model)

    def step(self, samples):
        plan = self.plan
        for layer, stage in plan.stages.items():
            if isinstance(layer.operation, ops.Samples):
                new = samples[-stage.new_rows :]
            else:
                new = self.compute(layer, [self.read(read) for read in stage.reads])
            self.rows[layer] = np.vstack([self.memories[layer], new.reshape(stage.new_rows, layer.width)])
        feed = {plan.tail.batch_size_input: np.array([1])}
        for name, shape in plan.tail.streamed_inputs.items():
            feed[name] = self.result(name).reshape(1, *shape).astype(np.float32)
        for layer, stage in plan.stages.items():
            self.memories[layer] = self.rows[layer][stage.memory.carried]
        return dict(zip(self.tail.output_names, self.tail.run(None, feed), strict=True))

    def read(self, read):
        return self.rows[read.layer][read.places].reshape(len(read.places), -1)[:, read.columns]

    def new_rows(self, layer):
        return self.rows[layer][self.plan.stages[layer].memory.size :]

    def compute(self, layer, inputs):
        operation, x = layer.operation, inputs[0]
        match operation:
            case ops.Copy():
                return x
            case ops.Concat():
                return np.hstack([one.reshape(len(one), -1) for one in inputs])
            case ops.Affine():
                return x * operation.gain + operation.shift
            case ops.Pool():
                return getattr(x, operation.kind)(axis=1)
            case ops.Linear():
                return self.linear(layer, x)
        values = [
            inputs[one.index].astype(np.float32) if isinstance(one, ops.FromInput) else one
            for one in operation.operands
        ]
        names = ["" if value is None else f"x{position}" for position, value in enumerate(values)]
        node = helper.make_node(operation.name, names, ["y"], **operation.attributes)
        return ReferenceEvaluator(node, opsets={"": OPSET}).run(None, dict(zip(names, values, strict=True)))[0]

    def linear(self, layer, x):
        linear, quantisation = layer.operation, self.plan.quantisation
        weight = linear.weight
        if quantisation and layer in quantisation.weights:
            weight = quantisation.weights[layer].integers * quantisation.weights[layer].scale
        if quantisation and layer in quantisation.input_scales:
            scale = quantisation.input_scales[layer]
            x = (np.clip(np.rint(x / scale.step) + scale.zero_point, 0, 255) - scale.zero_point) * scale.step
        product = np.einsum("rbgi,gio->rbgo", x, weight) if linear.grouped else x @ weight
        return product.reshape(-1, len(linear.bias)) + linear.bias

    def result(self, name):
        result = self.plan.results[name]
        if isinstance(result, WindowRows):
            return np.moveaxis(self.read(result.read), 0, result.time_axis - 1)
        if isinstance(result, ExtremeRing):
            combine, neutral = (np.maximum, -np.inf) if result.kind == "max" else (np.minimum, np.inf)
            taken = np.where(result.table[:, :, None], self.new_rows(result.layer), neutral)
            return self.advance(name, combine, combine.reduce(taken, axis=1), neutral)[result.columns]
        update = np.zeros((result.open_windows, len(result.bias)))
        for one in result.terms:
            np.testing.assert_allclose(one.mixing @ one.patterns, one.table, atol=1e-8)
            sums = one.table @ self.new_rows(one.term.layer)
            update[: len(sums)] += sums if one.term.head is None else sums @ self.head(one.term)
        return (self.advance(name, np.add, update, 0) + result.bias)[result.columns]

    def head(self, term):
        rounded = self.plan.quantisation and self.plan.quantisation.heads.get(term)
        return rounded.integers * rounded.scale if rounded else term.head

    def advance(self, name, combine, update, neutral):
        earlier = self.rings.get(name, np.zeros_like(update[1:]))
        running = combine(np.vstack([earlier, np.full_like(update[:1], neutral)]), update)
        self.rings[name] = running[1:]
        return running[0]
