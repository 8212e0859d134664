"""The nodes that work out what a step adds to each open window of a sum ring."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import Plan, RingTerm, SumRing
from tsedge_exporters.targets.onnx import int8
from tsedge_exporters.targets.onnx.rows import StageRows

_FEW_VALUES = 1024  # in the partial sums, up to which reshaping them costs more than it saves
_FEW_PRODUCTS = 8192  # multiply-adds that take less time than one more node
_PADDED_COLUMNS = 16  # onnxruntime pads a narrower matrix to this width before it multiplies by it
_MAX_WIDENED_WEIGHTS = 4096  # in a head that is widened with columns of zeros


@dataclass(frozen=True)
class _Scores:
    """A few rows that have been through a head. The update is `mixing @ value`."""

    value: str  # (batch, rows, size)
    mixing: Array  # (open windows, rows)


def sum_update(rows: StageRows, rings: Sequence[SumRing]) -> str:
    """(batch, open windows, sizes), with the columns of these rings side by side."""
    sizes = [len(ring.bias) for ring in rings]
    if not all(_can_widen(rows.plan, ring, sum(sizes)) for ring in rings):
        updates = [_mixed(rows, _scores(rows, ring, ring.terms)) for ring in rings]
        return rows.builder.add("Concat", *updates, axis=2) if len(rings) > 1 else updates[0]

    # Each head gets zeros in the other rings' columns, so that one product mixes the scores of all.
    scores = []
    for position, ring in enumerate(rings):
        before = sum(sizes[:position])
        after = sum(sizes[position + 1 :])
        scores += _scores(rows, ring, [_widened(ring_term, before, after) for ring_term in ring.terms])
    return _mixed(rows, scores)


def _can_widen(plan: Plan, ring: SumRing, size: int) -> bool:
    """Whether the ring has one small head, in float32."""
    term = ring.terms[0].term
    is_quantised = plan.quantisation is not None and term in plan.quantisation.heads
    if len(ring.terms) > 1 or term.head is None or is_quantised:
        return False
    return term.layer.width * size <= _MAX_WIDENED_WEIGHTS


def _widened(ring_term: RingTerm, before: int, after: int) -> RingTerm:
    assert ring_term.term.head is not None
    head = np.pad(ring_term.term.head, ((0, 0), (before, after)))
    return replace(ring_term, term=replace(ring_term.term, head=head))


def _mixed(rows: StageRows, scores: Sequence[_Scores]) -> str:
    mixings = [part.mixing for part in scores]
    values = _joined(rows, [part.value for part in scores])
    return rows.builder.add("MatMul", np.hstack(mixings).astype(np.float32), values)


def _scores(rows: StageRows, ring: SumRing, terms: Sequence[RingTerm]) -> list[_Scores]:
    """`terms` are the ring's own, or those widened."""
    if not _has_cheap_head(ring):
        return _scores_of_partial_sums(rows, terms, ring.open_windows)
    (ring_term,) = terms
    head = int8.stored(rows.builder, _head(rows.plan, ring_term))
    return [_Scores(rows.builder.add("MatMul", rows.new(ring_term.term.layer), head), ring_term.table)]


def _has_cheap_head(ring: SumRing) -> bool:
    """Whether the ring has one head, which takes little arithmetic to apply to every new row."""
    first = ring.terms[0]
    if len(ring.terms) > 1 or first.term.head is None:
        return False
    open_windows, new_rows = first.table.shape
    return bool(new_rows * (first.term.layer.width + open_windows) * len(ring.bias) <= _FEW_PRODUCTS)


def _scores_of_partial_sums(rows: StageRows, terms: Sequence[RingTerm], open_windows: int) -> list[_Scores]:
    """Heads are applied to a few partial sums, and not to every row."""
    partial_sums = {}
    groups: dict[tuple[int, int, bool], list[RingTerm]] = {}  # terms of one shape share a product with their heads
    for ring_term in terms:
        term = ring_term.term
        patterns = ring_term.patterns.astype(np.float32)
        partial_sums[ring_term] = rows.builder.add("MatMul", patterns, rows.new(term.layer))
        groups.setdefault((len(patterns), term.layer.width, term.head is None), []).append(ring_term)

    scores = []
    for group in groups.values():
        sums = _joined(rows, [partial_sums[ring_term] for ring_term in group])
        mixing = np.hstack([_for_windows(ring_term.mixing, open_windows) for ring_term in group])
        scores.append(_Scores(_through_heads(rows, sums, group), mixing))
    return scores


def _for_windows(mixing: Array, open_windows: int) -> Array:
    """With zeros for the windows that it does not touch."""
    return np.pad(mixing, ((0, open_windows - len(mixing)), (0, 0)))


def _head(plan: Plan, ring_term: RingTerm) -> int8.Weights:
    term = ring_term.term
    assert term.head is not None
    if plan.quantisation is None:
        return term.head
    return plan.quantisation.heads.get(term, term.head)


def _joined(rows: StageRows, values: Sequence[str]) -> str:
    return rows.builder.add("Concat", *values, axis=1) if len(values) > 1 else values[0]


def _through_heads(rows: StageRows, sums: str, group: Sequence[RingTerm]) -> str:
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
