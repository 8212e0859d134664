"""The nodes that update a ring, and hand out its result for the window that ends."""

from collections.abc import Mapping, Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import ExtremeRing, Plan, RingTerm, SumRing
from tsedge_exporters.targets.onnx import int8
from tsedge_exporters.targets.onnx.rows import Rows, select_columns

_FEW_VALUES = 1024  # in the partial sums, up to which reshaping them costs more than it saves
_FEW_PRODUCTS = 8192  # multiply-adds that take less time than one more node
_PADDED_COLUMNS = 16  # onnxruntime pads a narrower matrix to this width before it multiplies by it
_MAX_SHARED_VALUES = 4096  # in a ring; beyond that, copying it beside another takes longer than the nodes saved
_FLOAT_MAX = float(np.finfo(np.float32).max)

# Pads of (batch, rows, features). A negative one cuts.
_ONE_ROW_AFTER = [0, 0, 0, 0, 1, 0]
_OLDEST_ROW_OFF_AND_ONE_AFTER = [0, -1, 0, 0, 1, 0]


def running_sums(rows: Rows, rings: Mapping[str, SumRing]) -> dict[str, str]:
    """The result of each ring. Small ones share their state and its nodes, since there a node costs more than its work.

    That is the usual case: one ring for the model's head, and one for the sensor check.
    """
    small = {name: ring for name, ring in rings.items() if _is_worth_sharing(ring)}
    groups = [small] if small else []
    groups += [{name: ring} for name, ring in rings.items() if name not in small]
    results: dict[str, str] = {}
    for group in groups:
        results.update(zip(group, _side_by_side(rows, list(group.values())), strict=True))
    return results


def _is_worth_sharing(ring: SumRing) -> bool:
    return ring.open_windows > 1 and ring.open_windows * len(ring.bias) <= _MAX_SHARED_VALUES


def _side_by_side(rows: Rows, rings: Sequence[SumRing]) -> list[str]:
    """Keep these rings in one state, and return the result of each."""
    builder = rows.builder
    open_windows = max(ring.open_windows for ring in rings)
    sizes = [len(ring.bias) for ring in rings]
    updates = [_update(rows, ring, open_windows) for ring in rings]
    update = builder.add("Concat", *updates, axis=2) if len(rings) > 1 else updates[0]

    complete = _advance(rows, "Add", update, shape=(open_windows, sum(sizes)), neutral=0.0)
    bias = np.concatenate([ring.bias for ring in rings])
    if bias.any():
        complete = builder.add("Add", complete, bias)
    parts = builder.split(complete, sizes, axis=1) if len(rings) > 1 else [complete]
    return [
        select_columns(builder, part, len(ring.bias), ring.columns) for part, ring in zip(parts, rings, strict=True)
    ]


def running_extreme(rows: Rows, ring: ExtremeRing) -> str:
    builder = rows.builder
    operator = "Max" if ring.kind == "max" else "Min"
    neutral = -_FLOAT_MAX if ring.kind == "max" else _FLOAT_MAX
    open_windows, new_rows = ring.table.shape

    # Most windows take the same rows, so each pattern of rows is reduced once. Shorter ones repeat a neutral row.
    patterns, pattern_of_window = np.unique(ring.table, axis=0, return_inverse=True)
    neutral_row = new_rows
    longest = patterns.sum(axis=1).max()
    rows_of_pattern = np.sort(np.where(patterns, np.arange(new_rows), neutral_row), axis=1)[:, :longest]
    padded = builder.add("Pad", rows.new(ring.layer), _ONE_ROW_AFTER, neutral)
    gathered = builder.add("Gather", padded, rows_of_pattern, axis=1)
    reduced = builder.add(f"Reduce{operator}", gathered, [2], keepdims=0)

    update = builder.take(reduced, pattern_of_window, axis=1, size=len(patterns))
    result = _advance(rows, operator, update, shape=(open_windows, ring.layer.width), neutral=neutral)
    return select_columns(builder, result, ring.layer.width, ring.columns)


