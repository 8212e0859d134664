"""From a model's graphs to its two files: the faster step graph is chosen, checked, and packed with its card."""

from pathlib import Path

import onnx

from tsedge.exporting import Exported, Imported, Measured
from tsedge.runtime.export_checks import decision_times
from tsedge.storage.card import KEY, Card
from tsedge.storage.onnx_file import CHECKSUM_KEY, graph_checksum, step_path
from tsedge.tasks.base import Task
from tsedge_exporters.compiler.layers import NotLocal
from tsedge_exporters.graph import with_outputs
from tsedge_exporters.targets.onnx.emit import StepGraph
from tsedge_exporters.targets.onnx.graphs import Graphs
from tsedge_exporters.targets.onnx.step_check import check_step
from tsedge_exporters.verify import Difference

_TIMED_SECONDS = 0.15  # for each file
_TIMING_NOISE = 1.03  # the ratio that chance can make of equal times

# The graphs that are timed.
_WINDOWED = "windowed"
_INCREMENTAL = "incremental step"
_WHOLE = "whole-window step"


def pack(graph: onnx.ModelProto, card: Card, task: Task) -> bytes:
    """The file: without the outputs that only served the checks, and with its card and checksum."""
    final = with_outputs(graph, [value.name for value in graph.graph.output if value.name not in task.check_outputs])
    final.metadata_props.add(key=KEY, value=card.to_json())
    final.metadata_props.add(key=CHECKSUM_KEY, value=graph_checksum(final.SerializeToString()))
    content: bytes = final.SerializeToString()
    return content


def make_pair(graphs: Graphs, model: Imported, path: Path, difference: Difference) -> Exported:
    """`difference` is that of the windowed graph from the original model."""
    card = model.card
    task = model.task
    contents = {_WINDOWED: pack(graphs.windowed, card, task)}
    steps: dict[str, StepGraph] = {}
    notes = []

    def add_step(name: str, step: StepGraph) -> None:
        steps[name] = step
        contents[name] = pack(step.model, step.card(card), task)

    try:
        add_step(_INCREMENTAL, graphs.incremental_step(card.hop))
    except NotLocal as reason:
        notes.append(f"no step file: streams compute the whole window, because {reason}")
    times = decision_times(contents, _TIMED_SECONDS)
    if steps and times[_INCREMENTAL] > _TIMING_NOISE * times[_WINDOWED]:
        add_step(_WHOLE, graphs.whole_window_step(card.hop))
        times = decision_times(contents, _TIMED_SECONDS)

    def measure(name: str, file: Path, checked_against: str, found: Difference) -> Measured:
        return Measured(
            file,
            contents[name],
            checked_against,
            compared=found.output,
            difference=found.largest,
            decision_us=times[name],
        )

    measured = {"windowed": measure(_WINDOWED, path, "the original model", difference)}
    if steps:
        fastest = min(steps, key=lambda name: times[name])
        step_difference = check_step(steps[fastest], graphs.windowed, card, model.windows, task)
        measured["step"] = measure(fastest, step_path(path), path.name, step_difference)
        reasons = graphs.analysis.reasons
        if fastest == _WHOLE:
            notes.append(f"at hop {card.hop} the step file computes the whole window, which is faster here")
        elif reasons:
            notes.append(f"a part runs over the whole window at each step, because {'; '.join(reasons)}")
    files = {file.path: file.content for file in measured.values()}
    return Exported(path, card, files, tuple(notes), measured)
