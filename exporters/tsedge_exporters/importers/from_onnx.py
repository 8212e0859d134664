"""An ONNX classifier from elsewhere, or one of tsedge's own files for another hop or target."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Imported, Job
from tsedge.runtime.session import open_session
from tsedge.storage.card import Card
from tsedge.storage.onnx_file import has_card, read_card
from tsedge_exporters.batches import runner
from tsedge_exporters.graph import assemble, float_value
from tsedge_exporters.importers.foreign import adopt
from tsedge_exporters.importers.foreign_output import with_named_logits
from tsedge_exporters.importers.noise import noise

_MAX_IR_VERSION = 10  # what later versions add does not concern a float32 classifier


def load(job: Job) -> Imported:
    file = job.file
    content = file.read_bytes()
    card = read_card(content, file) if has_card(content) else None
    try:
        model = onnx.load(file)  # not from `content`, since the weights may lie in a second file
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise TsedgeError(f"{file} is damaged or is no ONNX model: {error}") from None
    if card:
        return _exported_before(model, card, job)
    model.ir_version = min(model.ir_version, _MAX_IR_VERSION)
    original = _window_by_window(model, file)
    return adopt(onnx.inliner.inline_local_functions(model), original, job)


def _window_by_window(model: onnx.ModelProto, file: Path) -> Callable[[Array], Array]:
    """A function that runs the model as it is. Where its batch size is fixed, each window is repeated to fill it."""
    session = open_session(model.SerializeToString(), origin=file)
    inputs = session.get_inputs()
    if len(inputs) != 1:
        raise TsedgeError(f"{file} has {len(inputs)} inputs, but a classifier of windows has one")
    stated_batch = inputs[0].shape[0] if inputs[0].shape else None
    batch = stated_batch if isinstance(stated_batch, int) and stated_batch > 0 else 1
    float_outputs = [output.name for output in session.get_outputs() if output.type == "tensor(float)"]

    def run_one(window: Array) -> Array:
        scores: Array = session.run(float_outputs[:1], {inputs[0].name: window[None].repeat(batch, axis=0)})[0]
        lost_batch_axis = batch == 1 and scores.ndim < 2  # as in a head that ends in squeeze()
        return scores.ravel() if lost_batch_axis else scores[0]

    return lambda windows: np.stack([run_one(window) for window in windows])


def _exported_before(model: onnx.ModelProto, card: Card, job: Job) -> Imported:
    job.options.check_for_own_model()
    graph = model.graph
    if card.kind == "step" or _is_int8(graph):
        raise TsedgeError(f"{job.file} is compiled for its hop; export its run, or its float32 model.onnx")
    as_saved = Imported(model, runner(model), card, noise(len(card.channels), card.window), windows_are_real=False)

    # The file lacks the outputs that served only the checks. They are still inside it, where the others need them.
    nodes = with_named_logits(graph.node)
    computed = {name for node in nodes for name in node.output}
    outputs = list(graph.output)
    for name in as_saved.task.check_outputs:
        if name not in computed:
            raise TsedgeError(f"{job.file} lacks the {name} with which an export is checked; export its run")
        outputs.append(float_value(name, [None, None]))
    checkable = assemble(nodes, graph.initializer, graph.input, outputs)
    return replace(as_saved, graph=checkable, reference=runner(checkable))


def _is_int8(graph: onnx.GraphProto) -> bool:
    """Whether --int8 has rounded its weights. A model that came already quantised uses other operators."""
    integers = {constant.name for constant in graph.initializer if constant.data_type == onnx.TensorProto.INT8}
    quantised = {node.output[0] for node in graph.node if node.op_type == "QuantizeLinear"}
    for node in graph.node:
        if node.op_type == "Cast" and node.input[0] in integers:
            return True
        if node.op_type == "MatMulInteger" and node.input[0] in quantised:
            return True
    return False
