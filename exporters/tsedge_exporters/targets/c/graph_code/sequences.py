"""ONNX's sequences of tensors, which torch uses for `split` and `unbind`. They exist only while the code is written."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.rewrites import joined
from tsedge_exporters.targets.c.graph_code.tensors import Tensor

Value = Tensor | list[Tensor]

OPERATORS = ("SplitToSequence", "SequenceConstruct", "SequenceAt", "ConcatFromSequence")


def compute(program: Program, operator: str, inputs: Sequence[Value | None], attributes: Mapping[str, Any]) -> Value:
    node = Node(operator, tuple(value if isinstance(value, Tensor) else None for value in inputs), attributes)
    if operator == "SplitToSequence":
        return _split(node)
    if operator == "SequenceConstruct":
        return list(node.named_inputs().values())

    sequence = inputs[0]
    if not isinstance(sequence, list):
        raise NoCode("its input is no sequence")
    if operator == "SequenceAt":
        return sequence[int(node.constant(1).item())]
    if attributes.get("new_axis"):
        sequence = [tensor.unsqueezed(attributes["axis"]) for tensor in sequence]
    return joined(program, sequence, attributes["axis"])


def _split(node: Node) -> list[Tensor]:
    source = node.input(0)
    axis = node.attributes.get("axis", 0)
    length = source.shape[axis]
    if node.optional(1) is None and not node.attributes.get("keepdims", 1):
        return [source.moved(axis, 0).row(index) for index in range(length)]
    sizes = node.constant(1, default=np.array(1))
    edges = [0, *np.cumsum(sizes).tolist()] if sizes.ndim else [*range(0, length, sizes.item()), length]
    return [source.sliced(axis, slice(start, stop)) for start, stop in itertools.pairwise(edges)]
