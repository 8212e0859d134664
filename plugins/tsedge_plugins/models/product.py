"""Matrix products through oneDNN where torch would take MKL, which runs at half the rate on AMD's AVX-512 cores."""

import torch
from torch import Tensor

_BOTH = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def product(x: Tensor, matrix: Tensor) -> Tensor:
    """`x @ matrix`. oneDNN's has no gradient, and is for float32 on a CPU."""
    needs_gradient = torch.is_grad_enabled() and (x.requires_grad or matrix.requires_grad)
    if needs_gradient or not (_BOTH and x.is_cpu and x.dtype == torch.float32):
        return x @ matrix
    if not matrix.T.is_contiguous():  # with gaps between its rows, oneDNN is a thousand times slower
        matrix = matrix.contiguous()
    result: Tensor = torch.ops.mkldnn._linear_pointwise(x.contiguous(), matrix.T, None, "none", [], "")
    return result
