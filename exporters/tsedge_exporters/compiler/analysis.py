"""Follows the time axis from the input, for as long as each time step depends on nearby ones alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import onnx

from tsedge.errors import TsedgeError
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import StreamingRuleSpec
from tsedge.storage.tensor_names import WINDOW
from tsedge_exporters.compiler import heads, rules
from tsedge_exporters.compiler.context import Context
from tsedge_exporters.compiler.layers import Layer, NotLocal, TimeSum, Value, View
from tsedge_exporters.compiler.operations import Samples
from tsedge_exporters.compiler.probe import Shape, probe
from tsedge_exporters.compiler.tail import Tail, cut_tail
from tsedge_exporters.graph import reads, sizes_after_batch


@dataclass(frozen=True, eq=False)
class Analysis:
    """A windowed graph, split into a streamed part and a tail. It holds for any hop."""

    graph: onnx.ModelProto
    samples: Layer  # the first layer: its length is the window, and its width the number of channels
    results: Mapping[str, Value]  # what the streamed part hands to the tail, by the names of the tail's inputs
    tail: Tail
    reasons: tuple[str, ...]  # for each operator that needs the whole window, its name and why


def analyse(model: onnx.ModelProto) -> Analysis:
    graph = model.graph
    facts = probe(model)
    rules_by_operator = _installed_rules()
    readers = _count_readers(graph)
    values: dict[str, Value] = {WINDOW: _window(graph)}
    reasons: list[str] = []
    not_streamed: set[str] = set()  # what follows an operator that is not local, and so needs no reason of its own

    for node in graph.node:
        names = reads(node)
        follows_not_streamed = bool(not_streamed.intersection(names))
        if follows_not_streamed:
            not_streamed.update(node.output)
        known = [values[name] for name in names if name in values]
        if not known or node.op_type == "Shape":
            continue

        context = Context(node, facts, values, readers)
        if any(isinstance(value, View) for value in known):
            try:
                values[node.output[0]] = _apply(rules_by_operator.get(node.op_type, []), context)
            except NotLocal as refusal:
                not_streamed.update(node.output)
                reason = f"{node.op_type} {refusal}"
                if not follows_not_streamed and reason not in reasons:
                    reasons.append(reason)
        elif isinstance(known[0], TimeSum):
            with suppress(NotLocal):  # it then runs in the tail, on the finished sum, which loses little
                values[node.output[0]] = heads.fold(context)
    return _split(model, values, facts.shapes, reasons)


def unstreamed(model: onnx.ModelProto) -> Analysis:
    """The split in which the whole graph is the tail. A step then only remembers the last window."""
    window = _window(model.graph)
    return _split(model, {WINDOW: window}, {WINDOW: window.shape}, reasons=())


def _split(
    model: onnx.ModelProto, values: Mapping[str, Value], shapes: Mapping[str, Shape], reasons: Sequence[str]
) -> Analysis:
    window = values[WINDOW]
    assert isinstance(window, View)
    tail = cut_tail(model.graph, values, shapes)
    results = {name: values[name] for name in tail.streamed_inputs}
    return Analysis(model, window.layer, results, tail, tuple(reasons))


def _window(graph: onnx.GraphProto) -> View:
    channels, window = sizes_after_batch(graph.input[0])
    samples = Layer(Samples(), inputs=(), length=window, width=channels)
    return View.shaped(samples, [channels], time_axis=2)


def _count_readers(graph: onnx.GraphProto) -> Counter[str]:
    """How often the numbers of each value are read. Being an output counts as once."""
    readers = Counter(value.name for value in graph.output)
    for node in graph.node:
        if node.op_type != "Shape":
            readers.update(reads(node))
    return readers


def _installed_rules() -> dict[str, list[StreamingRuleSpec]]:
    """For each operator, its rules. The built-in ones come first, so a plugin can only add to what streams."""
    specs = sorted(discover().all(StreamingRuleSpec), key=lambda spec: spec not in rules.BUILT_IN)
    by_operator: dict[str, list[StreamingRuleSpec]] = {}
    for spec in specs:
        for operator in spec.operators:
            by_operator.setdefault(operator, []).append(spec)
    return by_operator


def _apply(specs: Sequence[StreamingRuleSpec], context: Context) -> Value:
    """The result of the first rule that does not refuse the node."""
    refusal = NotLocal("has no streaming rule")
    for spec in specs:
        try:
            context.require_one_output()
            value: Value = spec.load()(context)
        except NotLocal as reason:
            refusal = reason
        else:
            if not isinstance(value, Value):
                raise TsedgeError(f"the streaming rule {spec.name} must return a View, or raise NotLocal")
            return value
    raise refusal
