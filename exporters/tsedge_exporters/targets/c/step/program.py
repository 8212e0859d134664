"""The step while it is being written: its constants, its functions, and the order in which they are called."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c import arena
from tsedge_exporters.targets.c.constants import Constants
from tsedge_exporters.targets.c.processors import Processor
from tsedge_exporters.targets.c.step import support
from tsedge_exporters.targets.c.step.expressions import Buffer, Home
from tsedge_exporters.targets.c.step_code import StepCode
from tsedge_exporters.targets.c.syntax import LINE_WIDTH, Member, block, c_type

_WORD_BYTES = 4  # to which a microcontroller's arrays are aligned, so that it can load two int16 at once
_CALL_CODE_BYTES = 8  # on a Cortex-M4


@dataclass
class Function:
    """One part of the step. Its parameters are the buffers that it uses."""

    name: str
    comment: str
    only_to_decide: bool
    statements: list[str] = field(default_factory=list)
    is_written: dict[Buffer, bool] = field(default_factory=dict)  # for each parameter

    def reads(self, buffer: Buffer) -> str:
        self.is_written.setdefault(buffer, False)
        return buffer.name

    def writes(self, buffer: Buffer) -> str:
        self.is_written[buffer] = True
        return buffer.name

    def definition(self) -> str:
        parameters = [
            f"{'' if is_written else 'const '}{c_type(buffer.dtype)} *restrict {buffer.name}"
            for buffer, is_written in self.is_written.items()
        ]
        signature = f"STEP_FUNCTION void {self.name}({', '.join(parameters)})"
        if len(signature) > LINE_WIDTH:
            signature = f"STEP_FUNCTION void {self.name}(\n    " + ",\n    ".join(parameters) + ")"
        return f"/* {self.comment} */\n{block(signature, self.statements)}"


class Program:
    def __init__(self, name: str, processor: Processor) -> None:
        self.name = name
        self.processor = processor
        self.multiply_adds = 0
        self.integer_multiply_adds = 0
        self.graph_constant_bytes = 0  # of the parts that are written from ONNX graphs, and hold their own arrays
        self.code_bytes = 0  # an estimate for a Cortex-M4, to which each writer adds its part
        self.current = Function("", "", only_to_decide=False)
        self._functions: list[Function] = []
        self._definitions: dict[str, str] = {}  # of kernels, by name
        self._constants = Constants()
        self._names: Counter[str] = Counter()

    def unique_name(self, stem: str) -> str:
        self._names[stem] += 1
        return stem if self._names[stem] == 1 else f"{stem}_{self._names[stem]}"

    def buffer(
        self, stem: str, dtype: np.dtype[np.generic], count: int, home: Home = "work", about: str = ""
    ) -> Buffer:
        return Buffer(self.unique_name(stem), dtype, int(count), home, about)

    def constant(self, role: str, values: Array, aligned: bool = False) -> str:
        """The name of an array in flash. Equal arrays are stored once."""
        stem = f"{self.current.name}_{role}"
        return self._constants.name(values, lambda: self.unique_name(stem), "STEP_ALIGNED" if aligned else "")

    def define(self, name: str, source: str, code_bytes: int) -> None:
        """Add a kernel that several functions may call."""
        if name not in self._definitions:
            self._definitions[name] = source
            self.code_bytes += code_bytes

    @contextmanager
    def function(self, stem: str, comment: str, only_to_decide: bool = False) -> Iterator[Function]:
        """Whatever is written meanwhile goes into a new function, which the step calls after the earlier ones."""
        self.current = Function(self.unique_name(stem), comment, only_to_decide)
        yield self.current
        if self.current.statements:
            self._functions.append(self.current)
            self.code_bytes += _CALL_CODE_BYTES

    def finish(self, outputs: Mapping[str, Buffer]) -> StepCode:
        """`outputs` are by the graph's names."""
        work, pointers = self._share_work()
        state = [buffer for buffer in self._lifetimes() if buffer.home == "state"]
        state.sort(key=lambda buffer: -buffer.dtype.itemsize)  # so that the struct needs no padding
        pointers |= {buffer: f"{buffer.home}->{buffer.name}" for buffer in (*state, *outputs.values())}

        functions = [*self._definitions.values(), *(one.definition() for one in self._functions), self._step(pointers)]
        code = "\n".join(functions)
        parts = [
            support.macros(code, self._alignment()),
            *support.used_by(code),
            *self._constants.definitions,
            *functions,
        ]
        return StepCode(
            name=self.name,
            source="\n\n".join(parts) + "\n",
            state=tuple(self._member(buffer) for buffer in state),
            work=work,
            outputs={name: Member(one.name, one.dtype, one.count) for name, one in outputs.items()},
            constant_bytes=self._constants.size + self.graph_constant_bytes,
            code_bytes=self.code_bytes,
            multiply_adds=self.multiply_adds,
            integer_multiply_adds=self.integer_multiply_adds,
        )

    def _alignment(self) -> int:
        """In bytes."""
        return _WORD_BYTES * self.processor.lanes

    def _elements_to_align(self, dtype: np.dtype[np.generic]) -> int:
        return max(1, self._alignment() // dtype.itemsize)

    def _member(self, buffer: Buffer) -> Member:
        """Rounded up, so that the next member is aligned too."""
        unit = self._elements_to_align(buffer.dtype)
        return Member(buffer.name, buffer.dtype, math.ceil(buffer.count / unit) * unit, buffer.comment)

    def _lifetimes(self) -> dict[Buffer, arena.Lifetime]:
        lifetimes: dict[Buffer, arena.Lifetime] = {}
        for position, function in enumerate(self._functions):
            for buffer in function.is_written:
                first = lifetimes[buffer].first if buffer in lifetimes else position
                lifetimes[buffer] = arena.Lifetime(buffer.count, first, position)
        return lifetimes

    def _share_work(self) -> tuple[tuple[Member, ...], dict[Buffer, str]]:
        """An arena for each type, since C lets no memory change its type, and a pointer to each buffer in them."""
        temporary = {buffer: lifetime for buffer, lifetime in self._lifetimes().items() if buffer.home == "work"}
        dtypes = sorted({buffer.dtype for buffer in temporary}, key=lambda dtype: (-dtype.itemsize, dtype.name))
        members = []
        pointers: dict[Buffer, str] = {}
        for dtype in dtypes:
            of_this_type = {buffer: lifetime for buffer, lifetime in temporary.items() if buffer.dtype == dtype}
            offsets, count = arena.place(of_this_type, self._elements_to_align(dtype))
            name = f"{dtype.name}_values"
            members.append(Member(name, dtype, count))
            pointers |= {buffer: f"work->{name} + {offset}" for buffer, offset in offsets.items()}
        return tuple(members), pointers

    def _step(self, pointers: Mapping[Buffer, str]) -> str:
        def calls(only_to_decide: bool) -> list[str]:
            return [
                f"{function.name}({', '.join(pointers.get(buffer, buffer.name) for buffer in function.is_written)});"
                for function in self._functions
                if function.only_to_decide == only_to_decide
            ]

        body = [*calls(only_to_decide=False), block("if (decide)", calls(only_to_decide=True))]
        unused = [name for name in ("state", "work", "samples") if not re.search(rf"\b{name}\b", "\n".join(body))]
        name = self.name
        signature = (
            f"static void step({name}_state *state, {name}_work *work, const float *samples, bool decide,\n"
            f"                 {name}_outputs *outputs)"
        )
        statements = [*(f"(void){parameter};" for parameter in unused), *body]
        return f"/* Takes a hop of samples, and computes only what is new. */\n{block(signature, statements)}"
