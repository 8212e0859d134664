"""Small ONNX classifiers, most of them random."""

import numpy as np

from tsedge_exporters.graph import BATCH, Builder, assemble, float_value


class Net:
    """Grows a random network on (batch, channels, time)."""

    def __init__(self, seed, window, channels=2):
        self.random, self.builder = np.random.default_rng(seed), Builder("net")
        self.add, self.window, self.inputs = self.builder.add, window, channels
        self.x, self.channels, self.length = "window", channels, window

    def weights(self, *shape):
        return (self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) or 1)).astype(np.float32)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def conv(self):
        kernel, dilation, stride = self.pick(1, 2, 3, 5, 8), self.pick(1, 1, 2, 3), self.pick(1, 1, 1, 2, 3)
        reach = (kernel - 1) * dilation
        pads = self.pick([0, 0], [reach, 0], [reach // 2, reach - reach // 2], [1, 3], [reach + 2, 0])
        groups = self.pick(1, 1, 2, self.channels)
        if self.length + sum(pads) - reach >= 2 * stride:
            width = groups * self.pick(1, 2) if groups > 1 else self.pick(2, 4, 6)
            weights = self.weights(width, self.channels // groups, kernel), self.weights(width)
            self.x = self.add("Conv", self.x, *weights, pads=pads, dilations=[dilation], strides=[stride], group=groups)
            self.channels, self.length = width, (self.length + sum(pads) - reach - 1) // stride + 1

    def same(self, x, kernel, width):
        return self.add(
            "Conv", x, self.weights(width, self.channels, kernel), auto_pad=self.pick("SAME_UPPER", "SAME_LOWER")
        )

    def activation(self):
        self.x = self.add(self.pick("Relu", "Elu", "Tanh", "Sigmoid", "LeakyRelu"), self.x)

    def norm(self):
        scale, bias, mean, variance = (self.weights(self.channels) for _ in range(4))
        self.x = self.add("BatchNormalization", self.x, scale, bias, mean, np.abs(variance) + 0.5)

    def pool(self):
        size, pad = self.pick(2, 3, 5), self.pick(0, 0, 1)
        stride = self.pick(size, size, 1, 2)
        if self.length >= size + stride:
            kind, fields = self.pick(("MaxPool", {}), ("AveragePool", {"count_include_pad": 1}))
            self.x = self.add(kind, self.x, kernel_shape=[size], strides=[stride], pads=[pad, pad], **fields)
            self.length = (self.length + 2 * pad - size) // stride + 1

    def residual(self):
        self.x = self.add("Add", self.x, self.add("Relu", self.same(self.x, self.pick(2, 3, 7), self.channels)))

    def inception(self):
        pooled = self.add("MaxPool", self.x, kernel_shape=[3], pads=[1, 1])
        self.x = self.add("Concat", self.same(self.x, 9, 2), self.same(self.x, 4, 2), self.same(pooled, 1, 2), axis=1)
        self.channels = 6

    def keras_conv(self):
        """Time on axis 1, and Unsqueeze, Conv, Squeeze, as tf2onnx writes it."""
        x = self.add("Unsqueeze", self.add("Transpose", self.x, perm=[0, 2, 1]), [1])
        x = self.add(
            "Conv", self.add("Transpose", x, perm=[0, 3, 1, 2]), self.weights(4, self.channels, 1, 3), pads=[0, 1, 0, 1]
        )
        x = self.add("Add", self.add("Squeeze", self.add("Transpose", x, perm=[0, 2, 3, 1]), [1]), self.weights(4))
        self.x, self.channels = self.add("Transpose", x, perm=[0, 2, 1]), 4

    def conv_2d(self):
        """A 1+1D block with time on axis 2 and the channels on axis 3."""
        x = self.add("Unsqueeze", self.add("Transpose", self.x, perm=[0, 2, 1]), [1])
        x = self.add("Elu", self.add("Conv", x, self.weights(3, 1, 4, 2), pads=[1, 0, 2, 0]))
        self.x, self.channels = (
            self.add("Squeeze", self.add("Conv", x, self.weights(4, 3, 1, self.channels - 1)), [3]),
            4,
        )

    def pad_and_crop(self):
        if self.length > 4:
            padded = self.add("Pad", self.x, [0, 0, 3, 0, 0, 1], mode=self.pick("constant", "reflect", "edge"))
            self.x, self.length = self.add("Slice", padded, [1], [-2], [2]), self.length + 1

    def pad_channels(self):
        self.x = self.add("Pad", self.x, [0, 1, 0, 0, 1, 0], self.pick(0.0, 1.0))
        self.channels += 2

    def per_step(self):
        x = self.add("MatMul", self.add("Transpose", self.x, perm=[0, 2, 1]), self.weights(self.channels, 4))
        x = (
            self.add("LayerNormalization", x, self.weights(4), epsilon=0.1)
            if self.pick(0, 1)
            else self.add("Softmax", x)
        )
        self.x, self.channels = self.add("Transpose", x, perm=[0, 2, 1]), 4

    def head(self, kind):
        width = self.channels * {"Flatten": self.length, "both": 2}.get(kind, 1)
        if kind == "both":
            x = self.add("Concat", self.add("GlobalMaxPool", self.x), self.add("GlobalAveragePool", self.x), axis=1)
        elif kind in ("MaxPool", "AveragePool"):
            x = self.add(kind, self.x, kernel_shape=[self.length])
        elif kind == "last":
            x = self.add("Gather", self.x, np.array(-1), axis=2)
        else:
            x = self.add(kind, self.x, [2]) if kind.startswith("Reduce") else self.add(kind, self.x)
        weights = self.weights(3, width) / (self.length if kind == "ReduceSum" else 1)
        self.add("Gemm", self.add("Flatten", x), weights, self.weights(3), transB=1, output="logits")
        self.add("Softmax", "logits", output="probabilities")
        outputs = [float_value(name, [BATCH, 3]) for name in ("probabilities", "logits")]
        return assemble(
            self.builder.nodes,
            self.builder.constants,
            [float_value("window", [BATCH, self.inputs, self.window])],
            outputs,
        )


LAYERS = ["conv"] * 4 + [
    "activation",
    "norm",
    "pool",
    "pool",
    "residual",
    "inception",
    "keras_conv",
    "conv_2d",
    "pad_and_crop",
    "pad_channels",
    "per_step",
]
POOLED = ["GlobalAveragePool", "ReduceMean", "ReduceSum", "GlobalMaxPool", "ReduceMin", "both"]


def small_cnn(window, head="GlobalAveragePool"):
    net = Net(0, window)
    net.residual()
    net.inception()
    return net.head(head)


def random_network(seed, window):
    """The graph, and the kind of its head."""
    net = Net(seed, window)
    net.residual()
    for _ in range(net.random.integers(1, 7)):
        getattr(net, net.pick(*LAYERS))()
    head = net.pick(*POOLED, "Flatten", "last")
    return net.head(head), head
