"""Runs graphs and libraries as a device will, before an export writes them."""

from collections.abc import Collection, Mapping

from tsedge.arrays import Array, concatenated
from tsedge.runtime.bench import decider, race
from tsedge.runtime.library import Library, LibraryRunner
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.runtime.runner import Runner, StepRunner, step_through
from tsedge.runtime.session import open_session
from tsedge.storage.card import Card


def decision_times(files: Mapping[str, bytes], seconds: float) -> dict[str, float]:
    """The median microseconds of a stream's decision, for the contents of finished files. Each runs for `seconds`."""
    calls = {name: decider(ExportedModel(Graph(content))) for name, content in files.items()}
    return {name: latency.median_us for name, latency in race(calls, seconds).items()}


def streamed_outputs(graph: bytes, card: Card, signals: Array, decisions: Collection[int]) -> list[dict[str, Array]]:
    """Feed signals (streams, time, channels) to a step graph. Returns its outputs at these decisions, from 0."""
    runner = StepRunner(open_session(graph), card, len(signals), {})
    return [_copied(runner) for decision in step_through(runner, card, signals) if decision in decisions]


def library_decision_time(library: Library, seconds: float) -> float:
    """The median microseconds of a stream's decision."""
    return race({"library": decider(ExportedModel(library))}, seconds)["library"].median_us


def library_outputs(library: Library, signal: Array) -> dict[str, Array]:
    """Feed a signal (time, channels) to a library. Returns its outputs, with a row for each decision."""
    runner = LibraryRunner(library, lanes=1)
    return concatenated([_copied(runner) for _ in step_through(runner, library.card, signal[None])])


def _copied(runner: Runner) -> dict[str, Array]:
    return {name: rows.copy() for name, rows in runner.outputs.items()}
