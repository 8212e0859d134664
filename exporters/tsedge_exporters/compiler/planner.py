"""From the analysis of a graph to the plan for one hop."""

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.analysis import Analysis
from tsedge_exporters.compiler.layers import Layer, NotLocal, Term, TimeSum, Value, View
from tsedge_exporters.compiler.plan import ExtremeRing, Memory, Plan, Read, Result, RingTerm, Stage, SumRing, WindowRows
from tsedge_exporters.compiler.quantise import Quantisation
from tsedge_exporters.compiler.schedule import RowSchedule, Schedule, left_edge_end, schedule_rows

_DECIMALS = 9  # of a ring's weights that count; what lies beyond is rounding


def make_plan(analysis: Analysis, hop: int, quantisation: Quantisation | None = None, edge_delay: int = 0) -> Plan:
    """Raises `NotLocal` if the state would have to hold anything but float32.

    A row at the left edge is computed as soon as its samples have come, or else once sample `edge_delay` of its
    window has. With the `left_edge_end` of a first plan, one step computes all of a window's left edge.
    """
    samples = analysis.samples
    schedule = schedule_rows(samples, list(analysis.results.values()), hop, edge_delay)
    return Plan(
        window=samples.length,
        hop=hop,
        channels=samples.width,
        stages={layer: _stage(layer, schedule) for layer, rows in schedule.items() if len(rows.new_rows)},
        results={name: _result(value, schedule) for name, value in analysis.results.items()},
        tail=analysis.tail,
        quantisation=quantisation,
        left_edge_end=left_edge_end(schedule, samples.length),
    )


def _stage(layer: Layer, schedule: Schedule) -> Stage:
    rows = schedule[layer]
    memory = Memory(rows.carried(), ends_with_zeros=rows.reads_padding)
    if memory.holds_values and not layer.is_float:
        raise NotLocal("values that are not float32 would have to be remembered")
    ages = rows.ages[rows.new_rows]
    reads = []
    for view in layer.inputs:
        places = schedule[view.layer].places(view.rows[rows.new_rows], steps_ago=ages[:, None])
        reads.append(Read(view.layer, places, view.columns))
    return Stage(layer, tuple(reads), memory, window_rows=rows.new_rows, ages=ages)


def _result(value: Value, schedule: Schedule) -> Result:
    if isinstance(value, View):
        places = schedule[value.layer].places(value.rows, steps_ago=0)
        return WindowRows(Read(value.layer, places, value.columns), value.time_axis)
    if isinstance(value, TimeSum):
        terms = tuple(_ring_term(term, schedule[term.layer]) for term in value.terms)
        return SumRing(terms, value.bias, value.columns)
    layer = value.view.layer
    uses = np.bincount(value.view.rows[:, 0], minlength=layer.length)
    return ExtremeRing(layer, value.kind, _weights_by_age(schedule[layer], uses) > 0, value.view.columns)


def _ring_term(term: Term, rows: RowSchedule) -> RingTerm:
    table = _weights_by_age(rows, term.weights)
    patterns = _independent_rows(table)
    mixing = np.linalg.lstsq(patterns.T, table.T, rcond=None)[0].T
    return RingTerm(term, table, mixing.round(_DECIMALS), patterns)


def _weights_by_age(rows: RowSchedule, weights: Array) -> Array:
    """From a weight for each row of a window to (open windows, new rows).

    A row that a window got `age` steps before its end is, in that step, a new row of a window with `age` steps to go.
    """
    used = np.flatnonzero(weights)
    ages = rows.ages[used]
    new_row_indices = np.searchsorted(rows.new_slots, rows.slots[used])
    table = np.zeros((ages.max() + 1, len(rows.new_slots)))
    np.add.at(table, (ages, new_row_indices), weights[used])
    return table


def _independent_rows(table: Array) -> Array:
    """Rows of the table from which all others can be mixed, by Gram-Schmidt from the sparsest on.

    Most windows take the same new rows, and the oldest and newest a part of them, so there are seldom more than three.
    """
    tolerance = 10.0**-_DECIMALS * np.abs(table).max()
    independent = []
    basis = np.zeros((0, table.shape[1]))
    for row in sorted(np.unique(table, axis=0), key=np.count_nonzero):
        remainder = row - basis.T @ (basis @ row)
        length = np.linalg.norm(remainder)
        if length > tolerance:
            independent.append(row)
            basis = np.vstack([basis, remainder / length])
    return np.array(independent)
