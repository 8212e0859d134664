"""From a windowed graph to the two files: compiled, checked and timed."""

from dataclasses import dataclass, replace

import onnx

from tsedge.arrays import Array
from tsedge.exporting import Exported, Measured
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.storage.card import FORMAT, KEY, Card
from tsedge.storage.onnx_file import CHECKSUM_KEY, graph_checksum
from tsedge_exporters import verify
from tsedge_exporters.compiler.layers import NotLocal
from tsedge_exporters.graph import with_outputs
from tsedge_exporters.targets.onnx.emit import StepGraph
from tsedge_exporters.targets.onnx.graphs import Graphs

_TIMED = 0.15  # seconds for each file
_TIE = 1.03  # what timing noise can make of equal times


@dataclass(frozen=True)
class Traced:
    """A graph from `window` to `probabilities`, `logits` and perhaps `embedding`, and what it must equal."""

    graph: onnx.ModelProto
    reference: verify.Reference
    card: Card
    windows: Array  # to check and calibrate on


def pack(model: onnx.ModelProto, card: Card) -> bytes:
    """The file: without the logits, which served the checks, and with its card and checksum."""
    final = with_outputs(model, [value.name for value in model.graph.output if value.name != "logits"])
    final.metadata_props.add(key=KEY, value=card.to_json())
    final.metadata_props.add(key=CHECKSUM_KEY, value=graph_checksum(final.SerializeToString()))
    content: bytes = final.SerializeToString()
    return content


def with_card(step: StepGraph, card: Card) -> tuple[onnx.ModelProto, Card]:
    return step.model, replace(card, kind="step", state=step.state)


def make_pair(compiler: Graphs, card: Card, windows: Array, difference: float) -> Exported:
    """`difference` is what the check of the windowed graph found."""
    card = replace(card, format=FORMAT)  # it may come from a run or a file of an earlier format
    files, notes = {"windowed": pack(compiler.windowed, card)}, []
    try:
        steps = {"incremental": with_card(compiler.incremental_step(card.hop), card)}
    except NotLocal as reason:
        steps = {}
        notes.append(f"no step file: streams compute the whole window, because {reason}")
    files |= {name: pack(*step) for name, step in steps.items()}
    times = _time(files)
    if steps and times["incremental"] > _TIE * times["windowed"]:
        steps["whole"] = with_card(compiler.whole_window_step(card.hop), card)
        files["whole"] = pack(*steps["whole"])
        times = _time(files)
    windowed = Measured(files["windowed"], difference, times["windowed"])
    if not steps:
        return Exported(card, windowed, None, tuple(notes))
    best = min(steps, key=times.__getitem__)
    step = Measured(files[best], verify.check_step(*steps[best], compiler.windowed, windows), times[best])
    if best == "whole":
        notes.append(f"at hop {card.hop} the step file computes the whole window, which is faster here")
    elif compiler.analysis.reasons:
        notes.append(f"a part runs over the whole window at each step, because {'; '.join(compiler.analysis.reasons)}")
    return Exported(card, windowed, step, tuple(notes))


def _time(files: dict[str, bytes]) -> dict[str, float]:
    timings = race({name: decider(ExportedModel(Graph(content))) for name, content in files.items()}, _TIMED)
    return {name: timing.median_us for name, timing in timings.items()}
