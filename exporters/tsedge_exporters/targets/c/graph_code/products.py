"""Gemm, MatMul, Conv and Einsum, each as views of its inputs for `contract`."""

import string
from collections.abc import Mapping

import numpy as np

from tsedge_exporters.targets.c.graph_code.contraction import contract
from tsedge_exporters.targets.c.graph_code.node import Node
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.rewrites import padded
from tsedge_exporters.targets.c.graph_code.tensors import Tensor

_NO_LETTER = "_"  # stands for an axis of size 1


def multiply(program: Program, left: Tensor, right: Tensor) -> Tensor:
    """(..., rows, depth) times (..., depth, columns)."""
    if left.is_constant and right.is_constant and left.dtype == left.storage.dtype == right.storage.dtype:
        folded = program.add("MatMul", left, right)
        if folded.is_constant:
            return folded
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    result = target = Tensor.empty(left.dtype, (*batch, left.shape[-2], right.shape[-1]))
    if left.is_constant and not right.is_constant:  # `contract` wants the weights on the right
        left, right, target = right.moved(-1, -2), left.moved(-1, -2), result.moved(-1, -2)
    contract(program, left.broadcast((*batch, *left.shape[-2:])), right.unsqueezed(-3), target)
    return result


def matmul(program: Program, node: Node) -> list[Tensor]:
    left, right = node.input(0), node.input(1)
    shape = node.empty_outputs()[0].shape
    left = left.unsqueezed(0) if left.rank == 1 else left
    right = right.unsqueezed(1) if right.rank == 1 else right

    result_scales = []
    for position, scale in node.scales.items():
        if position == 0 and scale.shape[-1] > 1:  # it has a factor for each term of a sum, and not for each sum
            right = program.add("Mul", right, scale.T)
        else:
            result_scales.append(scale)
    result = multiply(program, left, right)
    for scale in result_scales:
        result = program.add("Mul", result, scale)
    return [program.reshape(result, shape)]


def gemm(program: Program, node: Node) -> list[Tensor]:
    factors = [node.input(0), node.input(1)]
    scales = dict(node.scales)
    for position, flag in enumerate(("transA", "transB")):
        if node.attributes.get(flag):
            factors[position] = factors[position].moved(0, 1)
            if position in scales:
                scales[position] = scales[position].T
    [product] = matmul(program, Node("MatMul", tuple(factors), {}, scales=scales))

    def times(tensor: Tensor, attribute: str) -> Tensor:
        factor = node.attributes.get(attribute, 1.0)
        return tensor if factor == 1 else program.add("Mul", tensor, np.array(factor, tensor.dtype))

    result = times(product, "alpha")
    bias = node.optional(2)
    return [program.add("Add", result, times(bias, "beta")) if bias else result]


def conv(program: Program, node: Node) -> list[Tensor]:
    [result] = node.empty_outputs()
    spatial_axes = result.rank - 2
    groups = node.attributes.get("group", 1)

    # The outer axes are (group, batch, *positions), and the inner ones (channel of the group, *taps).
    weights = node.input(1).split_axis(0, groups).moved(1, -1)
    for _ in range(1 + spatial_axes):
        weights = weights.unsqueezed(1)
    patches = _patches(program, node, result.shape[2:]).split_axis(1, groups).moved(2, 2 + spatial_axes).moved(1, 0)
    contract(program, patches, weights, result.split_axis(1, groups).moved(2, -1).moved(1, 0))

    for_each_channel = (-1, *[1] * spatial_axes)
    for position, scale in node.scales.items():
        result = program.add("Mul", result, scale.reshape(for_each_channel) if position == 1 else scale)
    bias = node.optional(2)
    return [program.add("Add", result, program.reshape(bias, for_each_channel)) if bias else result]


def _patches(program: Program, node: Node, positions: tuple[int, ...]) -> Tensor:
    """What a convolution reads, as (batch, channels, *positions, *taps)."""
    source = node.input(0)
    taps = np.array(node.input(1).shape[2:])
    strides = np.array(node.attributes.get("strides", 1))
    dilations = np.array(node.attributes.get("dilations", 1))

    reach = (np.array(positions) - 1) * strides + (taps - 1) * dilations + 1
    missing = np.maximum(0, reach - source.shape[2:])
    before = np.array(node.attributes.get("pads", [0] * len(taps))[: len(taps)])
    if node.attributes.get("auto_pad") == "SAME_UPPER":
        before = missing // 2
    elif node.attributes.get("auto_pad") == "SAME_LOWER":
        before = missing - missing // 2
    after = np.maximum(0, missing - before)
    zero = Tensor.constant(np.zeros((), source.dtype))
    source = padded(program, source, [0, 0, *before.tolist()], [0, 0, *after.tolist()], zero)

    steps = np.array(source.strides[2:])
    return source.with_axes(
        (*source.shape[:2], *positions, *taps.tolist()),
        (*source.strides[:2], *(steps * strides).tolist(), *(steps * dilations).tolist()),
    )


def einsum(program: Program, node: Node) -> list[Tensor]:
    """The operands are multiplied one by one, and each letter is summed over as soon as nothing later has it."""
    operands = list(node.named_inputs().values())
    terms, output = _spelled_out(node.attributes["equation"], [operand.rank for operand in operands])
    if len(operands) == 1:
        operands.append(Tensor.constant(np.ones((), operands[0].dtype)))
        terms.append("")

    left, left_term = operands[0], terms[0]
    for position in range(1, len(operands)):
        right, right_term = operands[position], terms[position]
        sizes: dict[str, int] = {}
        for letter, size in zip(left_term + right_term, left.shape + right.shape, strict=True):
            sizes[letter] = max(size, sizes.get(letter, 1))
        later = output + "".join(terms[position + 1 :])
        kept = "".join(letter for letter in dict.fromkeys(later) if letter in sizes)
        summed = "".join(letter for letter in sizes if letter not in kept)
        column = next((letter for letter in reversed(kept) if letter not in left_term), _NO_LETTER)
        outer = kept.replace(column, "")

        result = Tensor.empty(left.dtype, [sizes[letter] for letter in kept])
        contract(
            program,
            _by_letters(left, left_term, outer + summed, sizes),
            _by_letters(right, right_term, outer + summed + column, sizes),
            _by_letters(result, kept, outer + column, sizes),
        )
        left, left_term = result, kept
    return [left]


def _spelled_out(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with unused letters for an ellipsis."""
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    if not arrow:
        output = "..." + "".join(letter for letter in sorted(inputs) if letter.isalpha() and inputs.count(letter) == 1)
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    terms = inputs.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    terms = [term.replace("...", spare[:count][::-1]) for term, count in zip(terms, hidden, strict=True)]
    return terms, output.replace("...", spare[: max(hidden)][::-1])


def _by_letters(tensor: Tensor, term: str, letters: str, sizes: Mapping[str, int]) -> Tensor:
    """A view with an axis for each of `letters`. A letter that `term` has twice follows the diagonal."""
    strides = dict.fromkeys(letters, 0)
    for letter, stride in zip(term, tensor.strides, strict=True):
        strides[letter] += stride
    return tensor.with_axes([sizes.get(letter, 1) for letter in letters], list(strides.values()))


OPERATORS = {"Gemm": gemm, "MatMul": matmul, "Conv": conv, "Einsum": einsum}
