"""Sliding patches, for the models and representations that read them."""

import torch
from torch import Tensor


def patches(x: Tensor, steps: Tensor) -> Tensor:
    """`x[:, steps]` for (batch, time, channels), in the form that exports as one Gather."""
    return torch.unflatten(x.index_select(1, steps.flatten()), 1, steps.shape)
