"""Works out which rows a step computes, and how long they are remembered.

Two rows of a layer have the same *signature* if they are the same function of the samples around them. Rows in
the window's interior share one; a row that an edge's padding reaches has its own. A row's *position* is the
newest sample that it depends on. So rows with one signature and positions a whole number of hops apart are one
*slot*: a value that each step computes once, as soon as it can, and that later windows find in the state.
"""

from collections.abc import Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import PAD, Layer, TimeSum, Value, View, layers_behind

_PADDING_SIGNATURE = -1


class RowSchedule:
    """When each of a layer's rows, in the window that ends with this step, was computed, and what becomes of it.

    The reads of all that uses the layer are noted first. `settle` then fixes the new rows, and places can be asked for.
    """

    def __init__(self, signatures: Array, positions: Array, window: int, hop: int) -> None:
        self.signatures = signatures
        self.positions = positions
        self.ages, later_samples = np.divmod(window - 1 - positions, hop)  # steps ago, and samples left in that step
        # Slots are numbered in the order of time, so that neighbouring rows stay neighbours.
        sample_in_hop = hop - 1 - later_samples
        self.slots: Array = np.unique(sample_in_hop * len(positions) + signatures, return_inverse=True)[1]

        self.needed = np.zeros(len(positions), bool)  # the rows that something uses
        self.reads_padding = False
        self._steps_kept = np.zeros(self.slots.max() + 1, int)  # for each slot

        self.new_slots = np.empty(0, int)  # those that a step computes
        self.new_rows = np.empty(0, int)  # the first needed row of each of `new_slots`

    def note_read(self, rows: Array, steps_ago: Array | int) -> None:
        """These rows were read so many steps ago, and so must have been remembered until then."""
        real = rows != PAD
        if not real.all():
            self.reads_padding = True
        self.needed[rows[real]] = True
        waited = self.ages[rows] - steps_ago
        np.maximum.at(self._steps_kept, self.slots[rows][real], waited[real])

    def settle(self) -> None:
        if self.reads_padding and not self.needed.any():
            self.needed[-1] = True  # a layer that is read at all has a new row
        rows = np.flatnonzero(self.needed)
        self.new_slots, first_of_slot = np.unique(self.slots[rows], return_index=True)
        self.new_rows = rows[first_of_slot]

    def places(self, rows: Array, steps_ago: Array | int) -> Array:
        """Where a read that was noted finds its rows, among the remembered rows followed by the new ones."""
        places = self._places(self.slots[rows], self.ages[rows] - steps_ago)
        return np.where(rows == PAD, self._memory_size() - 1, places)

    def carried(self) -> Array:
        """The places of the rows that the next step remembers."""
        slots, waited = self._remembered()
        places = self._places(slots, waited - 1)
        if self.reads_padding:
            places = np.append(places, self._memory_size() - 1)
        return places

    def _memory_size(self) -> int:
        """For each slot, a row for each step that it is kept; then the row of zeros."""
        rows_of_zeros = 1 if self.reads_padding else 0
        return int(self._steps_kept.sum()) + rows_of_zeros

    def _remembered(self) -> tuple[Array, Array]:
        """The slot of each remembered row, and how many steps ago it was computed. The oldest come first."""
        waits = np.arange(self._steps_kept.max(), 0, -1)
        wait_indices, slots = np.nonzero(waits[:, None] <= self._steps_kept)
        return slots, waits[wait_indices]

    def _places(self, slots: Array, waited: Array) -> Array:
        longest_wait = self._steps_kept.max()
        table = np.zeros((longest_wait + 1, len(self._steps_kept)), int)  # by the wait and the slot
        remembered_slots, remembered_waits = self._remembered()
        table[remembered_waits, remembered_slots] = np.arange(len(remembered_slots))
        table[0, self.new_slots] = self._memory_size() + np.arange(len(self.new_slots))
        places: Array = table[np.clip(waited, 0, longest_wait), slots]  # the wait of padding is any number
        return places


Schedule = dict[Layer, RowSchedule]  # each layer after its inputs


def schedule_rows(samples: Layer, results: Sequence[Value], hop: int, edge_delay: int) -> Schedule:
    """The schedule of every layer behind `results`. No row at an edge has a position before `edge_delay`."""
    window = samples.length
    schedule = {samples: RowSchedule(np.zeros(window, int), np.arange(window), window, hop)}
    schedule[samples].needed[:] = True
    for layer in layers_behind(results):
        if layer is not samples:
            signatures, positions = _signatures_and_positions(layer, schedule, window)
            positions = np.where(_at_edge(signatures), np.maximum(positions, edge_delay), positions)
            schedule[layer] = RowSchedule(signatures, positions, window, hop)

    for result in results:
        _note_needs(result, schedule)
    for layer, rows in reversed(schedule.items()):
        rows.settle()
        for view in layer.inputs:
            schedule[view.layer].note_read(view.rows[rows.new_rows], rows.ages[rows.new_rows, None])
    return schedule


def left_edge_end(schedule: Schedule, window: int) -> int:
    """The last position of a needed row at the window's left edge."""
    positions = np.concatenate([rows.positions[rows.needed & _at_edge(rows.signatures)] for rows in schedule.values()])
    return int(positions[positions < window // 2].max(initial=0))


def _signatures_and_positions(layer: Layer, schedule: Schedule, window: int) -> tuple[Array, Array]:
    # Each of these is (rows, taps of all inputs).
    real = np.hstack([view.rows != PAD for view in layer.inputs])
    tap_signatures = np.hstack([schedule[view.layer].signatures[view.rows] for view in layer.inputs])
    tap_positions = np.hstack([schedule[view.layer].positions[view.rows] for view in layer.inputs])

    newest_tap = np.where(real, tap_positions, 0).max(axis=1)
    positions = np.where(real.any(axis=1), newest_tap, window - 1)  # a row of padding alone need not be remembered

    # Rows share a signature if their taps have the same signatures, at the same distances.
    tap_signatures = np.where(real, tap_signatures, _PADDING_SIGNATURE)
    tap_distances = np.where(real, positions[:, None] - tap_positions, 0)
    signatures = np.unique(np.hstack([tap_signatures, tap_distances]), axis=0, return_inverse=True)[1]
    return signatures.ravel(), positions


def _at_edge(signatures: Array) -> Array:
    """Whether each row is the only one with its signature."""
    alone: Array = np.bincount(signatures)[signatures] == 1
    return alone


def _note_needs(result: Value, schedule: Schedule) -> None:
    """A ring takes rows as they are computed. Rows that the tail reads are remembered until their window ends."""
    if isinstance(result, View):
        schedule[result.layer].note_read(result.rows, steps_ago=0)
    elif isinstance(result, TimeSum):
        for term in result.terms:
            schedule[term.layer].needed |= term.weights != 0
    else:
        schedule[result.view.layer].needed[result.view.rows] = True
