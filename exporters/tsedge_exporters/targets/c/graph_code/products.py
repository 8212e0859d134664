"""Matrix products, which take most of a tail's time. They read their weights in order, and as int8 where rounded."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.graph_code.kernel import Call, element, loops
from tsedge_exporters.targets.c.graph_code.node import Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.tensors import Tensor
from tsedge_exporters.targets.c.syntax import block, c_type

# For each input with rounded weights, by its position: the factors that its integers still need.
Scales = Mapping[int, Array]

# The columns that are summed side by side. They share each load of the left factor, and fill vector registers.
_PANEL = 16


def gemm(program: Program, node: Node, scales: Scales) -> Tensor:
    factors = [node.input(0), node.input(1)]
    scales = dict(scales)
    for position, flag in enumerate(("transA", "transB")):
        if node.attributes.get(flag):
            factors[position] = program.add("Transpose", factors[position])
            if position in scales:
                scales[position] = scales[position].T
    result = matmul(program, Node("MatMul", tuple(factors), {}), scales)

    def times(tensor: Tensor, attribute: str) -> Tensor:
        factor = node.attributes.get(attribute, 1.0)
        return tensor if factor == 1 else program.add("Mul", tensor, np.array(factor, tensor.dtype))

    result = times(result, "alpha")
    bias = node.optional(2)
    return program.add("Add", result, times(bias, "beta")) if bias else result


def matmul(program: Program, node: Node, scales: Scales) -> Tensor:
    left, right = node.input(0), node.input(1)
    shape = node.empty_outputs()[0].shape
    if len(left.shape) == 1:
        left = program.reshape(left, (1, -1))
    if len(right.shape) == 1:
        right = program.reshape(right, (-1, 1))

    result_scales = []
    for position, scale in scales.items():
        if position == 0 and scale.shape[-1] > 1:  # one for each term of the sum
            right = program.add("Mul", right, scale.T)
        else:
            result_scales.append(scale)

    if left.is_constant and right.is_constant:
        result = program.add("MatMul", left, right)
    else:
        result = _product(program, left, right)
    for scale in result_scales:
        result = program.add("Mul", result, scale)
    return program.reshape(result, shape)


def conv(program: Program, node: Node, scales: Scales) -> Tensor:
    bias = node.optional(2) if scales else None  # it is added after the scale
    [result] = program.compute(replace(node, inputs=node.inputs[:2]) if scales else node)
    if not result.is_constant:
        multiply_adds = result.size * math.prod(node.input(1).shape[1:])
        program.calls[-1] = replace(program.calls[-1], multiply_adds=multiply_adds)
    for_each_channel = (-1, *[1] * (len(result.shape) - 2))
    for position, scale in scales.items():
        result = program.add("Mul", result, scale.reshape(for_each_channel) if position == 1 else scale)
    return program.add("Add", result, program.reshape(bias, for_each_channel)) if bias else result


def _product(program: Program, left: Tensor, right: Tensor) -> Tensor:
    """(..., rows, depth) times (..., depth, columns)."""
    rows = left.shape[-2]
    columns = right.shape[-1]
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    result = Tensor.empty(left.dtype, (*batch, rows, columns))
    left = _broadcast(left, batch)

    in_whole_panels = columns - columns % _PANEL
    for start, stop in ((0, in_whole_panels), (in_whole_panels, columns)):
        if start < stop:
            weights = _panels(right, start, stop)
            if weights.is_constant:
                weights = _in_reading_order(weights)
            program.calls.append(_panel_product(left, _broadcast(weights, batch, 3), _panels(result, start, stop)))
    return result


def _broadcast(tensor: Tensor, batch: Sequence[int], own_axes: int = 2) -> Tensor:
    shape = (*batch, *tensor.shape[-own_axes:])
    return replace(tensor, shape=shape, strides=(0,) * (len(shape) - len(tensor.shape)) + tensor.strides)


def _panels(matrices: Tensor, start: int, stop: int) -> Tensor:
    """These columns of (..., rows, columns) as (..., panels, rows, columns of a panel)."""
    places = matrices.places()[..., start:stop]
    view = matrices.at(places.reshape(*places.shape[:-1], -1, min(_PANEL, stop - start)).swapaxes(-2, -3))
    assert view is not None
    return view


def _in_reading_order(weights: Tensor) -> Tensor:
    stored = replace(weights, dtype=weights.storage.dtype)
    return replace(Tensor.constant(stored.values()), dtype=weights.dtype)


def _panel_product(left: Tensor, right: Tensor, result: Tensor) -> Call:
    *batch_sizes, panels, rows, width = result.shape
    depth = left.shape[-1]
    batch = {f"batch{axis}": size for axis, size in enumerate(batch_sizes)}
    kind = c_type(result.dtype)
    columns = [str(column) for column in range(width)]

    terms = [f"const {kind} factor = {element('left', left, [*batch, 'row', 'k'])};"]
    terms += [f"sum{one} += factor * {element('right', right, [*batch, 'panel', 'k', one])};" for one in columns]
    row = [f"{kind} sum{column} = 0;" for column in columns]
    row.append(block(f"for (int32_t k = 0; k < {depth}; ++k)", terms))
    row += [f"{element('result', result, [*batch, 'panel', 'row', one])} = sum{one};" for one in columns]
    return Call(
        "product",
        "\n".join(loops({**batch, "panel": panels, "row": rows}, row)),
        reads={"left": left, "right": right},
        writes={"result": result},
        multiply_adds=result.size * depth,
    )
