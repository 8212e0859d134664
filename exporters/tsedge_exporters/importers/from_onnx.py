"""An ONNX classifier from elsewhere, or one of tsedge's own for another hop."""

from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Job
from tsedge.runtime.session import open_session
from tsedge.storage.card import Card
from tsedge.storage.onnx_file import has_card, read_card
from tsedge_exporters import verify
from tsedge_exporters.graph import Builder, assemble, float_value
from tsedge_exporters.importers.foreign import adopt, noise
from tsedge_exporters.targets.onnx.finish import finish, read_held_out
from tsedge_exporters.targets.onnx.pair import Traced


def export(job: Job) -> Exported:
    assert isinstance(job.source, Path)
    content = job.source.read_bytes()
    card = read_card(content, job.source) if has_card(content) else None
    try:
        model = onnx.load(job.source)
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise TsedgeError(f"{job.source} is damaged or is no ONNX model: {error}") from None
    if card:
        return _again(model, card, job)
    model.ir_version = min(model.ir_version, 10)  # what later versions add does not concern a float32 classifier
    session = open_session(model.SerializeToString(), origin=job.source)
    if len(session.get_inputs()) != 1:
        raise TsedgeError(f"{job.source} has {len(session.get_inputs())} inputs, but a classifier of windows has one")
    given = session.get_inputs()[0]
    batch = given.shape[0] if given.shape and isinstance(given.shape[0], int) and given.shape[0] > 0 else 1
    scores = [output.name for output in session.get_outputs() if output.type == "tensor(float)"][:1]

    def original(x: Array) -> Array:
        results = [session.run(scores, {given.name: one[None].repeat(batch, 0)})[0] for one in x]
        # A head that ends in squeeze() has no batch axis at a batch of one.
        return np.stack([result.ravel() if result.ndim < 2 and batch == 1 else result[0] for result in results])

    return adopt(onnx.inliner.inline_local_functions(model), original, job)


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


def _again(model: onnx.ModelProto, card: Card, job: Job) -> Exported:
    job.check_own()
    graph, builder = model.graph, Builder("again")
    if card.kind == "step" or _is_int8(graph):
        raise TsedgeError(f"{job.source} is compiled for its hop; export its run, or its float32 model.onnx")
    last = next(node for node in graph.node if "probabilities" in node.output)
    if last.input[0] != "logits":
        builder.add("Identity", last.input[0], output="logits")
    outputs = [*graph.output, float_value("logits", [None, None])]
    model = assemble([*graph.node, *builder.nodes], graph.initializer, graph.input, outputs)
    held_out = read_held_out(job, card)
    windows = held_out.windows if held_out else noise(len(card.channels), card.window)
    return finish(Traced(model, verify.runner(model), card, windows), job, held_out)
