"""Long kernels with few filters, as a convolution over strips of rows.

A layer's patches are usually gathered for one matrix product. Where a patch is long and yields few values, gathering
it takes much of the time. Neighbouring patches overlap in all taps but one, so a strip of rows holds many of them.
"""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.operations import Linear
from tsedge_exporters.compiler.plan import Plan, Stage
from tsedge_exporters.targets.onnx.rows import StageRows

_MIN_TAPS = 10
_MAX_FILTERS = 32
_MIN_NEW_ROWS = 32
_MAX_WASTE = 1.2  # patches computed, for each one that is needed
_TAP_COST = 0.25  # of gathering one more input row for a strip, in units of computing one patch


@dataclass(frozen=True)
class _Strips:
    places: Array  # (strips, rows) of the input
    order: Array  # where each patch is among the strips' results


def suits(plan: Plan, stage: Stage) -> bool:
    if plan.quantisation is not None or not isinstance(stage.layer.operation, Linear):
        return False  # onnxruntime's integer convolutions are slow
    read = stage.reads[0]
    taps = read.places.shape[1]
    if taps < _MIN_TAPS or stage.layer.width > _MAX_FILTERS or stage.new_rows < _MIN_NEW_ROWS:
        return False
    whole_rows_in_order = np.arange(taps * read.layer.width)[None]
    return np.array_equal(read.columns, whole_rows_in_order)


def convolve(rows: StageRows, stage: Stage) -> str | None:
    """The new rows of a stage that suits, as (batch, rows, filters). None if strips would waste too much."""
    builder = rows.builder
    linear = stage.layer.operation
    assert isinstance(linear, Linear)
    read = stage.reads[0]
    source, _, patches = rows.source(read)
    strips = _cut_strips(patches)
    if strips is None:
        return None

    # onnxruntime has its fast convolution for two dimensions only, so the strips are the rows of an image.
    taps = patches.shape[1]
    filters = len(linear.bias)
    image = builder.add("Transpose", builder.add("Gather", source, strips.places, axis=1), perm=[0, 3, 1, 2])
    kernel = linear.weight.reshape(1, taps, read.layer.width, filters).transpose(3, 2, 0, 1)
    convolved = builder.add("Conv", image, np.ascontiguousarray(kernel), linear.bias)
    filters_last = builder.add("Transpose", convolved, perm=[0, 2, 3, 1])
    strip_count, strip_rows = strips.places.shape
    computed = strip_count * (strip_rows - taps + 1)
    return builder.take(builder.reshape(filters_last, computed, filters), strips.order, axis=1, size=computed)


def _cut_strips(patches: Array) -> _Strips | None:
    """Strips of equal length that hold these patches (n, taps) of input rows, if they waste little."""
    count, taps = patches.shape
    chains = _chains(patches)
    chain_lengths = np.array([len(chain) for chain in chains])

    def cost(patches_per_strip: int) -> float:
        """Short strips repeat more of the input, and long ones are left emptier."""
        strip_count = np.ceil(chain_lengths / patches_per_strip).sum()
        return float(strip_count * (patches_per_strip + _TAP_COST * taps))

    size = min(range(1, chain_lengths.max() + 1), key=cost)
    pieces = [chain[start : start + size] for chain in chains for start in range(0, len(chain), size)]
    if len(pieces) * size > _MAX_WASTE * count:
        return None

    places = np.zeros((len(pieces), size + taps - 1), int)
    order = np.empty(count, int)
    for number, piece in enumerate(pieces):
        strip = np.concatenate([patches[piece[0], :-1], patches[piece, -1]])  # each patch adds its last tap
        places[number, : len(strip)] = strip
        order[piece] = number * size + np.arange(len(piece))
    return _Strips(places, order)


def _chains(patches: Array) -> list[list[int]]:
    """The indices of all patches, in lists where each patch is the one before it moved on by a tap."""
    by_first_taps = {patch[:-1].tobytes(): index for index, patch in enumerate(patches)}
    successors = [by_first_taps.get(patch[1:].tobytes()) for patch in patches]
    unused = set(range(len(patches)))
    without_predecessor = sorted(unused.difference(successors))

    chains = []
    for first in [*without_predecessor, *range(len(patches))]:  # the others that are left lie on cycles
        chain = []
        index: int | None = first
        while index is not None and index in unused:
            unused.remove(index)
            chain.append(index)
            index = successors[index]
        if chain:
            chains.append(chain)
    return chains
