"""Follows the time axis from the input for as long as each step depends on nearby steps alone."""

from collections import Counter
from collections.abc import Callable

import onnx

from tsedge_exporters.compiler.plan import Layer, NotLocal, Plan, Pooled, Value, View
from tsedge_exporters.compiler.probe import Facts
from tsedge_exporters.compiler.rules import layers, moves, pools
from tsedge_exporters.compiler.rules.context import Context
from tsedge_exporters.graph import reads

_ELEMENTWISE = """Abs Add And Atan Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor Greater GreaterOrEqual
HardSigmoid HardSwish LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mul Neg Not Or Pow PRelu Reciprocal Relu Round
Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Tanh ThresholdedRelu Where"""
_REDUCTIONS = """GlobalAveragePool GlobalMaxPool ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin
ReduceProd ReduceSum ReduceSumSquare"""

_RULES: dict[str, Callable[[Context], Value]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), layers.elementwise),
    **dict.fromkeys(_REDUCTIONS.split(), pools.reduce),
    **dict.fromkeys(["Reshape", "Squeeze", "Unsqueeze", "Flatten"], moves.reshape),
    **dict.fromkeys(["Softmax", "LogSoftmax", "LayerNormalization", "LpNormalization"], layers.along_features),
    **dict.fromkeys(["MaxPool", "AveragePool"], layers.pool),
    **dict.fromkeys(["Identity", "Dropout"], moves.identity),
    "Transpose": moves.transpose,
    "Gather": pools.gather,
    "Slice": moves.slice_,
    "Pad": moves.pad,
    "Concat": moves.concat,
    "Conv": layers.conv,
    "BatchNormalization": layers.batch_norm,
    "MatMul": lambda context: layers.matmul(context) if context.value(0) else pools.weighted_sum(context),
}


def analyse(model: onnx.ModelProto, facts: Facts) -> Plan:
    graph = model.graph
    _, channels, window = facts.shapes["window"]
    plan = Plan(Layer([], window, channels))
    plan.values["window"] = View.of(plan.source, (channels,), axis=2)
    uses = Counter(name for node in graph.node if node.op_type != "Shape" for name in reads(node))
    uses.update(value.name for value in graph.output)
    ended: set[str] = set()  # what follows an operator that is not local, and needs no reason of its own
    for node in graph.node:
        if ended.intersection(reads(node)):
            ended.update(node.output)
        known = [plan.values[name] for name in reads(node) if name in plan.values]
        if not known or node.op_type == "Shape":
            continue
        timed = any(isinstance(value, View) for value in known)
        try:
            if timed and node.op_type not in _RULES:
                raise NotLocal("has no streaming rule")
            if any(uses[name] for name in node.output[1:]):
                raise NotLocal("has several outputs")
            if timed or isinstance(known[0], Pooled):
                rule = _RULES[node.op_type] if timed else pools.after_sum
                plan.values[node.output[0]] = rule(Context(node, facts, plan.values, uses))
        except NotLocal as reason:
            if timed and not ended.intersection(reads(node)) and f"{node.op_type} {reason}" not in plan.reasons:
                plan.reasons.append(f"{node.op_type} {reason}")
            if timed:
                ended.update(node.output)
    return plan
