"""Rewrites a function of emx-onnx-cgen, which works on arrays with several axes, to work on flat pointers.

A flat pointer can serve a view with any strides, and arrays of different shapes can share memory under C's rules for
aliasing. The arrays that the function would put on the stack become parameters too.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tsedge_exporters.targets.c.graph_code import emx
from tsedge_exporters.targets.c.graph_code.kernel import Call, element, has_side_effect
from tsedge_exporters.targets.c.graph_code.node import Node
from tsedge_exporters.targets.c.graph_code.tensors import Tensor
from tsedge_exporters.targets.c.syntax import c_type

_TYPES = {c_type(name): np.dtype(name) for name in ("float32", "float64", "int32", "int64", "bool")}
_TYPES["int"] = _TYPES["int32_t"]
_LOCAL_ARRAY = re.compile(r"^ *(\w+) (\w+)((?:\[[^\]]+\])+);\n", re.MULTILINE)
_VARIABLE = re.compile(r"^ *(?:static )?(?:const )?(?!else )\w+ \*?(\w+)(?:\[\d*\])* = [^;]*;\n", re.MULTILINE)
_TABLE = re.compile(r"static const (\w+) \w+\[(\d+)\] =")
_WORD = re.compile(r"\b[A-Za-z_]\w*")

# Gives a tensor in this shape. If asked for a dense one, it may have to copy.
Arrange = Callable[[Tensor, tuple[int, ...], bool], Tensor]


def library_call(node: Node, outputs: Sequence[Tensor], arrange: Arrange) -> Call:
    function = emx.compile_node(node, outputs)
    body, scratch = _without_local_arrays(function.body)
    inputs = node.named_inputs()
    results = dict(zip(node.output_names(), outputs, strict=True))

    reads = {}
    writes = {}
    for name, parameter in function.parameters.items():
        if parameter.tensor in results:
            writes[name] = arrange(results[parameter.tensor], parameter.shape, True)
        elif name in _WORD.findall(body):
            reads[name] = arrange(inputs[parameter.tensor], parameter.shape, _is_used_as_pointer(name, body))
    writes |= scratch

    body = _without_unused_variables(_flattened(body, reads | writes))
    words = set(_WORD.findall(body))
    return Call(
        title=re.sub(r"(?<=[a-z])(?=[A-Z])", "_", node.operator).lower(),
        body=body,
        reads={name: tensor for name, tensor in reads.items() if name in words},
        writes={name: tensor for name, tensor in writes.items() if name in words},
        helpers=function.helpers,
        multiply_adds=_multiply_adds(node, outputs[0]),
        table_bytes=sum(_TYPES[kind].itemsize * int(count) for kind, count in _TABLE.findall(body)),
    )


def _multiply_adds(node: Node, result: Tensor) -> int:
    """Of the products that are left to the library: transposed convolutions, and those of quantised models."""
    if node.operator in ("MatMulInteger", "QLinearMatMul"):
        return result.size * node.input(0).shape[-1]
    if node.operator in ("ConvInteger", "QLinearConv"):
        weights = node.input(1 if node.operator == "ConvInteger" else 3)
        return result.size * math.prod(weights.shape[1:])
    if node.operator == "ConvTranspose":
        return node.input(0).size * math.prod(node.input(1).shape[1:])
    return 0


def _without_local_arrays(body: str) -> tuple[str, dict[str, Tensor]]:
    """The body without their declarations, and a tensor to stand in for each."""
    arrays: dict[str, Tensor] = {}
    for kind, name, brackets in _LOCAL_ARRAY.findall(body):
        if kind not in _TYPES or not re.fullmatch(r"(\[\d+\])+", brackets):
            raise emx.unexpected(f"{kind} {name}{brackets}")
        array = Tensor.empty(_TYPES[kind], emx.sizes(brackets))
        if arrays.setdefault(name, array).shape != array.shape:
            raise emx.unexpected(f"two arrays called {name}")
    return _LOCAL_ARRAY.sub("", body), arrays


def _is_used_as_pointer(name: str, body: str) -> bool:
    return bool(re.search(rf"\b{name}\b(?!\[)|(?<!&)&\(?{name}\b", body))


def _flattened(code: str, arrays: Mapping[str, Tensor]) -> str:
    """With `a[i * 3 + j]` for each `a[i][j]`."""
    pieces = []
    position = 0
    while word := _WORD.search(code, position):
        name = word[0]
        pieces.append(code[position : word.start()])
        position = word.end()
        indices = []
        while name in arrays and code.startswith("[", position):
            end = _closing_bracket(code, position)
            indices.append(_flattened(code[position + 1 : end], arrays))
            position = end + 1
        if name in arrays and code.endswith("sizeof(", 0, word.start()):
            raise emx.unexpected(f"the size of {name}")
        if indices and len(indices) != len(arrays[name].shape):
            raise emx.unexpected(f"a row of {name}")
        pieces.append(element(name, arrays[name], indices) if indices else name)
    return "".join(pieces) + code[position:]


def _closing_bracket(code: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(code)):
        depth += {"[": 1, "]": -1}.get(code[position], 0)
        if depth == 0:
            return position
    raise AssertionError(f"unbalanced brackets in {code}")


def _without_unused_variables(body: str) -> str:
    """Compilers warn of them. An index along an axis of size 1, for one, has no use in a flat array."""
    for variable in _VARIABLE.finditer(body):
        indent = len(variable[0]) - len(variable[0].lstrip())
        end_of_block = re.compile(rf"^ {{0,{indent - 1}}}\}}" if indent else r"\Z", re.MULTILINE)
        scope = end_of_block.split(body[variable.end() :], maxsplit=1)[0]
        if variable[1] not in _WORD.findall(scope) and not has_side_effect(variable[0]):
            return _without_unused_variables(body[: variable.start()] + body[variable.end() :])
    return body
