"""Random graphs that branch and join, so that views, results in place and shared memory meet in every way."""

import numpy as np
from graph_programs import assert_close, run

from tsedge.runtime.session import open_session
from tsedge_exporters.graph import Builder, assemble, float_value
from tsedge_exporters.targets.c.graph_code.generate import graph_code

NODES = 14


class Graph:
    """Grows a graph of tensors with three axes. Each method adds a node or two that read `x`, or mix it on `axis`."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.builder = Builder("graph")
        self.add = self.builder.add
        self.input = self.weights(*self.random.integers(1, 6, size=3))
        self.shapes = {"x": self.input.shape}

    def weights(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def transpose(self, x, axis):
        return self.add("Transpose", x, perm=self.random.permutation(3).tolist())

    def reshape(self, x, axis):
        return self.add("Reshape", x, self.random.permutation(self.shapes[x]))

    def slice(self, x, axis):
        start, stop, step = self.pick((0, 2, 1), (-1, -99, -1), (-3, 99, 2))
        return self.add("Slice", x, [start], [stop], [axis], [step])

    def gather(self, x, axis):
        return self.add("Gather", x, self.random.integers(self.shapes[x][axis], size=self.pick(1, 2, 4)), axis=axis)

    def join(self, x, axis):
        other = self.pick(*(name for name, shape in self.shapes.items() if shape == self.shapes[x]))
        operator = self.pick("Add", "Sub", "Max", "Concat")
        return self.add(operator, x, other, **({"axis": axis} if operator == "Concat" else {}))

    def activation(self, x, axis):
        return self.pick(self.add("Tanh", x), self.add("Softmax", x, axis=axis))

    def centre(self, x, axis):
        return self.add("Sub", x, self.add("ReduceMean", x, [axis]))

    def product(self, x, axis):
        return self.add("MatMul", x, self.weights(self.shapes[x][2], self.pick(1, 3, 17)))

    def pool(self, x, axis):
        size = self.pick(1, 2, 3)
        operator = self.pick("MaxPool", "AveragePool")
        return self.add(operator, x, kernel_shape=[size], strides=[self.pick(1, 2)], pads=[size - 1, 0])

    def recurrent(self, x, axis):
        weights = self.weights(1, 2, self.shapes[x][2]), self.weights(1, 2, 2)
        steps = self.add("RNN", x, *weights, hidden_size=2, direction=self.pick("forward", "reverse"))
        return self.add("Gather", steps, np.array(-1), axis=self.pick(0, 1))

    def model(self, outputs):
        declared = [float_value(name, None) for name in outputs]
        return assemble(self.builder.nodes, self.builder.constants, [float_value("x", self.input.shape)], declared)

    def answers(self, outputs):
        return open_session(self.model(outputs).SerializeToString(), optimise=False).run(None, {"x": self.input})

    def grow(self):
        moves = (self.transpose, self.reshape, self.slice, self.gather)
        grow = self.pick(*moves, self.join, self.activation, self.centre, self.product, self.pool, self.recurrent)
        result = grow(self.pick(*list(self.shapes)[-3:]), self.pick(0, 1, 2))
        self.shapes[result] = self.answers([result])[0].shape


def test_random_graphs_give_the_answers_of_onnxruntime(tmp_path):
    cases = []
    wanted = []
    for seed in range(30):
        graph = Graph(seed)
        for _ in range(NODES):
            graph.grow()
        outputs = list(graph.shapes)[-4:]
        cases.append((graph_code(graph.model(outputs), f"graph{seed}"), [graph.input]))
        wanted.append(graph.answers(outputs))
    for outputs, values in zip(run(cases, tmp_path), wanted, strict=True):
        assert_close(outputs, values)
