"""Resize as weighted sums along one axis after another.

emx-onnx-cgen works out each element's neighbours and weights as it runs, in float64 and in arrays of variable length.
"""

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.graph_code.node import NoCode, Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.tensors import Tensor

# The positions of the inputs, of which one is given.
_SCALES = 2
_SIZES = 3


def resize(program: Program, node: Node) -> list[Tensor]:
    attributes = dict(node.attributes)
    crops = attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    if crops or attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise NoCode("it crops, or keeps an aspect ratio")
    result = node.input(0)
    by_sizes = node.optional(_SIZES) is not None
    amounts = node.constant(_SIZES if by_sizes else _SCALES)

    for axis, amount in zip(attributes.pop("axes", range(result.rank)), amounts, strict=True):
        length = result.shape[axis]
        unchanged = length if by_sizes else 1
        if amount != unchanged:
            # Resizing is linear, so resizing the rows of the identity gives its weights.
            identity = Tensor.constant(np.eye(length, dtype=np.float32))
            setting = Tensor.constant(np.array([unchanged, amount], amounts.dtype))
            inputs = (identity, None, None, setting) if by_sizes else (identity, None, setting)
            [weights] = Node("Resize", inputs, attributes).evaluate()
            result = _mixed(program, result.moved(axis, -1), weights.astype(result.dtype)).moved(-1, axis)
    return [result]


def _mixed(program: Program, source: Tensor, weights: Array) -> Tensor:
    """source @ weights, where each column of the weights has only a few that are not zero."""
    neighbours = np.argsort(weights == 0, axis=0, kind="stable")[: np.count_nonzero(weights, axis=0).max()]
    total = None
    for indices, factors in zip(neighbours, np.take_along_axis(weights, neighbours, axis=0), strict=True):
        term = program.add("Gather", source, indices, axis=-1)
        if np.any(factors != 1):
            term = program.add("Mul", term, factors)
        total = program.add("Add", total, term) if total else term
    assert total is not None
    return total


OPERATORS = {"Resize": resize}
