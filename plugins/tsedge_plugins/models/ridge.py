"""A calibrated ridge classifier on many features, in bounded memory and linear time."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.training import calibration
from tsedge.training.loop import Trainer
from tsedge.training.progress import progress
from tsedge_plugins.models.held_out import INTERCEPT, Blocks, choose_prior

_SHARD = 3072  # windows that are solved for at once
_SEARCHED = 1024  # windows on which the prior is chosen


def fit_ridge(features: Callable[[Tensor], Tensor], traits: Tensor, trainer: Trainer) -> tuple[Tensor, Tensor]:
    """Weights (features, classes) and bias that map raw features to calibrated logits.

    `traits` (features, n) marks kinds of feature that may deserve more weight, or less, than the others.
    The first shard of windows settles that, the penalty and the calibration, with whole blocks held out. Each
    further shard is fitted to what is left unexplained; the weights after the later half of them are averaged.
    """
    data = trainer.data
    order = torch.randperm(len(data)).to(data.device)
    shards = order[_interleaved(data.targets[order])].tensor_split(math.ceil(len(data) / _SHARD))
    size = max(1, 16_384 // data.windows.length)
    roots = data.class_weights().sqrt()
    weights = torch.zeros(len(traits) + 1, data.classes, device=data.device)
    averaged = torch.zeros_like(weights)
    with progress(f"{trainer.title}: ridge", sum(math.ceil(len(shard) / size) for shard in shards)) as advance:
        for number, shard in enumerate(shards):
            x, targets = torch.empty(len(shard), len(weights), device=data.device), data.targets[shard]
            for rows, chosen in zip(x.split(size), shard.split(size), strict=True):
                rows[:, :-1] = features(data[chosen])
                advance()
            root, values = roots[targets][:, None], x[:, :-1]
            wanted = functional.one_hot(targets, data.classes) * root
            if number == 0:
                blocks = data.blocks[shard.cpu().numpy()]
                deviation, mean = torch.std_mean(values, dim=0)
                gain = 1 / ((deviation + 0.01 * deviation.mean() + 1e-6) * math.sqrt(len(traits)))
                few = slice(_SEARCHED)
                emphasis, penalty = choose_prior(
                    (values[few] - mean) * gain * root[few],
                    traits,
                    root[few],
                    wanted[few],
                    Blocks(blocks[few], data.device),
                )
                gain, penalty = gain * emphasis, penalty * math.sqrt(max(1, len(shard) / _SEARCHED))
            values.sub_(mean).mul_(gain * root)
            x[:, -1:] = root * math.sqrt(INTERCEPT)
            gram = (values @ values.T).double().addr_(x[:, -1].double(), x[:, -1].double())
            gram.diagonal().add_(penalty)
            factor = torch.linalg.cholesky(gram)
            dual = torch.cholesky_solve((wanted - x @ weights).double(), factor)
            if number == 0:
                errors = Blocks(blocks, data.device).errors(
                    partial(_diagonal_blocks, torch.cholesky_inverse(factor)), dual
                )
                sharpness = calibration.sharpness(((wanted - errors) / root).cpu().numpy(), targets.cpu().numpy())
            weights += x.T @ dual.float()
            averaged.lerp_(weights, 1 / max(1, number - len(shards) // 2 + 1))
    slopes = averaged[:-1] * gain[:, None] * sharpness
    return slopes, averaged[-1] * math.sqrt(INTERCEPT) * sharpness - mean @ slopes


def _diagonal_blocks(matrix: Tensor, rows: Tensor) -> Tensor:
    return matrix[rows[:, :, None], rows[:, None]]


def _interleaved(targets: Tensor) -> Tensor:
    """An order in which every stretch has each class in its share."""
    place = torch.zeros(len(targets), device=targets.device)
    for target in targets.unique():
        members = targets == target
        place[members] = torch.arange(int(members.sum()), device=targets.device) / members.sum()
    return place.argsort(stable=True)
