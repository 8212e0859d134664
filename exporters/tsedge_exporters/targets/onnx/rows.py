"""Holds the rows of a plan's stages in an ONNX graph: the new ones, and those in the state."""

import numpy as np

from tsedge.arrays import Array
from tsedge.storage.card import State
from tsedge_exporters.compiler.layers import Layer
from tsedge_exporters.compiler.plan import Plan, Read
from tsedge_exporters.graph import Builder

_MIN_RUN = 8  # neighbouring features that are worth copying as one


class StageRows:
    """Rows are held as (batch, rows, features), and computed on as (batch × rows, features)."""

    def __init__(self, builder: Builder, plan: Plan) -> None:
        self.builder = builder
        self.plan = plan
        self.state: list[State] = []
        self._new: dict[Layer, str] = {}
        self._with_memory: dict[Layer, str] = {}

    def add_state(self, *shape: int) -> State:
        number = len(self.state)
        state = State(f"state_{number}", f"next_state_{number}", tuple(map(int, shape)))
        self.state.append(state)
        return state

    def set_new(self, layer: Layer, value: str) -> None:
        """`value` has the layer's new rows, in any shape."""
        self._new[layer] = value

    def new(self, layer: Layer) -> str:
        return self.builder.reshape(self._new[layer], self.plan.stages[layer].new_rows, layer.width)

    def source(self, read: Read) -> tuple[str, int, Array]:
        """The value that holds the rows of a read, how many rows that value has, and the read's places in it."""
        stage = self.plan.stages[read.layer]
        remembered = stage.memory.size
        if read.places.min() < remembered:
            return self._remembered_and_new(read.layer), remembered + stage.new_rows, read.places
        return self.new(read.layer), stage.new_rows, read.places - remembered

    def read(self, read: Read) -> str:
        """(batch × rows, *features)"""
        builder = self.builder
        width = read.layer.width
        rows, row_count, places = self.source(read)
        run = _run_length(read)
        if run < _MIN_RUN or run == width:
            patches = builder.take(rows, places, axis=1, size=row_count)
            return select_columns(builder, patches, places.shape[1] * width, read.columns)

        # Only parts of rows are read, so those runs of features are gathered as rows of their own.
        runs_per_row = width // run
        taps, run_in_row = np.divmod(read.columns.ravel()[::run] // run, runs_per_row)
        run_count = row_count * runs_per_row
        runs = builder.reshape(rows, run_count, run)
        chosen = builder.take(runs, places[:, taps] * runs_per_row + run_in_row, axis=1, size=run_count)
        return builder.reshape(chosen, *read.columns.shape)

    def _remembered_and_new(self, layer: Layer) -> str:
        if layer not in self._with_memory:
            self._with_memory[layer] = self._add_memory(layer)
        return self._with_memory[layer]

    def _add_memory(self, layer: Layer) -> str:
        stage = self.plan.stages[layer]
        memory = stage.memory
        if not memory.holds_values:
            one_row_before = [0, 1, 0, 0, 0, 0]
            return self.builder.add("Pad", self.new(layer), one_row_before)
        state = self.add_state(memory.size, layer.width)
        rows = self.builder.add("Concat", state.input, self.new(layer), axis=1)
        self.builder.take(rows, memory.carried, axis=1, size=memory.size + stage.new_rows, output=state.output)
        return rows


def select_columns(builder: Builder, value: str, width: int, columns: Array) -> str:
    """From rows of this width, in any shape, to (rows, *columns.shape)."""
    order = columns.ravel()
    matrix_shape = _transposed_shape(order, width)
    if matrix_shape:
        selected = builder.add("Transpose", builder.reshape(value, *matrix_shape), perm=[0, 2, 1])
    else:
        selected = builder.take(builder.reshape(value, width), order, axis=1, size=width)
    return builder.reshape(selected, *columns.shape)


def _transposed_shape(order: Array, width: int) -> tuple[int, int] | None:
    """The shape of the matrix, if `order` reads a row as a matrix column by column. Transpose is faster than Gather."""
    if len(order) != width or width < 2:
        return None
    row_length = int(order[1])
    if row_length < 2 or width % row_length:
        return None
    shape = (width // row_length, row_length)
    return shape if np.array_equal(order, np.arange(width).reshape(shape).T.ravel()) else None


def _run_length(read: Read) -> int:
    """The largest size of which the read takes whole, aligned runs of features."""
    order = read.columns.ravel()
    starts = np.flatnonzero(np.diff(order) != 1) + 1  # of each run of neighbours but the first
    return int(np.gcd.reduce(np.r_[read.layer.width, len(order), order[0], starts, order[starts]]))
