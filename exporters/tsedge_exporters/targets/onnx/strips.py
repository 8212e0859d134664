"""Long kernels with few filters, as a convolution over strips of rows.

A layer's patches are usually gathered for one matrix product. Where a patch is long and yields few values, gathering
it takes much of the time. Neighbouring patches overlap in all taps but one, so a strip of rows holds many of them.
"""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import Layer, Linear
from tsedge_exporters.compiler.schedule import Timing
from tsedge_exporters.graph import Builder

_TAPS, _FILTERS, _ROWS = 10, 32, 32  # at least, at most, at least
_WASTE = 1.2  # products computed, for each one that is needed


@dataclass(frozen=True)
class Strips:
    places: Array  # (strips, rows) of the input
    order: Array  # where each patch is among the strips' results


def suits(layer: Layer, timing: Timing) -> bool:
    if not isinstance(layer.compute, Linear) or layer.width > _FILTERS or len(timing.live) < _ROWS:
        return False
    view, taps = layer.inputs[0], layer.inputs[0].rows.shape[1]
    return taps >= _TAPS and np.array_equal(view.columns, np.arange(taps * view.layer.width)[None])


def find(patches: Array) -> Strips | None:
    """Equal strips that hold these patches (n, taps) of input rows, if they waste little."""
    chains, (count, taps) = _chains(patches), patches.shape
    # A short strip repeats more of the input, and a long one is left emptier.
    lengths = np.array(list(map(len, chains)))
    size = min(range(1, lengths.max() + 1), key=lambda size: np.ceil(lengths / size).sum() * (size + taps / 4))
    pieces = [chain[at : at + size] for chain in chains for at in range(0, len(chain), size)]
    if len(pieces) * size > _WASTE * count:
        return None
    places, order = np.zeros((len(pieces), size + taps - 1), int), np.empty(count, int)
    for number, piece in enumerate(pieces):
        places[number, : len(piece) + taps - 1] = np.r_[patches[piece[0], :-1], patches[piece, -1]]
        order[piece] = number * size + np.arange(len(piece))
    return Strips(places, order)


def _chains(patches: Array) -> list[list[int]]:
    """All patches, in lists where each is the one before it moved on by a tap."""
    by_start = {patch[:-1].tobytes(): at for at, patch in enumerate(patches)}
    following = [by_start.get(patch[1:].tobytes()) for patch in patches]
    left, chains = set(range(len(patches))), []
    at: int | None
    for at in [*sorted(left.difference(following)), *range(len(patches))]:
        chain = []
        while at is not None and at in left:
            left.remove(at)
            chain.append(at)
            at = following[at]
        chains += [chain] if chain else []
    return chains


def convolve(builder: Builder, rows: str, strips: Strips, linear: Linear, width: int) -> str:
    """From the input's rows (batch, rows, width) to the layer's (batch, patches, filters)."""
    filters, taps = len(linear.bias), len(linear.weight) // width
    # onnxruntime has its fast convolution for two dimensions only.
    image = builder.add("Transpose", builder.add("Gather", rows, strips.places, axis=1), perm=[0, 3, 1, 2])
    kernel = np.ascontiguousarray(linear.weight.reshape(1, taps, width, filters).transpose(3, 2, 0, 1))
    result = builder.add("Transpose", builder.add("Conv", image, kernel, linear.bias), perm=[0, 2, 3, 1])
    count = len(strips.places) * (strips.places.shape[1] - taps + 1)
    return builder.take(builder.reshape(result, count, filters), strips.order, 1, count)
