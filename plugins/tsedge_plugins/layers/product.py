"""Matrix products through oneDNN where torch would take MKL, which runs at half the rate on AMD's AVX-512 cores."""

from functools import cache

import torch
from torch import Tensor


def product(x: Tensor, matrix: Tensor) -> Tensor:
    """`x @ matrix`. oneDNN's has no gradient, and is for float32 on a CPU."""
    needs_gradient = torch.is_grad_enabled() and (x.requires_grad or matrix.requires_grad)
    suits_onednn = x.is_cpu and x.dtype == torch.float32 and not needs_gradient
    if suits_onednn and _use_onednn():
        return _onednn_product(x, matrix)
    return x @ matrix


def _onednn_product(x: Tensor, matrix: Tensor) -> Tensor:
    if not matrix.T.is_contiguous():  # with gaps between its rows, oneDNN is a thousand times slower
        matrix = matrix.contiguous()
    # A linear layer with no bias, and no activation fused to it. The last two arguments would describe that activation.
    result: Tensor = torch.ops.mkldnn._linear_pointwise(x.contiguous(), matrix.T, None, "none", [], "")
    return result


@cache
def _use_onednn() -> bool:
    """The operator is private to torch, so a release may drop or change it. One small product shows that."""
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        return False
    matrix = torch.arange(9, dtype=torch.float32, device="cpu").view(3, 3)
    try:
        return torch.equal(_onednn_product(matrix, matrix), matrix @ matrix)
    except (AttributeError, RuntimeError, TypeError):
        return False
