"""The middle of a 1+1D block as one operation, for training on a CPU.

Between its two linear maps the block is thousands of values wide at each time step. Taken a few steps at a time,
those stay in the cache, and ELU costs one exponential. Two identities save further passes over them:

- A bias is the weight of one more input, which is always 1.
- ELU + 1, capped at 1, is the slope of ELU. So ELU + 1 is all that is kept, and the 1 is taken off the narrow result.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tsedge_plugins.layers.product import product

_CHUNK_VALUES_PER_THREAD = 1 << 18  # few enough to stay in a core's cache
_MIN_CHUNK_ROWS = 32


def linear_elu_linear(taps: Tensor, temporal_weight: Tensor, temporal_bias: Tensor, spatial_weight: Tensor) -> Tensor:
    """`elu(taps @ temporal_weight.T + temporal_bias).flatten(1) @ spatial_weight.T`, which is (rows, outputs).

    `taps` is (rows, channels, kernel), `temporal_weight` (filters, kernel), and `spatial_weight` (outputs, channels ×
    filters).
    """
    result: Tensor = _LinearEluLinear.apply(taps, temporal_weight, temporal_bias, spatial_weight)  # type: ignore[no-untyped-call]
    return result


class _LinearEluLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, taps: Tensor, temporal_weight: Tensor, temporal_bias: Tensor, spatial: Tensor) -> Tensor:
        inputs = functional.pad(taps, (0, 1), value=1.0)  # (rows, channels, kernel + 1)
        temporal = torch.cat([temporal_weight, temporal_bias[:, None]], dim=1)  # (filters, kernel + 1)
        hidden_width = spatial.shape[1]
        chunk_rows = max(_MIN_CHUNK_ROWS, _CHUNK_VALUES_PER_THREAD * torch.get_num_threads() // hidden_width)

        hidden_chunks = []
        output_chunks = []
        for chunk in inputs.split(chunk_rows):
            hidden = _elu_plus_one(product(chunk, temporal.T).flatten(1))  # (chunk rows, channels × filters)
            hidden_chunks.append(hidden)
            output_chunks.append(product(hidden, spatial.T))

        ctx.save_for_backward(inputs, temporal, spatial)
        ctx.chunk_rows = chunk_rows
        ctx.hidden_chunks = hidden_chunks
        output_of_ones = spatial.sum(dim=1)
        return torch.cat(output_chunks) - output_of_ones

    @staticmethod
    def backward(ctx: Any, *output_grads: Tensor) -> tuple[Tensor, ...]:
        (output_grad,) = output_grads
        inputs, temporal, spatial = ctx.saved_tensors
        rows, channels, _ = inputs.shape
        filters = len(temporal)
        temporal_weight = temporal[:, :-1]
        hidden_width = spatial.shape[1]

        taps_grad_chunks = []
        temporal_grad = temporal.new_zeros(temporal.T.shape)  # (kernel + 1, filters)
        spatial_grad = -output_grad.sum(dim=0)[:, None].repeat(1, hidden_width)  # that of taking the 1 off
        chunks = zip(inputs.split(ctx.chunk_rows), ctx.hidden_chunks, output_grad.split(ctx.chunk_rows), strict=True)
        for chunk, hidden, chunk_grad in chunks:
            spatial_grad += product(chunk_grad.T, hidden)
            elu_slope = hidden.clamp_(max=1)
            filtered_grad = product(chunk_grad, spatial).mul_(elu_slope).view(-1, filters)  # before the ELU
            temporal_grad.addmm_(chunk.flatten(0, 1).T, filtered_grad)
            taps_grad_chunks.append(product(filtered_grad, temporal_weight))

        taps_grad = torch.cat(taps_grad_chunks).view(rows, channels, -1)
        temporal_weight_grad = temporal_grad[:-1].T
        temporal_bias_grad = temporal_grad[-1]
        return taps_grad, temporal_weight_grad, temporal_bias_grad, spatial_grad


def _elu_plus_one(x: Tensor) -> Tensor:
    """exp(min(x, 0)) + max(x, 0). It overwrites `x`."""
    exponential = x.clamp(max=0).exp_()
    return exponential.add_(x.relu_())
