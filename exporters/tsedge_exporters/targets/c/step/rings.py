"""Writes what a step adds to the running sums, maxima and minima of the windows that are open.

New rows that count alike in every open window form a *class*: the interior rows, say, or those at the right edge.
Each class is reduced once, the head is applied to that, and the result goes to the windows that the class counts in.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import Layer
from tsedge_exporters.compiler.plan import ExtremeRing, Plan, RingTerm, SumRing
from tsedge_exporters.targets.c.step import fixed_point
from tsedge_exporters.targets.c.step.expressions import FLOAT, Buffer, Constant, Expression, Load, formula, grid
from tsedge_exporters.targets.c.step.fixed_point import Number
from tsedge_exporters.targets.c.step.loops import assign
from tsedge_exporters.targets.c.step.moves import move_rows
from tsedge_exporters.targets.c.step.products import Patches, Products
from tsedge_exporters.targets.c.step.program import Program
from tsedge_exporters.targets.c.step.reductions import FLOAT_REDUCTIONS, Kind, Totals
from tsedge_exporters.targets.c.step.rows import Rows


@dataclass(frozen=True, eq=False)
class _RowClass:
    rows: Array  # among the new ones
    ages: Array  # the windows that they count in, by the steps until those end
    weights: Array  # in each of these windows


@dataclass(frozen=True, eq=False)
class _Ring:
    """`size` values for each open window. The longer of the two axes runs fastest, which makes for long loops."""

    buffer: Buffer
    kind: Kind
    open_windows: int
    size: int

    @property
    def ages_run_fastest(self) -> bool:
        return self.open_windows >= self.size

    def at(self, ages: Array | int, values: Array) -> Load:
        addresses = values * self.open_windows + ages if self.ages_run_fastest else ages * self.size + values
        return Load(self.buffer, addresses)


class Rings:
    def __init__(self, program: Program, plan: Plan, rows: Rows, products: Products) -> None:
        self._program = program
        self._rows = rows
        self._products = products
        self._results = [result for result in plan.results.values() if isinstance(result, SumRing | ExtremeRing)]
        self._rounded = plan.quantisation.heads if plan.quantisation else {}
        self._rings: dict[SumRing | ExtremeRing, _Ring] = {}

    def take(self, layer: Layer) -> None:
        """Add a layer's new rows to its rings at once, so that their memory is free for the next layers."""
        for result in self._results:
            if isinstance(result, ExtremeRing) and result.layer is layer:
                ring = self._ring(result, result.kind, len(result.table), layer.width)
                self._take_extremes(ring, result)
            elif isinstance(result, SumRing):
                for term in result.terms:
                    if term.term.layer is layer:
                        self._take_sums(self._ring(result, "sum", result.open_windows, len(result.bias)), term)

    def result(self, result: SumRing | ExtremeRing) -> Expression:
        """For the window that ends with this step, flat."""
        columns = result.columns.ravel()
        oldest = self._rings[result].at(0, columns)
        if isinstance(result, SumRing) and result.bias.any():
            return formula("{0} + {1}", oldest, Constant(result.bias.astype(FLOAT), columns))
        return oldest

    def _ring(self, result: SumRing | ExtremeRing, kind: Kind, open_windows: int, size: int) -> _Ring:
        """At its first use in a step, it drops the window that has ended and opens a new one."""
        if result not in self._rings:
            program = self._program
            about = f"{size} values for each of {open_windows} open windows"
            buffer = program.buffer(f"running_{kind}", FLOAT, open_windows * size, "state", about)
            ring = self._rings[result] = _Ring(buffer, kind, open_windows, size)
            with program.function(f"advance_{buffer.name}", "Drops the window that has ended, and opens one."):
                one_age = 1 if ring.ages_run_fastest else size
                move_rows(program, buffer, buffer, np.arange(one_age, buffer.count), width=1)
                assign(program, ring.at(open_windows - 1, np.arange(size)), FLOAT_REDUCTIONS[kind].start)
        return self._rings[result]

    def _take_extremes(self, ring: _Ring, result: ExtremeRing) -> None:
        classes = _classes(result.table)
        with self._program.function(f"pool_{self._rows.name(result.layer)}", _comment(ring)):
            totals = self._reduce(result.layer, classes, ring.kind)
            self._update(ring, classes, lambda elements: fixed_point.as_float(totals.at(elements)))

    def _take_sums(self, ring: _Ring, term: RingTerm) -> None:
        layer = term.term.layer
        classes = _classes(term.table)
        with self._program.function(f"pool_{self._rows.name(layer)}", _comment(ring)):
            totals = self._reduce(layer, classes, "sum")
            if term.term.head is None:
                self._update(ring, classes, lambda elements: fixed_point.as_float(totals.at(elements)))
            else:
                self._update(ring, classes, self._apply_head(term, classes, totals))

    def _reduce(self, layer: Layer, classes: list[_RowClass], kind: Kind) -> Totals:
        """(classes, features)"""
        totals = Totals(self._program, kind, len(classes) * layer.width, max(len(one.rows) for one in classes))
        for position, row_class in enumerate(classes):
            members, features = grid(len(row_class.rows), layer.width)
            totals.reduce(position * layer.width + features, self._rows.new(layer, row_class.rows[members], features))
        return totals

    def _apply_head(self, term: RingTerm, classes: list[_RowClass], totals: Totals) -> Callable[[Array], Expression]:
        """The results by their flat indices into (classes, outputs)."""
        head = term.term.head
        assert head is not None
        width, outputs = head.shape
        # A class's sum is at most this many times a row.
        exponent = self._rows.exponent(term.term.layer) + (max(len(one.rows) for one in classes) - 1).bit_length()

        def at(positions: Array, _blocks: Array, features: Array) -> Number:
            return totals.at(positions * width + features)

        patches = Patches(len(classes), 1, at, exponent)
        if term.term in self._rounded:
            return self._products.in_integers(patches, self._rounded[term.term]).floats
        results = self._program.buffer("scores", FLOAT, len(classes) * outputs)
        self._products.in_floats(patches, head, np.zeros(outputs), results)
        return lambda elements: Load(results, elements)

    def _update(self, ring: _Ring, classes: list[_RowClass], total_at: Callable[[Array], Expression]) -> None:
        for position, row_class in enumerate(classes):
            if ring.ages_run_fastest:
                values, windows = grid(ring.size, len(row_class.ages))
            else:
                windows, values = grid(len(row_class.ages), ring.size)
            total = total_at(position * ring.size + values)
            if ring.kind == "sum":
                total = formula("{0} * {1}", Constant(row_class.weights.astype(FLOAT), windows), total)
            running = ring.at(row_class.ages[windows], values)
            assign(self._program, running, formula(FLOAT_REDUCTIONS[ring.kind].text, running, total))


def _classes(table: Array) -> list[_RowClass]:
    """From the weight of each new row in each open window."""
    patterns, pattern_of_row = np.unique(table.astype(FLOAT), axis=1, return_inverse=True)
    classes = []
    for number, weights in enumerate(patterns.T):
        ages = np.flatnonzero(weights)
        if len(ages):
            classes.append(_RowClass(np.flatnonzero(pattern_of_row.ravel() == number), ages, weights[ages]))
    return classes


def _comment(ring: _Ring) -> str:
    return f"Takes the layer's new rows into the {ring.kind} of each open window that holds them."
