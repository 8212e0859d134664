"""Runs graphs as a device will, before an export writes them."""

from collections.abc import Collection, Mapping

import numpy as np

from tsedge.arrays import Array
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.runtime.runner import StepRunner
from tsedge.runtime.session import open_session
from tsedge.storage.card import Card


def decision_times(files: Mapping[str, bytes], seconds: float) -> dict[str, float]:
    """The median microseconds of a stream's decision, for the contents of finished files. Each runs for `seconds`."""
    calls = {name: decider(ExportedModel(Graph(content))) for name, content in files.items()}
    return {name: latency.median_us for name, latency in race(calls, seconds).items()}


def streamed_outputs(graph: bytes, card: Card, signals: Array, decisions: Collection[int]) -> list[dict[str, Array]]:
    """Feed signals (streams, time, channels) to a step graph. Returns its outputs at these decisions, from 0."""
    runner = StepRunner(open_session(graph), card, len(signals), {})
    lead_in = -card.window % card.hop  # zeros, so that a step ends where the first window does
    padded = np.pad(signals, ((0, 0), (lead_in, 0), (0, 0)))
    first_end = lead_in + card.window
    outputs = []
    for end in range(card.hop, padded.shape[1] + 1, card.hop):
        runner.samples[:] = padded[:, end - card.hop : end]
        runner.step(True)
        if (end - first_end) // card.hop in decisions:
            outputs.append({name: value.copy() for name, value in runner.outputs.items()})
    return outputs
