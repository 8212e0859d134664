"""The one C function behind matrix products, convolutions and recurrent layers, which take most of a tail's time.

emx-onnx-cgen computes one sum at a time, in the order in which the weights happen to lie, and only from floats. This
function keeps a tile of sums in registers, and reads constant weights in order, as int8 if they are rounded.
"""

import math
from dataclasses import replace

import numpy as np

from tsedge_exporters.targets.c.graph_code.kernel import Call, element, nested_loops
from tsedge_exporters.targets.c.graph_code.program import Program
from tsedge_exporters.targets.c.graph_code.tensors import FLOAT, Tensor
from tsedge_exporters.targets.c.syntax import c_type

# The width of a tile in floats, by its number of rows. With its factors it fills no more than 32 registers.
_TILE_FLOATS = {1: 16, 2: 8, 3: 4, 4: 4, 5: 4}
# The same in vectors, for 16 registers.
_TILE_VECTORS = {1: 8, 2: 4, 3: 2, 4: 2, 5: 2}
_MIN_LANES = 4


def contract(program: Program, left: Tensor, right: Tensor, result: Tensor) -> None:
    """result[*outer, column] is the sum over `inner` of left[*outer, *inner] * right[*outer, *inner, column].

    `left` has all of its axes. `right` may lack leading ones, and may have size 1 on an outer axis.
    """
    right = right.broadcast((1,) * (left.rank + 1 - right.rank) + right.shape)
    if result.rank == 1:
        left, right, result = (tensor.unsqueezed(0) for tensor in (left, right, result))

    lanes = program.lanes if result.dtype == FLOAT else 1
    lies_side_by_side = right.is_constant or right.strides[-1] == 1  # a constant is put in order below
    if lanes > 1 and not (lies_side_by_side and right.storage.dtype in (FLOAT, np.int8)):
        right = program.dense(_without_repeats(right)).broadcast(right.shape)  # so that a vector can load it

    # The rows of a tile are neighbours on the last outer axis, and share each load of the right factor.
    row_axis = result.rank - 2
    all_rows = result.shape[row_axis]
    rows = 1 if right.strides[row_axis] else max(count for count in _TILE_FLOATS if all_rows % count == 0)
    left = left.narrowed().split_axis(row_axis, all_rows // rows)
    result = result.split_axis(row_axis, all_rows // rows)

    start = 0
    while remaining := result.shape[-1] - start:
        while lanes > remaining:
            lanes = lanes // 2 if lanes > _MIN_LANES else 1
        width = lanes * min(remaining // lanes, _TILE_VECTORS[rows] if lanes > 1 else _TILE_FLOATS[rows])
        columns = slice(start, start + remaining - remaining % width)
        weights = _in_reading_order(_panels(right, columns, width))
        program.emit(_Tile(left, weights, _panels(result, columns, width), lanes).call())
        start = columns.stop


def _panels(tensor: Tensor, columns: slice, width: int) -> Tensor:
    """Some columns of (..., columns) as (panels, ..., width)."""
    return tensor.sliced(-1, columns).split_axis(-1, (columns.stop - columns.start) // width).moved(-2, 0)


def _in_reading_order(panels: Tensor) -> Tensor:
    if not panels.is_constant:
        return panels
    stored = replace(_without_repeats(panels), dtype=panels.storage.dtype)
    return replace(Tensor.constant(stored.values()).narrowed().broadcast(panels.shape), dtype=panels.dtype)


def _without_repeats(tensor: Tensor) -> Tensor:
    """With size 1 on the axes along which it is broadcast, except for the columns."""
    sizes = [size if stride else 1 for size, stride in zip(tensor.shape, tensor.strides, strict=True)]
    return tensor.with_axes([*sizes[:-1], tensor.shape[-1]], tensor.strides)


class _Tile:
    """Writes the loops around one tile of sums. With several lanes, it uses the vector extensions of GCC and Clang.

    `left` has the axes (*outer, rows, *inner), `right` has (panels, *outer, *inner, width), and
    `result` has (panels, *outer, rows, width).
    """

    def __init__(self, left: Tensor, right: Tensor, result: Tensor, lanes: int) -> None:
        self._left = left
        self._right = right
        self._result = result
        self._lanes = lanes
        self._panels, *outer_sizes, rows, width = result.shape
        self._outer = {f"i{axis}": size for axis, size in enumerate(outer_sizes)}
        self._inner = {f"k{axis}": size for axis, size in enumerate(left.shape[len(outer_sizes) + 1 :])}
        self._rows = range(rows)
        self._columns = range(0, width, lanes)
        self._scalar = c_type(result.dtype)

    def call(self) -> Call:
        places = [(row, column) for row in self._rows for column in self._columns]
        declaration = "float32_vector sum{}_{} = {{0}};" if self._lanes > 1 else self._scalar + " sum{}_{} = 0;"
        tile = [declaration.format(*place) for place in places]
        tile += nested_loops(self._inner, self._terms())
        tile += [statement for place in places for statement in self._store(*place)]
        statements = []
        for name in self._vector_types() if self._lanes > 1 else []:
            size = self._lanes * np.dtype(name).itemsize
            statements.append(f"typedef {c_type(name)} {name}_vector __attribute__((vector_size({size})));")
        statements += nested_loops({"panel": self._panels, **self._outer}, tile)
        return Call(
            title="product",
            body="\n".join(statements),
            reads={"left": self._left, "right": self._right},
            writes={"result": self._result},
            multiply_adds=self._result.size * math.prod(self._inner.values()),
        )

    def _terms(self) -> list[str]:
        statements = []
        for row in self._rows:
            factor = element("left", self._left, [*self._outer, str(row), *self._inner])
            statements.append(f"const {self._scalar} left{row} = {factor};")
        for column in self._columns:
            statements += self._load(column)
            statements += [f"sum{row}_{column} += left{row} * right{column};" for row in self._rows]
        return statements

    def _load(self, column: int) -> list[str]:
        indices = ["panel", *self._outer, *self._inner, str(column)]
        name = f"right{column}"
        if self._lanes == 1:
            return [f"const {self._scalar} {name} = {element('right', self._right, indices)};"]
        first = element("right", replace(self._right, dtype=self._right.storage.dtype), indices)
        stored_type, *wider_types = self._vector_types()
        value = loaded = f"stored{column}" if wider_types else name
        statements = [f"{stored_type}_vector {loaded};", f"memcpy(&{loaded}, &{first}, sizeof {loaded});"]
        for wider in wider_types:
            value = f"__builtin_convertvector({value}, {wider}_vector)"
        return [*statements, f"const float32_vector {name} = {value};"] if wider_types else statements

    def _vector_types(self) -> list[str]:
        """Those that the right factor goes through. GCC widens integers lane by lane unless it is done in steps."""
        return ["float32"] if self._right.storage.dtype == FLOAT else ["int8", "int16", "int32", "float32"]

    def _store(self, row: int, column: int) -> list[str]:
        def target(index: str) -> str:
            return element("result", self._result, ["panel", *self._outer, str(row), index])

        total = f"sum{row}_{column}"
        if self._lanes == 1:
            return [f"{target(str(column))} = {total};"]
        if self._result.strides[-1] == 1:
            return [f"memcpy(&{target(str(column))}, &{total}, sizeof {total});"]
        return [f"{target(str(column + lane))} = {total}[{lane}];" for lane in range(self._lanes)]
