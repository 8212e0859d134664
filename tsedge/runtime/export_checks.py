"""Runs graphs as a device will, before an export writes them."""

from collections.abc import Collection, Mapping

from tsedge.arrays import Array
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.runtime.runner import StepRunner, step_through
from tsedge.runtime.session import open_session
from tsedge.storage.card import Card


def decision_times(files: Mapping[str, bytes], seconds: float) -> dict[str, float]:
    """The median microseconds of a stream's decision, for the contents of finished files. Each runs for `seconds`."""
    calls = {name: decider(ExportedModel(Graph(content))) for name, content in files.items()}
    return {name: latency.median_us for name, latency in race(calls, seconds).items()}


def streamed_outputs(graph: bytes, card: Card, signals: Array, decisions: Collection[int]) -> list[dict[str, Array]]:
    """Feed signals (streams, time, channels) to a step graph. Returns its outputs at these decisions, from 0."""
    runner = StepRunner(open_session(graph), card, len(signals), {})
    outputs = []
    for samples in step_through(runner, card, signals):
        if (samples - card.window) // card.hop in decisions:
            outputs.append({name: value.copy() for name, value in runner.outputs.items()})
    return outputs
