"""The nodes that update a ring, and hand out its result for the window that ends."""

from collections.abc import Mapping, Sequence

import numpy as np

from tsedge_exporters.compiler.plan import ExtremeRing, SumRing
from tsedge_exporters.targets.onnx.ring_updates import sum_update
from tsedge_exporters.targets.onnx.rows import StageRows, select_columns

_MAX_SHARED_VALUES = 4096  # in a ring; beyond that, copying it beside another takes longer than the nodes saved
_FLOAT_MAX = float(np.finfo(np.float32).max)

# Pads of (batch, rows, features). A negative one cuts.
_ONE_ROW_AFTER = [0, 0, 0, 0, 1, 0]
_OLDEST_ROW_OFF_AND_ONE_AFTER = [0, -1, 0, 0, 1, 0]


def running_sums(rows: StageRows, rings: Mapping[str, SumRing]) -> dict[str, str]:
    """The result of each ring. Small ones share their state and its nodes, since there a node costs more than its work.

    That is the usual case: one ring for the model's head, and one for the sensor check.
    """
    shared: dict[int, dict[str, SumRing]] = {}  # by their open windows, so that no value stays longer than in its own
    alone = []
    for name, ring in rings.items():
        if _is_worth_sharing(ring):
            shared.setdefault(ring.open_windows, {})[name] = ring
        else:
            alone.append({name: ring})

    results: dict[str, str] = {}
    for group in [*shared.values(), *alone]:
        results.update(zip(group, _side_by_side(rows, list(group.values())), strict=True))
    return results


def _is_worth_sharing(ring: SumRing) -> bool:
    return ring.open_windows > 1 and ring.open_windows * len(ring.bias) <= _MAX_SHARED_VALUES


def _side_by_side(rows: StageRows, rings: Sequence[SumRing]) -> list[str]:
    """Keep these rings, which have as many open windows, in one state, and return the result of each."""
    builder = rows.builder
    open_windows = rings[0].open_windows
    sizes = [len(ring.bias) for ring in rings]
    update = sum_update(rows, rings)

    complete = _advance(rows, "Add", update, shape=(open_windows, sum(sizes)), neutral=0.0)
    bias = np.concatenate([ring.bias for ring in rings])
    if bias.any():
        complete = builder.add("Add", complete, bias)
    parts = builder.split(complete, sizes, axis=1) if len(rings) > 1 else [complete]
    return [
        select_columns(builder, part, len(ring.bias), ring.columns) for part, ring in zip(parts, rings, strict=True)
    ]


def running_extreme(rows: StageRows, ring: ExtremeRing) -> str:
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


def _advance(rows: StageRows, operator: str, update: str, shape: tuple[int, int], neutral: float) -> str:
    """Combine the running results with `update` (batch, *shape), and return the complete one as (batch, size)."""
    builder = rows.builder
    open_windows, size = shape
    if open_windows == 1:
        return builder.reshape(update, size)
    state = rows.add_state(open_windows, size)
    moved_on = builder.add("Pad", state.input, _OLDEST_ROW_OFF_AND_ONE_AFTER, neutral)
    builder.add(operator, moved_on, update, output=state.output)
    return builder.add("Gather", state.output, np.array(0), axis=1)
