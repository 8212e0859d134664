"""Gives the data's statistics to a representation's batch normalisations that have none yet.

Descent would, but it does not reach a representation without parameters, or one under a model such as edge-rocket,
which is fitted in closed form.
"""

import math

import torch
from torch import nn

from tsedge.plugin.trainer import Schedule, Trainer

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d

_BATCH_SIZE = 32
_MAX_BATCHES = 64


@torch.no_grad()
def measure_batch_norms(representation: nn.Module, trainer: Trainer) -> None:
    blank = [layer for layer in representation.modules() if isinstance(layer, BatchNorm) and _is_blank(layer)]
    if not blank:
        return
    momenta = [layer.momentum for layer in blank]
    representation.eval()
    for layer in blank:
        layer.momentum = None  # a plain mean over the batches
        layer.train()

    steps = min(_MAX_BATCHES, math.ceil(len(trainer.data) / _BATCH_SIZE))
    for positions in trainer.shuffled(Schedule(epochs=1, batch_size=_BATCH_SIZE, steps=steps)):
        representation(trainer.data.raw(positions))

    for layer, momentum in zip(blank, momenta, strict=True):
        layer.momentum = momentum
    representation.eval()


def _is_blank(layer: BatchNorm) -> bool:
    """Whether the layer keeps statistics, and they still have their initial values."""
    if layer.running_mean is None or layer.running_var is None:
        return False
    return bool((layer.running_mean == 0).all() and (layer.running_var == 1).all())
