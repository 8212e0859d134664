"""Measures what int8 costs on held-out windows, for any target, and refuses a loss above --max-loss."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import HeldOut, Imported
from tsedge.tasks.base import Task
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.verify import Difference, main_difference

Runnable = Callable[[Array], Outputs]

_ROUNDING = 1e-9  # points; a loss of exactly --max-loss is accepted


@dataclass(frozen=True)
class Int8Loss:
    difference: Difference  # from float32
    summary: str  # the scores before and after, for a message


def check_int8(
    model: Imported,
    in_int8: Runnable,
    to_int8: Callable[[onnx.ModelProto], Runnable],
    max_loss: float,
    graph_inputs: Mapping[str, Array] = {},
) -> Int8Loss:
    """`in_int8` runs the model as the target has quantised it. `to_int8` does the same to a validation fit's graph.

    `graph_inputs` are those that the target has built into `in_int8`.
    """
    held_out = model.held_out
    assert held_out is not None
    exact = runner(model.graph, graph_inputs)(held_out.windows)
    rounded = in_int8(held_out.windows)
    summary = _check_scores(exact, rounded, held_out, model.task, max_loss)

    if held_out.validation_graph:  # the model itself has seen these windows, and may hide a loss on them
        graph = held_out.validation_graph()
        unseen_exact = runner(graph)(held_out.windows)
        unseen_rounded = to_int8(graph)(held_out.windows)
        summary = _check_scores(unseen_exact, unseen_rounded, held_out, model.task, max_loss)
        summary += ", of the validation fit"
    return Int8Loss(main_difference(rounded, exact, model.task), summary)


def _check_scores(exact: Outputs, rounded: Outputs, held_out: HeldOut, task: Task, max_loss: float) -> str:
    before = task.quality(exact, held_out.targets)
    after = task.quality(rounded, held_out.targets)
    change = f"{before:.1f}% to {after:.1f}% on {len(held_out.targets)} windows"
    if before - after > max_loss + _ROUNDING:
        raise TsedgeError(
            f"int8 lowers the {task.quality_name} from {change}. "
            f"Nothing was written; to accept that, give --max-loss {math.ceil(before - after)}"
        )
    return f"held-out {task.quality_name} {change}"
