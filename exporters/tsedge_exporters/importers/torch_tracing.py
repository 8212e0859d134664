"""A torch module to an ONNX graph that takes any batch size."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime.session import open_session
from tsedge_exporters.graph import BATCH, OPSET, Builder, any_batch, assemble

EXAMPLE_BATCH = 11  # seldom the size of any other axis, so it can be told in the graph's reshapes
_SMALLER_BATCH = 2  # with which the graph is tried as well
_TOLERANCE = 1e-4  # between a window's outputs in those two batches
_MAX_FOLDED_INPUT = 1 << 28  # values; operators on constants up to this size are computed once, at export
_MAX_FOLDED_OUTPUT = 1 << 18  # values; a larger result would only make the file larger


@dataclass(frozen=True)
class Signature:
    """The inputs of the graph that is wanted."""

    name: str  # of the first
    example: Tensor  # for the first, with a batch of `EXAMPLE_BATCH`
    defaults: Mapping[str, Tensor] = field(default_factory=dict)  # the further inputs
    open_axes: Mapping[str, Mapping[int, str]] = field(default_factory=dict)  # of any input or output: sizes that vary

    @property
    def inputs(self) -> dict[str, Tensor]:
        return {self.name: self.example, **self.defaults}

    def varying_axes(self, name: str) -> Mapping[int, str]:
        """Of an input or an output, with their names."""
        batch_axis = {} if name in self.defaults else {0: BATCH}
        return {**batch_axis, **self.open_axes.get(name, {})}


class _AsTuple(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.module(*inputs).values())


def trace(module: nn.Module, signature: Signature) -> onnx.ModelProto:
    """`module` returns its outputs by name."""
    module.eval()
    with torch.no_grad():
        output_names = list(module(*signature.inputs.values()))

    # Tracing with symbolic sizes takes three times as long, so it is only for graphs whose reshapes cannot be freed.
    graph = _convert(module, signature, output_names, dynamic_shapes=None).graph
    builder = Builder("free")
    nodes = any_batch(graph, EXAMPLE_BATCH, builder)
    model = assemble(nodes, [*graph.initializer, *builder.constants], graph.input, graph.output)
    if not _takes_other_sizes(model, signature):
        model = _convert(module, signature, output_names, _dynamic_shapes(module, signature))

    for name, default in signature.defaults.items():  # an initializer with an input's name is its default
        model.graph.initializer.append(numpy_helper.from_array(default.numpy(), name))
    return model


def _dynamic_shapes(module: nn.Module, signature: Signature) -> object:
    shapes = torch.export.ShapesCollection()
    for name, tensor in signature.inputs.items():
        shapes[tensor] = dict.fromkeys(signature.varying_axes(name), torch.export.Dim.DYNAMIC)
    return shapes.dynamic_shapes(_AsTuple(module), tuple(signature.inputs.values()))


def _convert(
    module: nn.Module, signature: Signature, output_names: Sequence[str], dynamic_shapes: Any
) -> onnx.ModelProto:
    try:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                _AsTuple(module).eval(),
                tuple(signature.inputs.values()),
                input_names=list(signature.inputs),
                output_names=output_names,
                opset_version=OPSET,
                dynamic_shapes=dynamic_shapes,
                optimize=False,
                verbose=False,
            )
            assert program is not None
            onnxscript.optimizer.optimize(
                program.model, input_size_limit=_MAX_FOLDED_INPUT, output_size_limit=_MAX_FOLDED_OUTPUT
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise TsedgeError(f"torch cannot export this model to ONNX: {cause}") from None

    graph = program.model_proto.graph
    for value in (*graph.input, *graph.output):
        for axis, axis_name in signature.varying_axes(value.name).items():
            value.type.tensor_type.shape.dim[axis].dim_param = axis_name
        value.ClearField("metadata_props")
    return assemble(graph.node, graph.initializer, graph.input, graph.output)


def _takes_other_sizes(model: onnx.ModelProto, signature: Signature) -> bool:
    """Whether it runs on larger inputs, and gives a smaller batch the answers that its windows have among more."""
    session = open_session(model.SerializeToString())
    feed = {name: tensor.numpy() for name, tensor in signature.inputs.items()}
    smaller = feed | {signature.name: feed[signature.name][-_SMALLER_BATCH:]}
    larger = {name: _one_longer(values, signature.varying_axes(name)) for name, values in feed.items()}
    try:
        outputs = session.run(None, feed)
        smaller_outputs = session.run(None, smaller)
        session.run(None, larger)
    except Exception:  # onnxruntime's errors share no other base class
        return False
    for whole, part in zip(outputs, smaller_outputs, strict=True):
        wanted = whole[-_SMALLER_BATCH:]
        if wanted.shape != part.shape or not np.allclose(wanted, part, atol=_TOLERANCE):
            return False
    return True


def _one_longer(values: Array, axes: Iterable[int]) -> Array:
    for axis in axes:
        values = np.concatenate([values, values.take([0], axis)], axis)
    return values


@contextmanager
def _quiet() -> Iterator[None]:
    """torch's exporter warns and logs about its own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