def _advance(rows: Rows, operator: str, update: str, shape: tuple[int, int], neutral: float) -> str:
    """Combine the running results with `update` (batch, *shape), and return the complete one as (batch, size)."""
    builder = rows.builder
    open_windows, size = shape
    if open_windows == 1:
        return builder.reshape(update, size)
    state = rows.add_state(open_windows, size)
    moved_on = builder.add("Pad", state.input, _OLDEST_ROW_OFF_AND_ONE_AFTER, neutral)
    builder.add(operator, moved_on, update, output=state.output)
    return builder.add("Gather", state.output, np.array(0), axis=1)


def _head(plan: Plan, ring_term: RingTerm) -> int8.Weights:
    term = ring_term.term
    assert term.head is not None
    if plan.quantisation is None:
        return term.head
    return plan.quantisation.heads.get(term, term.head)


def _has_cheap_head(ring: SumRing) -> bool:
    """Whether the ring has one head, which takes little arithmetic to apply to every new row."""
    first = ring.terms[0]
    if len(ring.terms) > 1 or first.term.head is None:
        return False
    open_windows, new_rows = first.table.shape
    return bool(new_rows * (first.term.layer.width + open_windows) * len(ring.bias) <= _FEW_PRODUCTS)


def _update(rows: Rows, ring: SumRing, open_windows: int) -> str:
    """What this step adds to each of that many windows, which may be more than the ring itself has open."""
    if _has_cheap_head(ring):
        return _direct_update(rows, ring.terms[0], open_windows)
    return _factored_update(rows, ring, open_windows)


def _for_all_windows(table: Array, open_windows: int) -> Array:
    """With zeros for the windows that a term does not touch."""
    return np.pad(table, ((0, open_windows - len(table)), (0, 0))).astype(np.float32)


def _direct_update(rows: Rows, ring_term: RingTerm, open_windows: int) -> str:
    builder = rows.builder
    head = int8.stored(builder, _head(rows.plan, ring_term))
    scores = builder.add("MatMul", rows.new(ring_term.term.layer), head)
    return builder.add("MatMul", _for_all_windows(ring_term.table, open_windows), scores)


def _factored_update(rows: Rows, ring: SumRing, open_windows: int) -> str:
    """Heads are applied to a few partial sums, and not to every row."""
    builder = rows.builder
    partial_sums = {}
    groups: dict[tuple[int, int, bool], list[RingTerm]] = {}  # terms of one shape share a product with their heads
    for ring_term in ring.terms:
        term = ring_term.term
        partial_sums[ring_term] = builder.add("MatMul", ring_term.patterns.astype(np.float32), rows.new(term.layer))
        shape = (len(ring_term.patterns), term.layer.width, term.head is None)
        groups.setdefault(shape, []).append(ring_term)

    scores = []
    mixings = []
    for group in groups.values():
        sums = _joined(rows, [partial_sums[ring_term] for ring_term in group])
        scores.append(_through_heads(rows, sums, group))
        mixings += [_for_all_windows(ring_term.mixing, open_windows) for ring_term in group]
    return builder.add("MatMul", np.hstack(mixings), _joined(rows, scores))


def _joined(rows: Rows, values: Sequence[str]) -> str:
    return rows.builder.add("Concat", *values, axis=1) if len(values) > 1 else values[0]


def _through_heads(rows: Rows, sums: str, group: Sequence[RingTerm]) -> str:
    """Partial sums (batch, terms × patterns, width) times their terms' heads: (batch, terms × patterns, size)."""
    builder = rows.builder
    first = group[0]
    if first.term.head is None:
        return sums
    terms = len(group)
    patterns = len(first.patterns)
    width, size = first.term.head.shape
    if terms == 1 and patterns * width <= _FEW_VALUES:
        return builder.add("MatMul", sums, int8.stored(builder, _head(rows.plan, first)))

    def for_column_vectors(stacked: Array) -> Array:
        return stacked.transpose(0, 2, 1)[:, None]  # (terms, 1, size, width)

    heads = int8.stack([_head(rows.plan, ring_term) for ring_term in group])
    if size < _PADDED_COLUMNS:
        column_vectors = builder.reshape(sums, terms, patterns, width, 1)
        scores = builder.add("MatMul", int8.stored(builder, heads, for_column_vectors), column_vectors)
    else:
        scores = builder.add("MatMul", builder.reshape(sums, terms, patterns, width), int8.stored(builder, heads))
    return builder.reshape(scores, terms * patterns, size)
