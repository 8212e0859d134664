"""Small graphs in ONNX's text format, for the operators and forms that models bring."""

import re

import numpy as np
import onnx.parser
from onnx import numpy_helper

from tsedge_exporters.graph import assemble, float_value

GRAPHS = {}


def graph(nodes, **arrays):
    """Those of `arrays` that start with x are inputs, and the others constants. A tuple is the shape of random floats.

    The outputs are the values that start with y, in the order of their names.
    """
    random = np.random.default_rng(0)
    for name, value in arrays.items():
        array = random.normal(size=value) if isinstance(value, tuple) else np.asarray(value)
        arrays[name] = array.astype(np.float32) if array.dtype.kind == "f" else array
    feed = {name: array for name, array in arrays.items() if name.startswith("x")}
    constants = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in feed]
    inputs = [float_value(name, array.shape) for name, array in feed.items()]
    outputs = [float_value(name, None) for name in sorted(set(re.findall(r"\by\d*\b", nodes)))]
    return assemble(onnx.parser.parse_graph(f"g () => () {{ {nodes} }}").node, constants, inputs, outputs), feed


def case(name, nodes, **arrays):
    GRAPHS[name] = graph(nodes, **arrays)


# Outputs that no node computes, or that two share.
case(
    "outputs",
    "y1 = Identity(x)  y2 = Relu(x)  y3 = Identity(y2)  y4 = Neg(w)  y5 = Transpose(y2)  y6 = Tanh(y2)",
    x=(2, 3),
    x_unused=(2,),
    w=(4,),
)
case(
    "views",
    """t = Transpose<perm = [2, 0, 1]>(x)  s = Slice(t, first, last, axis, step)  a, b = Split<num_outputs = 2>(s)
    y1 = Sub(a, b)  f = Flatten<axis = 0>(s)  y2 = Softmax(f)  y3 = Gather<axis = 1>(x, order)  y4 = Tile(s, twice)
    y5 = Concat<axis = -1>(a, w, b)  y6 = Softmax<axis = 1>(t)""",
    x=(2, 3, 4),
    w=(2, 2, 1),
    first=[-1],
    last=[-9],
    axis=[2],
    step=[-2],
    order=[2, 0, 1, -1],
    twice=[1, 2, 1],
)
case(
    "in_place",
    """a = Exp(x)  t = Transpose(a)  b = Add(a, t)  r = Slice(b, zero, one)  c = Mul(b, r)  d = Tanh(c)
    e = Softmax<axis = 0>(d)  f = LayerNormalization(e, w, w)  y = Sub(f, d)""",
    x=(3, 3),
    w=(3,),
    zero=[0],
    one=[1],
)
case(
    "shapes",
    """s = Shape<start = 1>(x)  n = Size(x)  c = ConstantOfShape<value = float[1] {2.5}>(s)  m = CastLike(n, x)
    e = Expand(w, s)  a = Sum(x, c, e, m)  k = Constant<value = float[1] {3.0}>()  d = Dropout(a)  y1 = Pow(d, k)
    p = SplitToSequence<axis = 2, keepdims = 0>(x)  y2 = SequenceAt(p, one)  q = SplitToSequence<axis = 2>(x, three)
    y3 = SequenceAt(q, one)  r = SequenceConstruct(y2, y2)  y4 = ConcatFromSequence<axis = -1, new_axis = 1>(r)""",
    x=(2, 3, 4),
    w=(4,),
    one=1,
    three=3,
)
case(
    "types",
    """d = Cast<to = 11>(x)  c = Cast<to = 11>(w)  e = Cast<to = 11>(three)  third = Div(c, e)  s = Add(d, third)
    f = Sub(s, c)  y1 = Cast<to = 1>(f)  g = Greater(x, w)  both = And(g, mask)  y2 = Cast<to = 1>(both)
    y3 = Where(mask, x, w)  i = ArgMax<axis = 1>(x)  y4 = GatherElements<axis = 1>(x, i)
    j = Max(i, lowest)  y5 = Cast<to = 1>(j)""",
    x=(2, 3),
    w=(3,),
    three=3.0,
    mask=[True, False, True],
    lowest=[np.iinfo(np.int64).min],
)
case(
    "far_from_zero",
    """y1 = Softplus(x)  y2 = Sigmoid(x)  y3 = Mish(x)  y4 = Elu(x)  y5 = LogSoftmax(x)  y6 = Softmax(x)
    y7 = ReduceLogSumExp<keepdims = 0>(x, last)  y8 = Selu(x)  y9 = Tanh(x)  y10 = HardSwish(x)  y11 = Celu(x)""",
    x=[[-500.0, -200.0, -300.0], [0.5, 100.0, 500.0]],
    last=[-1],
)
case("not_a_number", "y1 = Relu(x)  y2 = Max(x, w)  y3 = Min(w, x)", x=[np.nan, 1.0, -np.inf], w=[0.0, 0.0, 0.0])
case(
    "products",
    """y1 = MatMul(x, w)  y2 = MatMul(left, x)  y3 = MatMul(x, vector)  t = Transpose<perm = [0, 2, 1]>(x)
    y4 = MatMul(t, x)  y5 = Gemm<transA = 1, transB = 1, alpha = 0.5, beta = 2.0>(x_matrix, w_rows, bias)
    y6 = MatMul(left, batches)""",
    x=(2, 3, 5),
    x_matrix=(5, 2),
    w=(5, 37),
    left=(4, 3),
    vector=(5,),
    w_rows=(3, 5),
    bias=(2, 1),
    batches=(2, 3, 2),
)
case(
    "einsum",
    """y1 = Einsum<equation = "bct,bdt->bcd">(x, x)  y2 = Einsum<equation = "...t,tu,uv">(x, w, w)
    y3 = Einsum<equation = "ii->i">(x_square)  y4 = Einsum<equation = "bct->tb">(x)
    y5 = Einsum<equation = "bct,bct->c">(x, x)""",
    x=(2, 3, 4),
    x_square=(3, 3),
    w=(4, 4),
)
case(
    "convolutions",
    """y1 = Conv<group = 2, pads = [2, 0, 1, 3], strides = [2, 1], dilations = [1, 2]>(x, w, bias)
    y2 = Conv<auto_pad = "SAME_LOWER", strides = [2, 3]>(x, wide)  t = Transpose<perm = [0, 1, 3, 2]>(x)
    y3 = Conv<group = 4>(t, depthwise)  y4 = ConvTranspose<strides = [1, 2]>(x, depthwise)""",
    x=(2, 4, 5, 6),
    w=(6, 2, 3, 2),
    bias=(6,),
    wide=(18, 4, 2, 2),
    depthwise=(4, 1, 2, 3),
)
case(
    "quantised",
    """q, step, zero = DynamicQuantizeLinear(x)  p = MatMulInteger(q, w, zero)  f = Cast<to = 1>(p)  y1 = Mul(f, step)
    r = QuantizeLinear(x, step, zero)  y2 = DequantizeLinear(r, step, zero)""",
    x=(2, 3),
    w=np.arange(-6, 6, dtype=np.int8).reshape(3, 4),
)
case(
    "pools",
    """y1 = MaxPool<kernel_shape = [2], strides = [3], pads = [1, 1], ceil_mode = 1>(x)
    y2 = AveragePool<kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1, count_include_pad = 1>(x)
    y3 = AveragePool<kernel_shape = [4], auto_pad = "SAME_UPPER">(x)  y4 = LpPool<kernel_shape = [2]>(x)
    y5 = AveragePool<kernel_shape = [3], strides = [3], ceil_mode = 1, count_include_pad = 1>(x)
    y6 = AveragePool<kernel_shape = [1], strides = [2]>(x)""",
    x=(1, 2, 8),
)
case(
    "pads",
    """y1 = Pad(x, amounts, value)  y2 = Pad<mode = "reflect">(x, amounts)  y3 = Pad<mode = "edge">(x, two, , last)
    y4 = Pad(x, past_the_end, , last)""",
    x=(3, 4),
    amounts=[1, -1, 0, 2],
    two=[2, 1],
    past_the_end=[-5, 3],
    last=[-1],
    value=1.5,
)
case(
    "norms",
    """v = Abs(w)  y1 = BatchNormalization(x, w, w, w, v)  y2 = InstanceNormalization(x, w, w)  y3 = LpNormalization(x)
    y4 = MeanVarianceNormalization<axes = [2]>(x)  y5 = LpNormalization(x_zeros)""",
    x=(2, 3, 5),
    x_zeros=[[0.0, 0.0]],
    w=(3,),
)
case("sorts", "y1, i = TopK(x, two)  y2, j = TopK<largest = 0>(x, two)  y3 = CumSum(x, one)", x=(2, 5), two=[2], one=1)
case(
    "resizes",
    """y1 = Resize<mode = "linear">(x, , scales)  y2 = Resize(x, , scales)
    y3 = Resize<mode = "cubic", axes = [3], coordinate_transformation_mode = "align_corners">(x, , , size)""",
    x=(1, 2, 3, 7),
    scales=[1.0, 1.0, 2.0, 0.6],
    size=[10],
)
case("spectra", "y1 = STFT(x, step, w)  y2 = DFT<onesided = 1>(x)", x=(1, 20, 1), w=(8,), step=3)

