"""Sliding patches, for the models and representations that read them."""

import torch
from torch import Tensor


def patches(x: Tensor, steps: Tensor) -> Tensor:
    """`x[:, steps]`, in the form that exports as one Gather.

    `x` is (batch, time, channels), `steps` is (positions, taps), and the result (batch, positions, taps, channels).
    """
    gathered = x.index_select(1, steps.flatten())
    return torch.unflatten(gathered, 1, steps.shape)
