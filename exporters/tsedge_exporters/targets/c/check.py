"""Builds the generated C for this machine, and checks its streams against the windowed graph."""

from collections.abc import Callable, Mapping

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.storage.card import Card
from tsedge.tasks.base import Task
from tsedge_exporters.batches import Outputs, runner
from tsedge_exporters.verify import Difference, Signals, compare


def check_streams(
    stream_function: Callable[[Array], Outputs],
    graph: onnx.ModelProto,
    card: Card,
    windows: Array,
    task: Task,
    graph_inputs: Mapping[str, Array] = {},
    tolerance_factor: float = 1.0,
) -> Difference:
    """Stream signals made of `windows`, and raise unless the outputs are those of the windowed `graph`.

    `stream_function` takes a signal (time, channels), and gives the outputs with a row for each decision.
    """
    signals = Signals.made_of(windows, card)
    streams = [stream_function(signal) for signal in signals.samples]
    found = {
        name: np.array([stream[name][decision] for decision in signals.checked for stream in streams])
        for name in streams[0]
    }
    wanted = runner(graph, graph_inputs)(signals.windows)
    complaint = "the C code differs from the windowed model"
    return compare(found, wanted, task, graph=graph, complaint=complaint, tolerance_factor=tolerance_factor)