case(
    "lstm",
    """y1, y2, y3 = LSTM<hidden_size = 3, direction = "bidirectional">(x, w, r, b, lengths, x_state, x_state, p)
    y4 = LSTM<hidden_size = 3, direction = "bidirectional", clip = 0.8, input_forget = 1>(x, w, r)""",
    x=(5, 2, 4),
    x_state=(2, 2, 3),
    w=(2, 12, 4),
    r=(2, 12, 3),
    b=(2, 24),
    p=(2, 9),
    lengths=np.array([5, 5], np.int32),
)
case(
    "gru",
    """y1, y2 = GRU<hidden_size = 3, direction = "reverse">(x, w, r, b)
    steps = GRU<hidden_size = 3, linear_before_reset = 1, activations = ["HardSigmoid", "LeakyRelu"],
        activation_alpha = [0.3, 0.1], activation_beta = [0.4]>(x, w, r, b)
    y3 = Gather(steps, last)""",
    x=(5, 1, 4),
    w=(1, 9, 4),
    r=(1, 9, 3),
    b=(1, 18),
    last=-1,
)
case(
    "rnn",
    """steps = RNN<hidden_size = 3, direction = "bidirectional", activations = ["Relu", "Tanh"]>(x, w, r)
    y = Gather(steps, last)""",
    x=(5, 1, 4),
    w=(2, 3, 4),
    r=(2, 3, 3),
    last=-1,
)

