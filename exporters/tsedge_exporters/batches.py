"""Runs a windowed graph on many windows."""

from collections.abc import Callable, Mapping

import numpy as np
import onnx

from tsedge.arrays import Array, concatenated
from tsedge.runtime.session import open_session
from tsedge.storage.tensor_names import WINDOW

Outputs = dict[str, Array]  # by name, each with a row for each window

_FIRST_CUTS = (1, 4)  # batches of one and of three come first, which shows up a graph that is frozen at one size
_BATCH_STEPS = 2048  # time steps in each later batch


def runner(model: onnx.ModelProto, graph_inputs: Mapping[str, Array] = {}) -> Callable[[Array], Outputs]:
    """A function from windows to the graph's outputs. It runs batches of several sizes.

    `graph_inputs` take the place of the defaults of further inputs, as the prototypes with enrolled classes do.
    """
    session = open_session(model.SerializeToString(), threads=0)
    names = [output.name for output in session.get_outputs()]

    def run(windows: Array) -> Outputs:
        batch_size = max(2, _BATCH_STEPS // windows.shape[2])
        later_cuts = range(_FIRST_CUTS[-1] + batch_size, len(windows), batch_size)
        parts = []
        for batch in np.split(windows, [*_FIRST_CUTS, *later_cuts]):
            if len(batch):
                results = session.run(names, {WINDOW: batch, **graph_inputs})
                parts.append(dict(zip(names, results, strict=True)))
        return concatenated(parts)

    return run
