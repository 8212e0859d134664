"""Eight-bit weights and integer matrix products as ONNX nodes."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge_exporters.compiler.quantise import InputScale, Int8Policy, Rounded
from tsedge_exporters.graph import Builder

POLICY = Int8Policy(
    min_stored_weights=1024,
    min_product_weights=8192,
    max_product_integer=63,  # without VNNI, x86 adds pairs of products in 16 bits, which eight-bit weights overflow
)

Weights = Array | Rounded


def stored(builder: Builder, weights: Weights, arrange: Callable[[Array], Array] = np.asarray) -> str:
    """Weights as a float32 value. onnxruntime turns rounded ones back into floats once, when it loads the file.

    `arrange` gives them the layout that their reader needs. It must also work where the summed axes have size 1.
    """
    if not isinstance(weights, Rounded):
        return builder.constant(np.ascontiguousarray(arrange(weights)))
    integers = builder.add("Cast", np.ascontiguousarray(arrange(weights.integers)), to=onnx.TensorProto.FLOAT)
    return builder.add("Mul", integers, np.ascontiguousarray(arrange(weights.scale)))


def stack(matrices: Sequence[Weights]) -> Weights:
    """Matrices of one shape, which are either all rounded or none, along a new first axis."""
    rounded = [matrix for matrix in matrices if isinstance(matrix, Rounded)]
    if not rounded:
        return np.stack([matrix for matrix in matrices if not isinstance(matrix, Rounded)])
    assert len(rounded) == len(matrices)
    return Rounded(np.stack([one.integers for one in rounded]), np.stack([one.scale for one in rounded]))


def integer_product(builder: Builder, rows: str, input_scale: InputScale, weights: Rounded) -> str:
    """rows @ weights in integers, with a float32 result."""
    zero_point = np.array(input_scale.zero_point, np.uint8)
    integers = builder.add("QuantizeLinear", rows, input_scale.step, zero_point)
    product = builder.add("MatMulInteger", integers, weights.integers, zero_point)
    scale = weights.scale[0] * np.float32(input_scale.step)
    return builder.add("Mul", builder.add("Cast", product, to=onnx.TensorProto.FLOAT), scale)