# As tf2onnx writes a recurrent layer: a counter decides when to stop, and the weights pass through.
case(
    "loop",
    """steps = Relu(x)
    n, y1, y2, same, y3 = Loop(many, yes, zero, start, start, w)<body = step (
        int64 pass, bool on, int64 t, float[1, 3] h, float[1, 3] older, float[3, 3] weights
    ) => (bool more, int64 next, float[1, 3] new, float[1, 3] old, float[3, 3] weights, float[1, 3] out) {
        next = Add(t, one)  more = Less(next, four)  row = Gather(steps, t)  seen = MatMul(h, weights)
        time = Cast<to = 1>(pass)  total = Sum(row, seen, older, time)  new = Sin(total)  old = Identity(h)
        out = Mul(new, h)
    }>
    y4 = Gather(y3, last)""",
    x=(5, 1, 3),
    w=(3, 3),
    start=(1, 3),
    many=100,
    yes=True,
    zero=0,
    one=1,
    four=4,
    last=-1,
)
case(
    "scan_and_if",
    """y1, y2 = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [1],
        body = outer (float[2] sum, float[2, 4] plane) => (float[2] next, float[2] out) {
            next = Scan<num_scan_inputs = 1, scan_input_axes = [1],
                body = inner (float[2] part, float[2] column) => (float[2] more) {
                    bent = Tanh(part)  more = Add(bent, column)
                }>(sum, plane)
            out = Neg(sum)
        }>(start, x)
    y3 = If(no)<then_branch = a () => (float[2] u) { u = Sin(y1) },
        else_branch = b () => (float[2] v) { v = Cos(y1) }>""",
    x=(2, 3, 4),
    start=(2,),
    no=False,
)
