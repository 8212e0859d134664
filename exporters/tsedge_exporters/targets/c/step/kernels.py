"""The inner loops of matrix products, each for a block of rows and outputs that stays in registers.

A kernel multiplies a few patches by all the weights, one panel of outputs after another. Where the panels do not divide
the outputs, the last one overlaps the one before it, so no kernel has code for a remainder.
"""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.targets.c.syntax import block

_WORD_BYTES = 4
_LOOP_INSTRUCTIONS = 4  # to step two pointers, compare and branch

# Machine code on a Cortex-M4.
_KERNEL_CODE_BYTES = 100
_INSTRUCTION_BYTES = 4
_SUM_CODE_BYTES = 10  # to start and to store one
_PRODUCT_CODE_BYTES = 6  # of two floats, with its share of the loads


def block_starts(count: int, size: int) -> Array:
    """Of blocks that cover `count` things. The last ends with the last thing."""
    starts: Array = np.minimum(np.arange(0, count, size), count - size)
    return starts


@dataclass(frozen=True)
class Kernel(ABC):
    """Called as `name(patches, patch_step, inputs, weights..., outputs, results, result_step)`."""

    rows: int
    panel: int  # outputs

    stem: ClassVar[str]
    reads_whole_rows: ClassVar[bool] = False  # whether its patches lie one after another, `patch_step` apart

    @property
    def name(self) -> str:
        return f"{self.stem}_{self.rows}x{self.panel}"

    @property
    def code_bytes(self) -> int:
        return _KERNEL_CODE_BYTES + _SUM_CODE_BYTES * self.rows * self.panel

    def padded(self, inputs: int) -> int:
        """The inputs that it runs over. Those that are added have weights of zero."""
        return inputs

    def patch_addresses(self, rows: Array, inputs: Array, input_count: int) -> Array:
        """Where it wants each input of each of its rows."""
        addresses: Array = rows * input_count + inputs if self.reads_whole_rows else inputs * self.rows + rows
        return addresses

    def pack(self, weight: Array, bias: Array | None) -> dict[str, Array]:
        """The arrays that it takes, by their roles, for weights (inputs, outputs). A panel begins with its biases."""
        padding = np.zeros((self.padded(len(weight)) - len(weight), weight.shape[1]), weight.dtype)
        matrix = np.vstack([weight, padding] if bias is None else [bias, weight, padding])
        panels = [matrix[:, start : start + self.panel] for start in block_starts(weight.shape[1], self.panel)]
        return {"weights": np.stack(panels)}

    def cost(self, weight: Array) -> float:
        """Of one call: instructions on a microcontroller, or about twice the cycles with vectors."""
        inputs, outputs = weight.shape
        panels = math.ceil(outputs / self.panel)
        return float(panels * (self.padded(inputs) * self._cost_of_input() + self._cost_of_block()))

    @abstractmethod
    def source(self) -> str: ...

    @abstractmethod
    def _cost_of_input(self) -> float: ...

    def _cost_of_block(self) -> float:
        return 2 * self.rows * self.panel + 12  # to start and store the sums, and to find the panel

    def _sums(self, columns: int) -> list[tuple[str, int, int]]:
        """The name, row and column of each."""
        return [(f"sum{row}_{at}", row, at) for row, at in itertools.product(range(self.rows), range(columns))]

    def _over_panels(self, signature: str, result_type: str, body: list[str]) -> str:
        first = f"next + {self.panel} <= outputs ? next : outputs - {self.panel}"
        panel = [f"{result_type} *y = results + ({first});", *body]
        return block(signature, [block(f"for (int next = 0; next < outputs; next += {self.panel})", panel)])

    def _signature(self, patch_type: str, weights: str, result_type: str) -> str:
        # With vectors, a copy for each layer knows its sizes, and reaches all its patches from one pointer.
        kind = "static inline __attribute__((always_inline))" if self.reads_whole_rows else "STEP_FUNCTION"
        patch_step = " int patch_step," if self.reads_whole_rows else ""
        return (
            f"{kind} void {self.name}(const {patch_type} *patches,{patch_step} int inputs,\n"
            f"    {weights}, int outputs, {result_type} *restrict results, int result_step)"
        )

    def _stores(self) -> list[str]:
        """The pointer moves from row to row, or else a compiler works out each sum's address, and spills them."""
        lines = ["(void)result_step;"] if self.rows == 1 else []
        for name, row, at in self._sums(self.panel):
            if row > 0 and at == 0:
                lines.append("y += result_step;")
            lines.append(f"y[{at}] = {name};")
        return lines


