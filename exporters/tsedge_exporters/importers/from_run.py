"""A run folder to ONNX."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Job
from tsedge.plugin.keras_model import KerasModel
from tsedge.runs.predictor import Predictor
from tsedge.runs.run import load_run
from tsedge.runtime.session import open_session
from tsedge.tasks.embedding.embedder import Embedder
from tsedge_exporters.graph import BATCH, OPSET, Builder, any_batch, assemble, float_value
from tsedge_exporters.targets.onnx.finish import HeldOut, finish, read_held_out
from tsedge_exporters.targets.onnx.pair import Traced

_BATCH = 11  # of the example: a size that is seldom any other


def export(job: Job) -> Exported:
    job.check_own()
    run = load_run(job.source) if isinstance(job.source, Path) else job.source
    windows, validation_model = run.windows["train"], run.validation_model
    held_out = read_held_out(job, run.card)
    if held_out is None and "held_out" in run.windows:
        held_out = HeldOut(
            run.windows["held_out"],
            run.windows["targets"],
            (lambda: trace(validation_model, windows)) if validation_model else None,
        )
    return finish(Traced(trace(run.predictor, windows), run.predictor.outputs, run.card, windows), job, held_out)


class _Outputs(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.predictor = predictor

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.predictor(*inputs).values())


class _Front(_Outputs):
    """All but a Keras model, which torch cannot export."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        parts = (self.predictor.representation, self.predictor.check)
        return tuple(part(*inputs) for part in parts if part is not None)


def trace(predictor: Predictor, windows: Array) -> onnx.ModelProto:
    model = predictor.model
    example = {"window": torch.tensor(np.resize(windows, (_BATCH, *windows.shape[1:])))}
    if isinstance(model, KerasModel):
        front = _to_onnx(_Front(predictor), example, ["represented", "faults"] if predictor.check else ["represented"])
        return _with_keras(front, predictor, model)
    if isinstance(model, Embedder):
        example["prototypes"] = model.prototypes.clone()
    with torch.no_grad():
        names = list(predictor(*example.values()))
    graph = _to_onnx(_Outputs(predictor), example, names)
    if isinstance(model, Embedder):  # an initialiser with an input's name is its default
        graph.graph.initializer.append(numpy_helper.from_array(model.prototypes.numpy(), "prototypes"))
    return graph


@contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


def _to_onnx(module: nn.Module, example: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    """Tracing with symbolic sizes takes three times as long, so it is for graphs whose reshapes cannot be freed."""
    graph, builder = _convert(module, example, outputs, symbolic=False).graph, Builder("free")
    nodes = any_batch(graph, _BATCH, builder)
    model = assemble(nodes, [*graph.initializer, *builder.constants], graph.input, graph.output)
    return model if _runs_any_batch(model, example) else _convert(module, example, outputs, symbolic=True)


def _runs_any_batch(model: onnx.ModelProto, example: dict[str, Tensor]) -> bool:
    """Whether it takes more windows and prototypes, and fewer windows get the answers that they have among more."""
    session, feed = open_session(model.SerializeToString()), {name: one.numpy() for name, one in example.items()}
    try:
        whole, part = (session.run(None, feed | {"window": feed["window"][at:]}) for at in (0, _BATCH - 2))
        session.run(None, {name: np.concatenate([one, one[:1]]) for name, one in feed.items()})
    except Exception:  # onnxruntime's errors share no other base class
        return False
    return all(a[-2:].shape == b.shape and np.allclose(a[-2:], b, atol=1e-4) for a, b in zip(whole, part, strict=True))


def _convert(module: nn.Module, example: dict[str, Tensor], outputs: list[str], symbolic: bool) -> onnx.ModelProto:
    inputs = tuple(example.values())
    varying = torch.export.ShapesCollection()
    for tensor in inputs:
        varying[tensor] = {0: torch.export.Dim.DYNAMIC}
    try:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                module.eval(),
                inputs,
                input_names=list(example),
                output_names=outputs,
                opset_version=OPSET,
                dynamic_shapes=varying.dynamic_shapes(module, inputs) if symbolic else None,
                optimize=False,
                verbose=False,
            )
            assert program is not None
            onnxscript.optimizer.optimize(program.model, input_size_limit=1 << 28, output_size_limit=1 << 18)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise TsedgeError(f"torch cannot export this model to ONNX: {cause}") from None
    graph = program.model_proto.graph
    for value in (*graph.input, *graph.output):
        sizes = value.type.tensor_type.shape.dim
        sizes[0].dim_param = "classes" if value.name == "prototypes" else BATCH
        if "prototypes" in example and value.name in ("probabilities", "logits"):
            sizes[1].dim_param = "classes"
        value.ClearField("metadata_props")
    return assemble(graph.node, graph.initializer, graph.input, graph.output)


def _with_keras(front: onnx.ModelProto, predictor: Predictor, model: KerasModel) -> onnx.ModelProto:
    from tsedge_exporters.importers.from_keras import to_onnx

    back, builder = onnx.compose.add_prefix_graph(to_onnx(model.network).graph, "keras/"), Builder("join")
    builder.add("Transpose", "represented", perm=[0, *range(2, len(model.shape) + 1), 1], output=back.input[0].name)
    builder.nodes += back.node
    builder.add("Mul", back.output[0].name, predictor.head.get_buffer("inverse_temperature").numpy(), output="logits")
    builder.add("Softmax", "logits", axis=1, output="probabilities")
    outputs = [float_value(name, [BATCH, model.classes]) for name in ("probabilities", "logits")]
    outputs += front.graph.output[1:]
    constants = [*front.graph.initializer, *back.initializer, *builder.constants]
    return assemble([*front.graph.node, *builder.nodes], constants, front.graph.input, outputs)
