"""Checks a step graph against the windowed graph."""

import onnx

from tsedge.arrays import Array, concatenated
from tsedge.runtime.export_checks import streamed_outputs
from tsedge.storage.card import Card
from tsedge.tasks.base import Task
from tsedge_exporters.batches import runner
from tsedge_exporters.targets.onnx.emit import StepGraph
from tsedge_exporters.verify import Difference, Signals, compare


def check_step(step: StepGraph, windowed: onnx.ModelProto, card: Card, windows: Array, task: Task) -> Difference:
    """Stream signals made of `windows`, in one batch."""
    signals = Signals.made_of(windows, card)
    content = step.model.SerializeToString()
    streamed = concatenated(streamed_outputs(content, step.card(card), signals.samples, set(signals.checked)))
    wanted = runner(windowed)(signals.windows)
    return compare(streamed, wanted, task, graph=windowed, complaint="the step graph differs from the windowed one")
