"""Works out which rows a step computes, and how long they are remembered.

Two rows of a layer have the same *signature* if they are the same function of the samples around them. Rows in
the window's interior share one; a row that an edge's padding reaches has its own. A row's *position* is the
newest sample that it depends on. So rows with one signature and positions a whole number of hops apart are one
*slot*: a value that each step computes once, as soon as it can, and that later windows find in the state.
"""

from dataclasses import dataclass, field

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.plan import PAD, Layer


@dataclass
class Timing:
    """When each of a layer's rows, in the window that ends with this step, was computed."""

    signature: Array
    position: Array
    slot: Array
    age: Array  # in steps
    needed: Array  # rows that something reads
    kept: Array  # for each slot, the most steps for which it is remembered
    padded: bool = False  # whether something reads a row of zeros
    live: Array = field(default_factory=lambda: np.empty(0, int))  # the slots that are computed
    sample: Array = field(default_factory=lambda: np.empty(0, int))  # one row of each of those

    def read(self, rows: Array, ages: Array | int) -> None:
        """Take note that these rows were read `ages` steps ago."""
        real = rows != PAD
        self.padded |= not real.all()
        self.needed[rows[real]] = True
        np.maximum.at(self.kept, self.slot[rows][real], (self.age[rows] - ages)[real])

    @property
    def remembered(self) -> int:
        """Rows of state: for each slot, one for each step that it is kept; then the row of zeros."""
        return int(self.kept.sum()) + self.padded

    def locate(self, rows: Array, ages: Array | int) -> Array:
        """Where those rows are among the state's rows followed by this step's."""
        slots, delays = self.slot[rows], self.age[rows] - ages
        return np.where(rows == PAD, self.remembered - 1, self._place(slots, delays))

    def carried(self) -> Array:
        """Where the rows of the next state are."""
        slots, delays = self._state()
        return np.append(self._place(slots, delays - 1), np.full(int(self.padded), self.remembered - 1))

    def _state(self) -> tuple[Array, Array]:
        """The slot and the delay of each row of state, oldest first."""
        back, slots = np.nonzero(np.arange(self.kept.max(), 0, -1)[:, None] <= self.kept)
        return slots, self.kept.max() - back

    def _place(self, slots: Array, delays: Array) -> Array:
        places = np.zeros((self.kept.max() + 1, len(self.kept)), int)
        kept_slots, kept_delays = self._state()
        places[kept_delays, kept_slots] = np.arange(len(kept_slots))
        places[0, self.live] = self.remembered + np.arange(len(self.live))
        result: Array = places[np.clip(delays, 0, len(places) - 1), slots]
        return result


def _alone(signature: Array) -> Array:
    result: Array = np.bincount(signature)[signature] == 1
    return result


class Schedule:
    """Mark what the rest of the graph uses in the timings of its layers, then call `finish`.

    Rows of an edge wait until the sample at position `delay` has come.
    """

    def __init__(self, window: int, hop: int, delay: int = 0) -> None:
        self._window, self._hop, self._delay = window, hop, delay
        self.timings: dict[Layer, Timing] = {}  # inputs before their readers

    def of(self, layer: Layer) -> Timing:
        pending = [layer]
        while pending:
            missing = [view.layer for view in pending[-1].inputs if view.layer not in self.timings]
            if missing:
                pending += missing
            elif (ready := pending.pop()) not in self.timings:
                self.timings[ready] = self._time(ready)
        return self.timings[layer]

    def _time(self, layer: Layer) -> Timing:
        signature, position = np.zeros(layer.length, int), np.arange(layer.length)
        if layer.inputs:
            real = np.hstack([view.rows != PAD for view in layer.inputs])
            signatures = np.hstack([self.timings[view.layer].signature[view.rows] for view in layer.inputs])
            positions = np.hstack([self.timings[view.layer].position[view.rows] for view in layer.inputs])
            position = np.where(real.any(axis=1), np.where(real, positions, 0).max(axis=1), self._window - 1)
            pattern = np.hstack([np.where(real, signatures, -1), np.where(real, position[:, None] - positions, 0)])
            signature = np.unique(pattern, axis=0, return_inverse=True)[1].ravel()
            position = np.where(_alone(signature), np.maximum(position, self._delay), position)
        age, back = np.divmod(self._window - 1 - position, self._hop)
        # Slots are numbered in the order of time, so that neighbouring rows stay neighbours.
        slot = np.unique((self._hop - 1 - back) * layer.length + signature, return_inverse=True)[1]
        return Timing(signature, position, slot, age, np.zeros(layer.length, bool), np.zeros(slot.max() + 1, int))

    def left_edge_end(self) -> int:
        """The delay with which the left edge of every layer is computed in one step."""
        edges = [timing.position[timing.needed & _alone(timing.signature)] for timing in self.timings.values()]
        positions = np.concatenate(edges)
        return int(positions[positions < self._window // 2].max(initial=0))

    def finish(self) -> None:
        """Pass the needs of each layer on to its inputs."""
        for layer, timing in reversed(self.timings.items()):
            if not layer.inputs:
                timing.needed[:] = True
            timing.needed[-1] |= timing.padded and not timing.needed.any()  # zeros take their batch size from a row
            rows = np.flatnonzero(timing.needed)
            timing.live, first = np.unique(timing.slot[rows], return_index=True)
            timing.sample = rows[first]
            for view in layer.inputs:
                self.timings[view.layer].read(view.rows[timing.sample], timing.age[timing.sample, None])
