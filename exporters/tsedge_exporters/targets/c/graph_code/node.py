"""One ONNX operator with its inputs. It has no names, so no text of the user's file can reach the C source."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tsedge.arrays import Array
from tsedge.runtime.session import error_gist, open_session
from tsedge_exporters.graph import assemble
from tsedge_exporters.targets.c.graph_code.tensors import Tensor

# A constant up to this size may be a setting, such as axes or scales. A larger one is data.
_MAX_INTEGER_SETTING = 1024
_MAX_FLOAT_SETTING = 8


class NoCode(Exception):
    """Says why an operator cannot be written in C, in words that follow "because"."""


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: tuple[Tensor | None, ...]  # None for an optional input that is left out
    attributes: Mapping[str, Any]
    wanted: tuple[bool, ...] = (True,)  # for each output, whether it is asked for
    scales: Mapping[int, Array] = field(default_factory=dict)  # by position, for the inputs that are rounded weights

    def input(self, position: int) -> Tensor:
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor

    def optional(self, position: int) -> Tensor | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def constant(self, position: int, default: Array | None = None) -> Array:
        """The values of an input that has to be constant."""
        if default is not None and self.optional(position) is None:
            return default
        if not self.input(position).is_constant:
            raise NoCode("one of its settings is computed from the samples")
        return self.input(position).values()

    def select(self, outputs: Sequence[Tensor]) -> list[Tensor]:
        """Of all the outputs that the operator can have, those that are asked for."""
        return list(itertools.compress(outputs, self.wanted))

    def named_inputs(self) -> dict[str, Tensor]:
        return {f"in{position}": tensor for position, tensor in enumerate(self.inputs) if tensor is not None}

    def output_names(self) -> list[str]:
        return [f"out{position}" for position, wanted in enumerate(self.wanted) if wanted]

    def model(self, outputs: Sequence[Tensor] = ()) -> onnx.ModelProto:
        """A model of this node alone. Its settings are constants, and its data are inputs, weights included."""
        inputs = self.named_inputs()
        names = ["" if tensor is None else f"in{position}" for position, tensor in enumerate(self.inputs)]
        while names and not names[-1]:
            names.pop()
        node = helper.make_node(
            self.operator,
            names,
            [f"out{position}" if wanted else "" for position, wanted in enumerate(self.wanted)],
            **self.attributes,
        )
        settings = [numpy_helper.from_array(one.values(), name) for name, one in inputs.items() if _is_setting(one)]
        data = [declared(name, tensor) for name, tensor in inputs.items() if not _is_setting(tensor)]
        results = [onnx.ValueInfoProto(name=name) for name in self.output_names()]
        if outputs:
            results = [declared(name, tensor) for name, tensor in zip(self.output_names(), outputs, strict=True)]
        return assemble([node], settings, data, results)

    def empty_outputs(self) -> list[Tensor]:
        """A new tensor of the right type and shape for each output that is asked for."""
        if self.attributes.get("ceil_mode"):  # onnx counts a last window in the padding, and onnxruntime does not
            zeros = Tensor.constant(np.zeros(self.input(0).shape, self.input(0).dtype))
            return [Tensor.empty(values.dtype, values.shape) for values in replace(self, inputs=(zeros,)).evaluate()]
        tensors = []
        for value in onnx.shape_inference.infer_shapes(self.model()).graph.output:
            kind = value.type.tensor_type
            if not kind.HasField("shape") or not all(size.HasField("dim_value") for size in kind.shape.dim):
                raise NoCode("the size of its result is not known in advance")
            dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
            tensors.append(Tensor.empty(dtype, [size.dim_value for size in kind.shape.dim]))
        return tensors

    def evaluate(self) -> list[Array]:
        """The outputs that are asked for, of a node whose inputs are all constants."""
        data = {name: tensor.values() for name, tensor in self.named_inputs().items() if not _is_setting(tensor)}
        try:
            results: list[Array] = open_session(self.model().SerializeToString(), optimise=False).run(None, data)
        except Exception as error:  # onnxruntime's errors share no other base class
            raise NoCode(f"it fails on its constant inputs ({error_gist(error)})") from None
        if not all(isinstance(result, np.ndarray) for result in results):
            raise NoCode("its result is not a tensor")
        return results


def _is_setting(tensor: Tensor) -> bool:
    limit = _MAX_INTEGER_SETTING if tensor.dtype.kind == "i" else _MAX_FLOAT_SETTING
    return tensor.is_constant and tensor.size <= limit


def declared(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), tensor.shape)