@dataclass(frozen=True)
class _ScalarKernel(Kernel):
    """Each turn of its loop takes several inputs, which share the cost of the loop."""

    turn: int  # inputs

    @property
    def name(self) -> str:
        return f"{super().name}_by{self.turn}"

    def _loop(self, inputs: int, body: list[str]) -> str:
        advance = [f"x += {self.rows * inputs};", f"weights += {self.panel * inputs};"]
        return block("do", [*body, *advance]) + f" while (x != patches + {self.rows} * inputs);"


@dataclass(frozen=True)
class FloatKernel(_ScalarKernel):
    """Its turn must divide the inputs."""

    stem = "product"

    @property
    def code_bytes(self) -> int:
        return super().code_bytes + _PRODUCT_CODE_BYTES * self.turn * self.rows * self.panel

    def _cost_of_input(self) -> float:
        return self.rows * self.panel + self.rows + self.panel + _LOOP_INSTRUCTIONS / self.turn

    def source(self) -> str:
        sums = self._sums(self.panel)
        each_turn = [
            f"{name} = multiply_add({name}, x[{self.rows * input_ + row}], weights[{self.panel * input_ + at}]);"
            for input_ in range(self.turn)
            for name, row, at in sums
        ]
        body = [
            *(f"float {name} = weights[{at}];" for name, _, at in sums),
            "const float *x = patches;",
            f"weights += {self.panel};",
            self._loop(self.turn, each_turn),
            *self._stores(),
        ]
        return self._over_panels(self._signature("float", "const float *weights", "float"), "float", body)


