"""Gives a classifier from elsewhere tsedge's input, outputs and model card."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import onnx
from onnx import version_converter

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Imported, Job
from tsedge.read_options import numbered
from tsedge.storage.card import Card, EventSettings, default_hop
from tsedge.storage.tensor_names import LOGITS, PROBABILITIES, WINDOW
from tsedge_exporters.batches import Outputs
from tsedge_exporters.graph import BATCH, OPSET, STANDARD_DOMAINS, Builder, all_nodes, any_batch, assemble, float_value
from tsedge_exporters.importers.foreign_input import find_input
from tsedge_exporters.importers.foreign_output import find_output
from tsedge_exporters.importers.noise import noise

_SAMPLE_WINDOWS = 16  # on which the model is run, to see what it puts out
_ID_DIGITS = 12


def adopt(model: onnx.ModelProto, original: Callable[[Array], Array], job: Job) -> Imported:
    """`original` runs the model as its maker does, on a batch in its own input layout."""
    options = job.options
    graph = _in_own_opset(model, job)
    taken = find_input(graph, job)
    windows = noise(taken.channels, taken.window) * taken.std + taken.mean
    given = find_output(graph, original(taken.from_windows(windows[:_SAMPLE_WINDOWS])), job)

    builder = Builder("adopt")
    taken.add_nodes(builder)
    builder.nodes += any_batch(graph, taken.batch, builder)
    given.add_nodes(builder)
    adopted = assemble(
        builder.nodes,
        constants=[*graph.initializer, *builder.constants],
        inputs=[float_value(WINDOW, [BATCH, taken.channels, taken.window])],
        outputs=[float_value(name, [BATCH, given.classes]) for name in (PROBABILITIES, LOGITS)],
    )
    card = Card(
        labels=_names("labels", options.labels, given.classes, default=str),
        channels=_names("channel-names", options.channel_names, taken.channels, default=numbered),
        window=taken.window,
        hop=default_hop(taken.window),
        sample_rate=options.reading.rate,
        model=job.file.name,
        model_id=hashlib.sha256(adopted.SerializeToString()).hexdigest()[:_ID_DIGITS],
        events=EventSettings.usual(taken.window, options.reading.background),
        reading=options.reading.lasting(),
    )

    def reference(windows: Array) -> Outputs:
        logits = given.to_logits(original(taken.from_windows(windows)))
        probabilities = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True, dtype=np.float64))
        return {PROBABILITIES: probabilities, LOGITS: logits}

    return Imported(adopted, reference, card, windows, windows_are_real=False, takes_labels=True)


def _in_own_opset(model: onnx.ModelProto, job: Job) -> onnx.GraphProto:
    """The graph in tsedge's opset, under names that cannot meet tsedge's."""
    for node in all_nodes(model.graph):
        if node.domain not in STANDARD_DOMAINS:
            raise TsedgeError(f"{job.file} uses {node.domain}.{node.op_type}, which is no standard ONNX operator")
    opset = next(entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS)
    if opset != OPSET:
        try:
            model = version_converter.convert_version(model, OPSET)
        except (RuntimeError, version_converter.ConvertError) as error:
            cause = str(error).rpartition("failed: ")[2].strip()
            raise TsedgeError(
                f"cannot convert {job.file} from opset {opset} to {OPSET} ({cause}); save it with opset {OPSET}"
            ) from None
    return onnx.compose.add_prefix_graph(model.graph, "model/")


def _names(option: str, given: Sequence[str], count: int, default: Callable[[int], str]) -> tuple[str, ...]:
    if not given:
        return tuple(default(position) for position in range(count))
    different = len(set(given))
    if len(given) != count or different != count:
        raise TsedgeError(f"--{option} needs {count} different names, but has {different}")
    return tuple(given)
