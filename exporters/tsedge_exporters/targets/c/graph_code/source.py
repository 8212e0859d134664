"""Writes a program's constants, its functions, and the function that calls them."""

import itertools
from collections.abc import Mapping, Sequence

from tsedge_exporters.targets.c.constants import Constants
from tsedge_exporters.targets.c.graph_code.kernel import PREFIX, Call
from tsedge_exporters.targets.c.graph_code.memory import Layout
from tsedge_exporters.targets.c.graph_code.tensors import Loop, Storage, Tensor
from tsedge_exporters.targets.c.syntax import block, c_type

_CREDIT = "/* The functions for most operators are adapted from the output of emx-onnx-cgen. */"

# Bytes of machine code on a Cortex-M4 at -O2. They are fitted to the tails of the built-in models and of networks from
# Keras and torch, and then raised by a quarter, so that the estimate is seldom too low.
_BYTES_PER_CALL = 29
_BYTES_PER_STATEMENT = 6
_BYTES_PER_LOOP = 11
_BYTES_PER_CONVERSION = 12


class Writer:
    """`inputs` and `outputs` have the names of the caller's arrays. Calls with equal bodies share one function."""

    def __init__(
        self, name: str, layout: Layout, inputs: Mapping[Storage, str], outputs: Mapping[Storage, str]
    ) -> None:
        self._name = name
        self._layout = layout
        self._inputs = inputs
        self._outputs = outputs
        self._constants = Constants()
        self._functions: dict[str, str] = {}  # the name of each, by its parameters and body
        self._table_bytes = 0
        self.code_bytes = 0  # an estimate, of what has been written

    @property
    def constant_bytes(self) -> int:
        return self._constants.size + self._table_bytes

    def source(self, calls: Sequence[Call]) -> str:
        read = {tensor.storage for call in calls for tensor in call.reads.values()}
        statements = [f"(void){name};" for storage, name in self._inputs.items() if storage not in read]
        statements += self._statements(calls, depth=0)
        parameters = [f"const float *{name}" for name in self._inputs.values()]
        parameters += [f"float *{name}" for name in self._outputs.values()]
        parameters += [f"{c_type(dtype)} *work_{dtype.name}" for dtype in self._layout.work]

        helpers = {name: definition for call in calls for name, definition in call.helpers.items()}
        functions = [f"static void {name}{rest}" for rest, name in self._functions.items()]
        self.code_bytes = _BYTES_PER_CALL * len(calls) + sum(map(_code_bytes, [*helpers.values(), *functions]))
        entry = block(f"static void {self._name}({', '.join(parameters)})", statements)
        code = "\n\n".join([_CREDIT, *helpers.values(), *functions, entry]).replace(PREFIX, self._name)
        return "\n\n".join([*self._constants.definitions, code])

    def _statements(self, calls: Sequence[Call], depth: int) -> list[str]:
        """For calls within `depth` loops that they all share."""
        statements = []
        for loops, group in itertools.groupby(calls, key=lambda call: call.loops[depth : depth + 1]):
            if loops:
                head = f"for (int32_t pass{depth} = 0; pass{depth} < {loops[0].passes}; ++pass{depth})"
                statements.append(block(head, self._statements(list(group), depth + 1)))
            else:
                statements += [self._statement(call) for call in group]
        return statements

    def _statement(self, call: Call) -> str:
        definition = block(f"({', '.join(call.parameters())})", [call.body])
        if definition not in self._functions:
            self._functions[definition] = f"{self._name}_{call.title}_{len(self._functions)}"
            self._table_bytes += call.table_bytes
        pointers = [self._pointer(tensor, call.loops) for tensor in call.arguments]
        return f"{self._functions[definition]}({', '.join(pointers)});"

    def _pointer(self, tensor: Tensor, loops: Sequence[Loop]) -> str:
        storage = tensor.storage
        offset = tensor.offset
        if storage.values is not None:
            assert storage.values is not None
            number = len(self._constants.definitions)
            pointer = self._constants.name(storage.values, lambda: f"{self._name}_constant{number}")
        elif storage in self._inputs:
            pointer = self._inputs[storage]
        elif storage in self._layout.in_outputs:
            pointer = self._outputs[self._layout.in_outputs[storage]]
        else:
            pointer = f"work_{storage.dtype.name}"
            offset += self._layout.offsets[storage]
        if offset:
            pointer += f" + {offset}"
        for loop, stride in tensor.loop_strides:
            pointer += f" {'-' if stride < 0 else '+'} pass{loops.index(loop)} * {abs(stride)}"
        return pointer


def _code_bytes(function: str) -> int:
    return (
        _BYTES_PER_STATEMENT * function.count(";\n")
        + _BYTES_PER_LOOP * function.count("for (")
        + _BYTES_PER_CONVERSION * function.count("(float)")
    )