@dataclass(frozen=True)
class IntegerKernel(_ScalarKernel):
    """int16 patches times int8 weights. A patch's inputs lie in pairs, which Arm's DSP instructions take at once."""

    stem = "integer_product"
    PANEL: ClassVar[int] = 2  # the weights of two outputs for a pair of inputs are one word

    @property
    def code_bytes(self) -> int:
        return super().code_bytes + int(_INSTRUCTION_BYTES * self.turn * self._cost_of_input())

    def padded(self, inputs: int) -> int:
        return math.ceil(inputs / self.turn) * self.turn

    def patch_addresses(self, rows: Array, inputs: Array, input_count: int) -> Array:
        addresses: Array = 2 * (inputs // 2 * self.rows + rows) + inputs % 2
        return addresses

    def _cost_of_input(self) -> float:
        of_pair = 3 + 3 * self.rows  # as in `_loop_with_dsp`
        return of_pair / 2 + _LOOP_INSTRUCTIONS / self.turn

    def source(self) -> str:
        body = [
            *(f"int32_t {name} = 0;" for name, _, _ in self._sums(self.panel)),
            "const int16_t *x = patches;",
            "#ifdef STEP_ADD_PRODUCTS",
            *self._loop_with_dsp(),
            "#else",
            *self._plain_loop(),
            "#endif",
            *self._stores(),
        ]
        return self._over_panels(self._signature("int16_t", "const int8_t *weights", "int32_t"), "int32_t", body)

    def _plain_loop(self) -> list[str]:
        products = [
            f"{name} += (int32_t)x[{2 * row + input_}] * weights[{self.panel * input_ + at}];"
            for input_ in range(2)
            for name, row, at in self._sums(self.panel)
        ]
        return [self._loop(2, products)]

    def _loop_with_dsp(self) -> list[str]:
        body = ["int32_t first, second, two_inputs;"]
        for pair in range(self.turn // 2):
            body.append(f"STEP_LOAD_WEIGHTS(first, second, weights, {_WORD_BYTES * pair});")
            for row in range(self.rows):
                offset = _WORD_BYTES * (pair * self.rows + row)
                body.append(f"STEP_ADD_PRODUCTS(sum{row}_0, sum{row}_1, first, second, two_inputs, x, {offset});")
        return [self._loop(self.turn, body)]


@dataclass(frozen=True)
class SparseKernel(Kernel):
    """One output at a time, over those inputs whose weights are not zero."""

    is_integer: bool

    stem = "sparse_product"
    MAX_INPUTS: ClassVar[int] = 255  # so that an input's number and an output's count are a byte each

    @property
    def name(self) -> str:
        return f"{'integer_' if self.is_integer else ''}{self.stem}_{self.rows}"

    def pack(self, weight: Array, bias: Array | None) -> dict[str, Array]:
        """For each output, `used` has the number of its weights, and then the input of each."""
        weights = []
        used = []
        for output, column in enumerate(weight.T):
            inputs = np.flatnonzero(column)
            used += [len(inputs), *inputs]
            weights += list(column[inputs]) if bias is None else [bias[output], *column[inputs]]
        return {"weights": np.array(weights, weight.dtype), "used": np.array(used, np.uint8)}

    def cost(self, weight: Array) -> float:
        return float(np.count_nonzero(weight) * self._cost_of_input() + weight.shape[1] * self._cost_of_block())

    def _cost_of_input(self) -> float:
        return 2 * self.rows + 5  # and to load the weight and its input's number, find that, compare and branch

    def source(self) -> str:
        sums = self._sums(1)
        if self.is_integer:
            patch_type, weight_type, sum_type = "int16_t", "int8_t", "int32_t"
            starts = [f"int32_t {name} = 0;" for name, _, _ in sums]
            updates = [f"{name} += x[{row}] * weight;" for name, row, _ in sums]
        else:
            patch_type = weight_type = sum_type = "float"
            starts = ["const float bias = *weights++;", *(f"float {name} = bias;" for name, _, _ in sums)]
            updates = [f"{name} = multiply_add({name}, x[{row}], weight);" for name, row, _ in sums]
        each_weight = [
            f"const {patch_type} *x = patches + {self.rows} * *used++;",
            f"const {sum_type} weight = *weights++;",
            *updates,
        ]
        each_output = [
            f"{sum_type} *y = results + output;",
            "const uint8_t *end = used + 1 + *used;",
            *starts,
            block("for (used++; used != end;)", each_weight),
            *self._stores(),
        ]
        signature = self._signature(patch_type, f"const {weight_type} *weights, const uint8_t *used", sum_type)
        loop = block("for (int output = 0; output < outputs; output++)", each_output)
        return block(signature, ["(void)inputs;", loop])


@dataclass(frozen=True)
class VectorKernel(Kernel):
    """Each vector holds neighbouring outputs."""

    lanes: int

    stem = "vector_product"
    reads_whole_rows = True
    MIN_SUMS: ClassVar[int] = 8  # that keep two multipliers with a latency of four cycles busy

    @property
    def name(self) -> str:
        return f"{super().name}_by{self.lanes}"

    @property
    def vectors(self) -> int:
        return self.panel // self.lanes

    def _cost_of_input(self) -> float:
        loads = self.rows + 2 * self.vectors  # the weights come from farther away
        return max(self.rows * self.vectors, self.MIN_SUMS) + loads / 8

    def _cost_of_block(self) -> float:
        return 2 * self.rows * self.vectors + self.MIN_SUMS

    def source(self) -> str:
        sums = self._sums(self.vectors)
        attributes = f"vector_size({_WORD_BYTES * self.lanes}), aligned({_WORD_BYTES}), may_alias"
        each_input = [
            *(f"{name} += patches[{row} * patch_step + input] * w[{at}];" for name, row, at in sums),
            f"w += {self.vectors};",
        ]
        body = [
            f"typedef float vector __attribute__(({attributes}));",
            "const vector *w = (const vector *)weights;",
            *(f"vector {name} = w[{at}];" for name, _, at in sums),
            f"w += {self.vectors};",
            "STEP_UNROLL(1)",
            block("for (int input = 0; input < inputs; input++)", each_input),
            *(f"((vector *)(y + {row} * result_step))[{at}] = {name};" for name, row, at in sums),
            "weights = (const float *)w;",
        ]
        return self._over_panels(self._signature("float", "const float *weights", "float"), "float", body)


@dataclass(frozen=True)
class DotKernel(Kernel):
    """Each vector holds neighbouring inputs, for a product with too few outputs to fill one."""

    lanes: int

    stem = "dot_product"
    reads_whole_rows = True

    def pack(self, weight: Array, bias: Array | None) -> dict[str, Array]:
        """A panel has the weights of one output after another, and then their biases."""
        panels = super().pack(weight, bias)["weights"]
        return {"weights": np.hstack([panels[:, 1:].transpose(0, 2, 1).reshape(len(panels), -1), panels[:, 0]])}

    def _cost_of_input(self) -> float:
        return max(self.rows * self.panel, self.rows + 2 * self.panel, VectorKernel.MIN_SUMS) / self.lanes

    def _cost_of_block(self) -> float:
        return 2 * self.lanes * self.rows * self.panel  # to add up the lanes, and the inputs that fill no vector

    def source(self) -> str:
        sums = self._sums(self.panel)
        each_input = [
            f"{name} += patches[{row} * patch_step + input] * weights[{at} * inputs + input];" for name, row, at in sums
        ]
        body = [
            *(f"float {name} = weights[{self.panel} * inputs + {at}];" for name, _, at in sums),
            f"#pragma omp simd reduction(+ : {', '.join(name for name, _, _ in sums)})",
            block("for (int input = 0; input < inputs; input++)", each_input),
            *self._stores(),
            f"weights += {self.panel} * (inputs + 1);",
        ]
        return self._over_panels(self._signature("float", "const float *weights", "float"), "float", body)
