"""Where the rows of each layer are: in a buffer, or nowhere, as an expression inside the one loop that reads them."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import Layer
from tsedge_exporters.compiler.operations import Elementwise, Linear
from tsedge_exporters.compiler.plan import ExtremeRing, Plan, Read, Stage, SumRing
from tsedge_exporters.targets.c.step import fixed_point
from tsedge_exporters.targets.c.step.expressions import FLOAT, INT16, INT32, Buffer, Load, grid
from tsedge_exporters.targets.c.step.fixed_point import INT16_BOUND, Fixed, Number
from tsedge_exporters.targets.c.step.loops import assign
from tsedge_exporters.targets.c.step.moves import move_rows
from tsedge_exporters.targets.c.step.program import Program

Elements = Callable[[Array, Array], Number]  # from the row and the feature of each

_MAX_FUSED_LAYERS = 6  # in a row; it bounds the length of an expression


class Rows:
    def __init__(self, program: Program, plan: Plan, largest: Mapping[Layer, float]) -> None:
        """`largest` has the largest size of each float32 layer, where the plan is quantised."""
        self._program = program
        self._plan = plan
        self._exponents = {layer: fixed_point.exponent_for(size) for layer, size in largest.items()}
        self._numbers = {layer: number for number, layer in enumerate(plan.stages)}
        self._elements: dict[Layer, Elements] = {}  # by their places
        self._fused_before: Counter[Layer] = Counter()
        self._readers, self._elements_read = _count_reads(plan)
        self._carries: list[tuple[Buffer, Stage]] = []
        products = plan.quantisation.weights if plan.quantisation else {}
        exact = plan.quantisation.exact_layers if plan.quantisation else frozenset()
        samples = next(iter(plan.stages))  # whose channels may have any units, and so share no step
        self._may_be_rounded = set(largest) - exact - {samples}
        self._feed_integer_products = {view.layer for layer in products for view in layer.inputs}

    def name(self, layer: Layer) -> str:
        return f"layer{self._numbers[layer]}"

    def exponent(self, layer: Layer) -> int:
        """At which int16 holds the layer. It means nothing for one that stays in float32."""
        return self._exponents.get(layer, 0)

    def new(self, layer: Layer, rows: Array, features: Array) -> Number:
        """Elements of the rows that this step has computed."""
        return self._elements[layer](self._plan.stages[layer].memory.size + rows, features)

    def read(self, read: Read, rows: Array, features: Array) -> Number:
        """Elements of a read. The features are flat indices into its columns."""
        taps, columns = np.divmod(read.columns.ravel()[features], read.layer.width)
        return self._elements[read.layer](read.places[rows, taps], columns)

    def can_fuse(self, stage: Stage) -> bool:
        """Whether one loop reads the layer's new rows, and no element of them twice."""
        layer = stage.layer
        is_read_once = self._readers[layer] == 1 and self._elements_read[layer] <= stage.new_rows * layer.width
        return is_read_once and not stage.memory.size and self._depth(layer) < _MAX_FUSED_LAYERS

    def fuse(self, stage: Stage, elements: Elements) -> None:
        self._elements[stage.layer] = elements
        self._fused_before[stage.layer] = self._depth(stage.layer)

    def store(self, stage: Stage, parts: list[tuple[int, Elements]]) -> None:
        """Write the new rows. Each part gives so many of their features, one part after another."""
        layer = stage.layer
        values = [elements(*grid(stage.new_rows, width)) for width, elements in parts]
        first_value = values[0]
        is_kept_or_multiplied = stage.memory.size > 0 or layer in self._feed_integer_products
        if isinstance(first_value, Fixed) and len(values) == 1 and not is_kept_or_multiplied:
            buffer, first = self.allocate(stage, INT32, first_value.exponent, first_value.bound)
            stored = [first_value.integer]
        elif self._is_rounded(layer, values):
            buffer, first = self.allocate(stage, INT16, self.exponent(layer), INT16_BOUND)
            stored = [fixed_point.as_int16(value, self.exponent(layer)) for value in values]
        else:
            buffer, first = self.allocate(stage, FLOAT)
            stored = [fixed_point.as_float(value) for value in values]

        for (width, _), expression in zip(parts, stored, strict=True):
            rows, features = grid(stage.new_rows, width)
            assign(self._program, Load(buffer, first + rows * layer.width + features), expression)
            first += width
        self.remember()

    def _is_rounded(self, layer: Layer, values: list[Number]) -> bool:
        wants_integers = layer in self._feed_integer_products or any(isinstance(value, Fixed) for value in values)
        return wants_integers and layer in self._may_be_rounded

    def allocate(
        self, stage: Stage, dtype: np.dtype[np.generic], exponent: int = 0, bound: int = 0
    ) -> tuple[Buffer, int]:
        """A buffer with the remembered rows, and the address of the new ones. Write those, and then `remember`.

        `exponent` and `bound` are those of a layer in fixed point.
        """
        program = self._program
        layer = stage.layer
        remembered = stage.memory.size
        name = self.name(layer)
        count = (remembered + stage.new_rows) * layer.width
        if remembered >= stage.new_rows:  # all of it stays in the state, which spares copying a long memory twice
            buffer = program.buffer(
                name, dtype, count, "state", f"{remembered} + {stage.new_rows} rows of {layer.width}"
            )
            move_rows(program, buffer, buffer, stage.memory.carried, layer.width)
        else:
            buffer = program.buffer(name, dtype, count)
            self._carries.append((buffer, stage))

        def elements(places: Array, features: Array) -> Number:
            load = Load(buffer, places * layer.width + features)
            return load if dtype == FLOAT else fixed_point.loaded(load, exponent, bound)

        self._elements[layer] = elements
        return buffer, remembered * layer.width

    def remember(self) -> None:
        """Complete a buffer in the work area with the remembered rows, and keep those that the next step needs."""
        while self._carries:
            buffer, stage = self._carries.pop()
            memory = stage.memory
            width = stage.layer.width
            if memory.size:
                about = f"{memory.size} rows of {width}"
                kept = self._program.buffer(f"{buffer.name}_memory", buffer.dtype, memory.size * width, "state", about)
                move_rows(self._program, buffer, kept, np.arange(memory.size), width)
                move_rows(self._program, kept, buffer, memory.carried, width)

    def _depth(self, layer: Layer) -> int:
        return 1 + max((self._fused_before[view.layer] for view in layer.inputs), default=0)


def _count_reads(plan: Plan) -> tuple[Counter[Layer], Counter[Layer]]:
    """For each layer, how many loops read it, and how many elements they read."""
    readers: Counter[Layer] = Counter()
    elements: Counter[Layer] = Counter()
    for layer, stage in plan.stages.items():
        operation = layer.operation
        for read in stage.reads:
            per_row = layer.width if isinstance(operation, Elementwise) else read.columns.size
            if isinstance(operation, Linear) and operation.grouped:
                per_row *= operation.weight.shape[-1]
            readers[read.layer] += 1
            elements[read.layer] += stage.new_rows * per_row
    for result in plan.results.values():
        if isinstance(result, SumRing):
            readers.update(one.term.layer for one in result.terms)
        elif isinstance(result, ExtremeRing):
            readers[result.layer] += 1
        else:
            readers[result.read.layer] += 1
    return readers, elements
