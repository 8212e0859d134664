"""The middle of a 1+1D block as one operation, for training on a CPU.

Between its two linear maps the block is thousands of values wide at each time step. Taken a few steps at a time,
those stay in the cache, and ELU costs one exponential.
"""

from typing import Any

import torch
from torch import Tensor

from tsedge_plugins.layers.product import product

_ROOM = 1 << 18  # values at a time


class EluBetween(torch.autograd.Function):
    """elu(taps @ first.T + bias).flatten(1) @ second.T, for taps (rows, channels, kernel)."""

    @staticmethod
    def forward(ctx: Any, taps: Tensor, first: Tensor, bias: Tensor, second: Tensor) -> Tensor:
        taps = torch.nn.functional.pad(taps, (0, 1), value=1.0)
        first = torch.cat([first, bias[:, None]], dim=1)
        ctx.size, ctx.raised = max(32, _ROOM * torch.get_num_threads() // second.shape[1]), []
        mixed = []
        for part in taps.split(ctx.size):
            wide = product(part, first.T).flatten(1)
            ctx.raised.append(wide.clamp(max=0).exp_().add_(wide.relu_()))  # ELU + 1; capped at 1, that is its slope
            mixed.append(product(ctx.raised[-1], second.T))
        ctx.save_for_backward(taps, first, second)
        return torch.cat(mixed) - second.sum(dim=1)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, ...]:
        (taps, first, second), (grad,) = ctx.saved_tensors, grads
        to_taps, to_first = [], torch.zeros_like(first.T.contiguous())
        to_second = -grad.sum(dim=0)[:, None].repeat(1, second.shape[1])
        for part, raised, back in zip(taps.split(ctx.size), ctx.raised, grad.split(ctx.size), strict=True):
            to_second += product(back.T, raised)
            wide = product(back, second).mul_(raised.clamp_(max=1)).view(-1, len(first))
            to_first.addmm_(part.flatten(0, 1).T, wide)
            to_taps.append(product(wide, first[:, :-1]))
        return torch.cat(to_taps).view(*taps.shape[:2], -1), to_first[:-1].T, to_first[-1], to_second
