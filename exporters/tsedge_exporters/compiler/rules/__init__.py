"""The built-in streaming rules. Every command may import this list, so it only names them."""

from tsedge.plugin.specs import StreamingRuleSpec

_ELEMENTWISE = """Abs Add And Atan Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor Greater GreaterOrEqual
HardSigmoid HardSwish LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mul Neg Not Or Pow PRelu Reciprocal Relu Round
Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Tanh ThresholdedRelu Where"""
_REDUCTIONS = """GlobalAveragePool GlobalMaxPool ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin
ReduceProd ReduceSum ReduceSumSquare"""
_NORMALISATIONS = "Softmax LogSoftmax LayerNormalization LpNormalization"


def _rule(name: str, summary: str, function: str, operators: str) -> StreamingRuleSpec:
    return StreamingRuleSpec(name, summary, f"{__name__}.{function}", operators=tuple(operators.split()))


BUILT_IN = (
    _rule("identity", "Operators that change nothing", "moves:identity", "Identity Dropout"),
    _rule("transpose", "Another order of the axes", "moves:transpose", "Transpose"),
    _rule("reshape", "Shapes in which time keeps an axis", "moves:reshape", "Reshape Squeeze Unsqueeze Flatten"),
    _rule("gather", "Chosen features, steps or patches", "reductions:gather", "Gather"),
    _rule("slice", "A range of features or steps", "moves:slice_", "Slice"),
    _rule("pad", "Padding of features or of time", "moves:pad", "Pad"),
    _rule("concat", "Tensors side by side", "moves:concat", "Concat"),
    _rule("elementwise", "Arithmetic, comparisons and activations", "per_step:elementwise", _ELEMENTWISE),
    _rule("batch-norm", "Batch normalisation", "per_step:batch_norm", "BatchNormalization"),
    _rule("normalise", "Softmax and normalisations along features", "per_step:normalise", _NORMALISATIONS),
    _rule("matmul", "Dense layers, and weighted sums over time", "linear:matmul", "MatMul"),
    _rule("conv", "Convolutions in one or two dimensions", "linear:conv", "Conv"),
    _rule("pool", "Sliding maxima and means", "pools:pool", "MaxPool AveragePool"),
    _rule("reduce", "Reductions along features, or over all of time", "reductions:reduce", _REDUCTIONS),
)
