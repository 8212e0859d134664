"""Where the rows of each layer are: in a buffer, or nowhere, as an expression inside the one loop that reads them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import Layer
from tsedge_exporters.compiler.operations import Elementwise, Linear
from tsedge_exporters.compiler.plan import ExtremeRing, Plan, Read, Stage, SumRing
from tsedge_exporters.targets.c.step import fixed_point
from tsedge_exporters.targets.c.step.expressions import FLOAT, INT16, INT32, Buffer, Load, grid
from tsedge_exporters.targets.c.step.fixed_point import Fixed, Number, Storage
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
        storage = self._storage_for(stage, values)
        with self.new_rows(stage, storage) as (buffer, first):
            for (width, _), value in zip(parts, values, strict=True):
                rows, features = grid(stage.new_rows, width)
                assign(self._program, Load(buffer, first + rows * layer.width + features), storage.stored(value))
                first += width

    @contextmanager
    def new_rows(self, stage: Stage, storage: Storage) -> Iterator[tuple[Buffer, int]]:
        """The layer's buffer, and the address at which to write its new rows. The remembered ones lie before them."""
        program = self._program
        layer = stage.layer
        memory = stage.memory
        name = self.name(layer)
        count = (memory.size + stage.new_rows) * layer.width
        stays_in_state = memory.size >= stage.new_rows  # which spares copying a long memory out and in again
        if stays_in_state:
            about = f"{memory.size} + {stage.new_rows} rows of {layer.width}"
            buffer = program.buffer(name, storage.dtype, count, "state", about)
            move_rows(program, buffer, buffer, memory.carried, layer.width)
        else:
            buffer = program.buffer(name, storage.dtype, count)

        yield buffer, memory.size * layer.width

        if memory.size and not stays_in_state:
            about = f"{memory.size} rows of {layer.width}"
            kept = program.buffer(f"{name}_memory", storage.dtype, memory.size * layer.width, "state", about)
            move_rows(program, buffer, kept, np.arange(memory.size), layer.width)
            move_rows(program, kept, buffer, memory.carried, layer.width)
        self._elements[layer] = lambda places, features: storage.loaded(Load(buffer, places * layer.width + features))

    def _storage_for(self, stage: Stage, values: list[Number]) -> Storage:
        layer = stage.layer
        first = values[0]
        feeds_product = layer in self._feed_integer_products
        if isinstance(first, Fixed) and len(values) == 1 and not feeds_product and not stage.memory.size:
            return Storage(INT32, first.exponent, first.bound)
        wants_integers = feeds_product or any(isinstance(value, Fixed) for value in values)
        if wants_integers and layer in self._may_be_rounded:
            return Storage(INT16, self.exponent(layer))
        return Storage(FLOAT)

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
