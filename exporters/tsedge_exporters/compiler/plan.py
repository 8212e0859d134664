"""The plan: what one step of a stream computes and remembers. It is plain data, and all that a target needs.

A step takes `hop` samples, and then:

1. Each stage, in order, reads rows of earlier stages and computes its layer's new rows.
2. Each result is formed, from remembered rows or from a ring.
3. The tail runs on the results, and gives the outputs for the window that ends with this step.
4. Each stage's memory is replaced by the rows that it carries on.

All state starts as zeros. The outputs are valid once a whole window has been taken.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tsedge.arrays import Array
from tsedge_exporters.compiler.layers import Layer, Term
from tsedge_exporters.compiler.operations import Linear
from tsedge_exporters.compiler.quantise import Quantisation
from tsedge_exporters.compiler.tail import Tail


@dataclass(frozen=True, eq=False)
class Memory:
    """The rows of a layer that later steps read.

    A row's *place* is its index among the remembered rows followed by this step's new rows.
    """

    carried: Array  # for each row that the next step finds here, its place in this step
    ends_with_zeros: bool  # whether the last row stands for padding; it is carried on as it is

    @property
    def size(self) -> int:
        """In rows."""
        return len(self.carried)

    @property
    def holds_values(self) -> bool:
        """Whether there is more to it than the row of zeros."""
        return self.size > (1 if self.ends_with_zeros else 0)


@dataclass(frozen=True, eq=False)
class Read:
    """Rows that are taken from a stage. Row i has the features `concatenate(rows[places[i]])[columns]`."""

    layer: Layer
    places: Array  # (rows, taps)
    columns: Array


@dataclass(frozen=True, eq=False)
class Stage:
    """What a step does for one layer. The new rows of the first stage are the step's newest samples."""

    layer: Layer
    reads: tuple[Read, ...]  # one for each input of the layer's operation, with a row for each new row
    memory: Memory
    # New row i is row `window_rows[i]` of the window that ends `ages[i]` steps from now. It may serve others too.
    window_rows: Array
    ages: Array

    @property
    def new_rows(self) -> int:
        return len(self.window_rows)


@dataclass(frozen=True, eq=False)
class WindowRows:
    """A tensor that the tail needs over the whole window."""

    read: Read  # with a row for each time step
    time_axis: int  # in the tensor


@dataclass(frozen=True, eq=False)
class RingTerm:
    """What one layer adds to a ring in a step: `table @ new rows @ term.head`."""

    term: Term
    table: Array  # (open windows, new rows): the weight of each new row in the window that ends in 0, 1, ... steps
    # The table is `mixing @ patterns`. There are few patterns, so the head can be applied to those partial sums.
    mixing: Array  # (open windows, patterns)
    patterns: Array  # (patterns, new rows)


@dataclass(frozen=True, eq=False)
class SumRing:
    """A running sum for each window that has begun and not yet ended.

    A step adds its terms, hands out the oldest sum as `(sum + bias)[columns]`, and starts a new one at zero. No sum
    lives longer than a window, so nothing drifts.
    """

    terms: tuple[RingTerm, ...]
    bias: Array
    columns: Array

    @property
    def open_windows(self) -> int:
        return max(len(term.table) for term in self.terms)


@dataclass(frozen=True, eq=False)
class ExtremeRing:
    """As a `SumRing`, for the largest or smallest value of each of a layer's features."""

    layer: Layer
    kind: Literal["max", "min"]
    table: Array  # (open windows, new rows): whether each new row is in the window that ends in 0, 1, ... steps
    columns: Array


Result = WindowRows | SumRing | ExtremeRing


@dataclass(frozen=True, eq=False)
class Plan:
    window: int
    hop: int
    channels: int
    stages: Mapping[Layer, Stage]  # in the order of computation
    results: Mapping[str, Result]  # by the names of the tail's inputs, whose shapes they take
    tail: Tail
    quantisation: Quantisation | None  # None for float32 throughout
    left_edge_end: int  # the last sample of a window that the rows at its left edge need

    @property
    def saves_work(self) -> bool:
        """Whether a layer with weights is streamed, or else all that has a time axis."""
        streams_weights = any(isinstance(layer.operation, Linear) for layer in self.stages)
        needs_whole_window = any(isinstance(result, WindowRows) for result in self.results.values())
        return streams_weights or not needs_whole_window
