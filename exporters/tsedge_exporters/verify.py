"""Checks a graph against what it must equal. Nothing is written that has not passed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import FAULTS
from tsedge.tasks.base import Task
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.graph import all_nodes

_TOLERANCE = 1e-4  # on the scale of the task's differences
_RARE_TOLERANCE = 1e-2  # in a graph with hard steps, for all but the rarest windows
_MAX_RARE_TOLERANCE = 0.25  # however much it is loosened, since probabilities never differ by more than 1
_RARE_PERCENTILE = 99
_FAULT_TERM_SIZE = 10  # a fault score is a sum of terms up to this many times its size

# Operators with a hard step, which a difference in rounding can flip.
_ROUNDINGS = {"Floor", "Ceil", "Round", "Sign", "QuantizeLinear"}
_CHOICES = {"ArgMin", "ArgMax", "TopK"}
_COMPARISONS = {"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal"}
_HARD_STEPS = _ROUNDINGS | _CHOICES | _COMPARISONS

_CHECKED_STEPS = 1 << 15  # time steps in all the windows of a check
_MIN_CHECKED_WINDOWS = 24
_MAX_CHECKED_WINDOWS = 256
_STREAMS = 2  # where they run in one batch, that shows up state that leaks between them
_WINDOWS_AFTER_THE_FIRST = 2  # that each stream runs for at least, so that all its state has been renewed


@dataclass(frozen=True)
class Difference:
    """The largest that was found in the task's main output."""

    output: str
    largest: float


@dataclass(frozen=True)
class Signals:
    """Streams to check a step on, with the decisions that are compared: the first two, and others up to the last."""

    samples: Array  # (streams, time, channels)
    checked: Sequence[int]  # numbers of decisions, from 0
    windows: Array  # that those decisions are on: that of each stream for the first, then for the next, and so on

    @staticmethod
    def made_of(windows: Array, card: Card) -> "Signals":
        checks_per_stream = windows_to_check(card.window) // _STREAMS
        decisions = max(math.ceil(_WINDOWS_AFTER_THE_FIRST * card.window / card.hop) + 2, checks_per_stream)
        spread_evenly = np.linspace(0, decisions - 1, checks_per_stream).astype(int)
        checked = sorted({0, 1, *spread_evenly.tolist()})

        channels = windows.shape[1]
        end_to_end = np.random.default_rng(0).permutation(windows).transpose(0, 2, 1).reshape(-1, channels)
        length = card.window + (decisions - 1) * card.hop
        samples = np.resize(end_to_end, (_STREAMS, length, channels))  # repeats the samples where they are too few

        starts = [decision * card.hop for decision in checked]
        decided_on = np.concatenate([samples[:, start : start + card.window] for start in starts])
        return Signals(samples, checked, np.ascontiguousarray(decided_on.transpose(0, 2, 1)))


def windows_to_check(window: int) -> int:
    return int(np.clip(_CHECKED_STEPS // window, _MIN_CHECKED_WINDOWS, _MAX_CHECKED_WINDOWS))


def check_windowed(
    graph: onnx.ModelProto, reference: Callable[[Array], Outputs], windows: Array, task: Task
) -> Difference:
    spread_evenly = np.linspace(0, len(windows) - 1, windows_to_check(windows.shape[2])).astype(int)
    windows = windows[np.unique(spread_evenly)]
    complaint = "the ONNX graph differs from the trained model"
    return compare(runner(graph)(windows), reference(windows), task, graph=graph, complaint=complaint)


def compare(
    found: Outputs, wanted: Outputs, task: Task, *, graph: onnx.ModelProto, complaint: str, tolerance_factor: float = 1
) -> Difference:
    """Raises unless the outputs agree. Where the windowed `graph` has hard steps, a few windows may differ a little.

    A `tolerance_factor` above 1 is for fixed-point code. That may decide a close call otherwise, and `check_int8`
    judges what that costs.
    """
    tolerance = tolerance_factor * _TOLERANCE
    rare_tolerance = min(tolerance_factor * _RARE_TOLERANCE, _MAX_RARE_TOLERANCE)
    is_fixed_point = tolerance_factor > 1  # every rounding in it is a hard step
    has_hard_steps = is_fixed_point or any(node.op_type in _HARD_STEPS for node in all_nodes(graph.graph))
    differences = task.differences(_without_faults(found), _without_faults(wanted))
    if FAULTS in wanted:  # their sign is what counts, so they must be close only near 0
        scale = _FAULT_TERM_SIZE * (1 + np.abs(wanted[FAULTS]))
        differences["fault scores"] = (np.abs(found[FAULTS] - wanted[FAULTS]) / scale).max(axis=1)

    for name, by_window in differences.items():
        if has_hard_steps:
            passes = np.median(by_window) <= tolerance and np.percentile(by_window, _RARE_PERCENTILE) <= rare_tolerance
        else:
            passes = by_window.max() <= tolerance
        if not passes:
            raise TsedgeError(f"{complaint}: {name} are off by up to {by_window.max():.2g}. Nothing was written")
    disagreement = task.disagreement(found, wanted) if not is_fixed_point else None
    if disagreement:
        raise TsedgeError(f"{complaint}: {disagreement}. Nothing was written")
    return main_difference(found, wanted, task)


def main_difference(found: Outputs, wanted: Outputs, task: Task) -> Difference:
    differences = task.differences(_without_faults(found), _without_faults(wanted))
    name = next(iter(differences))
    return Difference(name, float(differences[name].max()))


def _without_faults(outputs: Outputs) -> Outputs:
    return {name: rows for name, rows in outputs.items() if name != FAULTS}
