"""Checks a graph against what it must equal. Nothing is written that has not passed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.storage.tensor_names import FAULTS
from tsedge.tasks.base import Task
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.graph import all_nodes

_TOLERANCE = 1e-4  # on the scale of the task's differences
_RARE_TOLERANCE = 1e-2  # in a graph with hard steps, for all but the rarest windows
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


@dataclass(frozen=True)
class Difference:
    """The largest that was found in the task's main output."""

    output: str
    largest: float


def windows_to_check(window: int) -> int:
    return int(np.clip(_CHECKED_STEPS // window, _MIN_CHECKED_WINDOWS, _MAX_CHECKED_WINDOWS))


def check_windowed(
    graph: onnx.ModelProto, reference: Callable[[Array], Outputs], windows: Array, task: Task
) -> Difference:
    spread_evenly = np.linspace(0, len(windows) - 1, windows_to_check(windows.shape[2])).astype(int)
    windows = windows[np.unique(spread_evenly)]
    complaint = "the ONNX graph differs from the trained model"
    return compare(runner(graph)(windows), reference(windows), task, graph=graph, complaint=complaint)


def compare(found: Outputs, wanted: Outputs, task: Task, *, graph: onnx.ModelProto, complaint: str) -> Difference:
    """Raises unless the outputs agree. Where the windowed `graph` has hard steps, a few windows may differ a little."""
    has_hard_steps = any(node.op_type in _HARD_STEPS for node in all_nodes(graph.graph))
    differences = task.differences(_without_faults(found), _without_faults(wanted))
    if FAULTS in wanted:  # their sign is what counts, so they must be close only near 0
        scale = _FAULT_TERM_SIZE * (1 + np.abs(wanted[FAULTS]))
        differences["fault scores"] = (np.abs(found[FAULTS] - wanted[FAULTS]) / scale).max(axis=1)

    for name, by_window in differences.items():
        if has_hard_steps:
            passes = (
                np.median(by_window) <= _TOLERANCE and np.percentile(by_window, _RARE_PERCENTILE) <= _RARE_TOLERANCE
            )
        else:
            passes = by_window.max() <= _TOLERANCE
        if not passes:
            raise TsedgeError(f"{complaint}: {name} are off by up to {by_window.max():.2g}. Nothing was written")
    disagreement = task.disagreement(found, wanted)
    if disagreement:
        raise TsedgeError(f"{complaint}: {disagreement}. Nothing was written")
    return main_difference(found, wanted, task)


def main_difference(found: Outputs, wanted: Outputs, task: Task) -> Difference:
    differences = task.differences(_without_faults(found), _without_faults(wanted))
    name = next(iter(differences))
    return Difference(name, float(differences[name].max()))


def _without_faults(outputs: Outputs) -> Outputs:
    return {name: rows for name, rows in outputs.items() if name != FAULTS}
