"""Sums and maxima over a whole window, from each step's new rows.

The state has one running result for each window that has begun and not yet ended. A step adds its rows to those
that hold them, hands out the oldest and starts a new one. None lives longer than a window, so nothing drifts.
"""

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import Extreme, Layer, Pooled
from tsedge_exporters.targets.onnx.step import Step

_FEW_VALUES = 1024  # in the partial sums, up to which reshaping them costs more than it saves
_FEW_PRODUCTS = 8192  # multiply-adds that take less time than one more node
_LOWEST = float(np.finfo(np.float32).min)


def _by_age(step: Step, layer: Layer, weights: Array) -> Array:
    """(ages, new rows): the weight of each new row in the window that ends that many steps from now."""
    timing, rows = step.schedule.timings[layer], np.flatnonzero(weights)
    table = np.zeros((timing.age[rows].max() + 1, len(timing.live)))
    np.add.at(table, (timing.age[rows], np.searchsorted(timing.live, timing.slot[rows])), weights[rows])
    return table


def _factor(table: Array) -> tuple[Array, Array]:
    """`mixing` and `patterns` whose product is the table, with as few patterns as a Gram-Schmidt pass finds.

    Most windows take the same rows, and the oldest and newest a part of them, so there are seldom more than three.
    """
    patterns: list[Array] = []
    basis = np.zeros((0, table.shape[1]))
    for row in sorted(np.unique(table, axis=0), key=np.count_nonzero):
        rest = row - basis.T @ (basis @ row)
        if np.linalg.norm(rest) > 1e-9 * np.abs(table).max():
            patterns.append(row)
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return np.linalg.lstsq(np.transpose(patterns), table.T, rcond=None)[0].T.round(9), np.array(patterns)


def _advance(step: Step, operator: str, update: str, ages: int, size: int, fresh: float) -> str:
    """Combine the running results with `update` (batch, ages, size), and return the one that is complete."""
    builder = step.builder
    if ages == 1:
        return update
    state = step.remember((ages - 1, size))
    running = builder.add(operator, builder.add("Pad", state.input, [0, 0, 0, 0, 1, 0], fresh), update)
    builder.add("Slice", running, [1], [ages], [1], output=state.output)
    return builder.add("Slice", running, [0], [1], [1])


def _through_heads(step: Step, sums: list[str], heads: list[Array | None], patterns: int) -> str:
    """Partial sums, each (batch, patterns, width), times their heads: (batch, terms × patterns, size)."""
    builder = step.builder
    joined = builder.add("Concat", *sums, axis=1) if len(sums) > 1 else sums[0]
    if heads[0] is None:
        return joined
    stacked = np.stack([head for head in heads if head is not None])  # (terms, width, size)
    terms, width, size = stacked.shape
    if terms == 1 and patterns * width <= _FEW_VALUES:
        return builder.add("MatMul", joined, builder.constant(stacked[0], "head"))
    if size < 16:  # as matrix-vector products, since onnxruntime would pad the heads to 16 columns
        rows = np.ascontiguousarray(stacked.transpose(0, 2, 1))[:, None]
        result = builder.add(
            "MatMul", builder.constant(rows, "head"), builder.reshape(joined, terms, patterns, width, 1)
        )
    else:
        result = builder.add(
            "MatMul", builder.reshape(joined, terms, patterns, width), builder.constant(stacked, "head")
        )
    return builder.reshape(result, terms * patterns, size)


def total(step: Step, pooled: Pooled) -> str:
    size = len(pooled.bias)
    update, ages = _direct_update(step, pooled) or _factored_update(step, pooled)
    result = _advance(step, "Add", update, ages, size, 0.0)
    if pooled.bias.any():
        result = step.builder.add("Add", result, pooled.bias)
    return step.arrange(result, size, pooled.columns)


def _direct_update(step: Step, pooled: Pooled) -> tuple[str, int] | None:
    """What this step adds to each open window, and how many those are. None unless that takes little arithmetic."""
    term, *others = pooled.terms
    table = _by_age(step, term.layer, term.weights)
    ages, rows = table.shape
    if others or term.head is None or rows * (term.layer.width + ages) * len(pooled.bias) > _FEW_PRODUCTS:
        return None
    builder = step.builder
    scores = builder.add("MatMul", step.new_rows(term.layer), builder.constant(term.head, "head"))
    return builder.add("MatMul", builder.constant(table.astype(np.float32), "schedule"), scores), ages


def _factored_update(step: Step, pooled: Pooled) -> tuple[str, int]:
    """The same by way of a few partial sums, so that a head is applied to those and not to every row."""
    builder = step.builder
    alike: dict[tuple[int, int, bool], list[tuple[str, Array | None, Array]]] = {}  # these share one product
    for term in pooled.terms:
        mixing, patterns = _factor(_by_age(step, term.layer, term.weights))
        partial = builder.add(
            "MatMul", builder.constant(patterns.astype(np.float32), "schedule"), step.new_rows(term.layer)
        )
        alike.setdefault((len(patterns), term.layer.width, term.head is None), []).append((partial, term.head, mixing))
    partials = [
        _through_heads(step, [partial for partial, _, _ in group], [head for _, head, _ in group], count)
        for (count, *_), group in alike.items()
    ]
    mixings = [mixing for group in alike.values() for _, _, mixing in group]
    ages = max(map(len, mixings))
    mixing = np.hstack([np.pad(part, ((0, ages - len(part)), (0, 0))) for part in mixings]).astype(np.float32)
    joined = builder.add("Concat", *partials, axis=1) if len(partials) > 1 else partials[0]
    return builder.add("MatMul", builder.constant(mixing, "schedule"), joined), ages


def extreme(step: Step, value: Extreme) -> str:
    builder, layer = step.builder, value.view.layer
    table = _by_age(step, layer, np.bincount(value.view.rows[:, 0], minlength=layer.length)) > 0
    patterns, pattern_of = np.unique(table, axis=0, return_inverse=True)
    name, neutral = ("Max", _LOWEST) if value.sign > 0 else ("Min", -_LOWEST)
    # Patterns are filled up to one length with a row that changes nothing.
    count = table.shape[1]
    chosen = np.sort(np.where(patterns, np.arange(count), count), axis=1)[:, : patterns.sum(axis=1).max()]
    rows = builder.add("Pad", step.new_rows(layer), [0, 0, 0, 0, 1, 0], neutral)
    partials = builder.add(f"Reduce{name}", builder.add("Gather", rows, chosen, axis=1), [2], keepdims=0)
    update = builder.take(partials, pattern_of, 1, len(patterns))
    return step.arrange(_advance(step, name, update, len(table), layer.width, neutral), layer.width, value.view.columns)
