"""A calibrated ridge classifier on many features, in bounded memory and linear time."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.samples import Array
from tsedge.training.calibration import calibrate
from tsedge.training.progress import progress
from tsedge_plugins.models.held_out import INTERCEPT, Blocks, choose_prior, factorise

_SHARD = 3072  # windows that are solved for at once
_SEARCHED = 1024  # windows on which the prior is chosen


@dataclass(frozen=True)
class Problem:
    features: Callable[[Tensor], Tensor]  # from the positions of windows
    traits: Tensor  # (features, n): marks kinds of feature that may deserve more weight, or less, than the others
    targets: Tensor
    class_weights: Tensor
    blocks: Array  # windows of one block are held out together


def fit_ridge(problem: Problem, title: str) -> tuple[Tensor, Tensor]:
    """Weights (features, classes) and bias that map raw features to calibrated logits.

    The first shard of windows settles the weight of each trait, the penalty and the calibration, with whole blocks
    held out. Each further shard is fitted to what is left unexplained; the weights after the later half are averaged.
    """
    traits, roots, device, size = problem.traits, problem.class_weights.sqrt(), problem.targets.device, 128
    order = torch.randperm(len(problem.targets)).to(device)
    shards = order[_interleaved(problem.targets[order])].tensor_split(math.ceil(len(order) / _SHARD))
    weights = torch.zeros(len(traits) + 1, len(roots), device=device)
    averaged = torch.zeros_like(weights)
    with progress(f"{title}: ridge", sum(math.ceil(len(shard) / size) for shard in shards)) as advance:
        for number, shard in enumerate(shards):
            x, targets = torch.empty(len(shard), len(weights), device=device), problem.targets[shard]
            for rows, chosen in zip(x.split(size), shard.split(size), strict=True):
                rows[:, :-1] = problem.features(chosen)
                advance()
            root, values = roots[targets][:, None], x[:, :-1]
            wanted = functional.one_hot(targets, len(roots)) * root
            if number == 0:
                blocks = problem.blocks[shard.cpu().numpy()]
                mean, gain = scaling(values)
                few = slice(_SEARCHED)
                emphasis, penalty = choose_prior(
                    (values[few] - mean) * gain * root[few], traits, root[few], wanted[few], Blocks(blocks[few], device)
                )
                gain, penalty = gain * emphasis, penalty * math.sqrt(max(1, len(shard) / _SEARCHED))
            values.sub_(mean).mul_(gain * root)
            x[:, -1:] = root * math.sqrt(INTERCEPT)
            factor = factorise(values @ values.T, root, penalty)
            if number == 0:
                held_out = ((wanted - Blocks(blocks, device).errors(factor, wanted.double())) / root).cpu().numpy()
                sharpness, offsets = calibrate(held_out, targets.cpu().numpy(), problem.class_weights.cpu().numpy())
            weights += x.T @ torch.cholesky_solve((wanted - x @ weights).double(), factor).float()
            averaged.lerp_(weights, 1 / max(1, number - len(shards) // 2 + 1))
    slopes = averaged[:-1] * gain[:, None] * sharpness
    return slopes, averaged[-1] * math.sqrt(INTERCEPT) * sharpness - mean @ slopes + slopes.new_tensor(offsets)


def scaling(features: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and gain that give features (windows, n) a total variance of about 1."""
    deviation, mean = torch.std_mean(features, dim=0)
    return mean, 1 / ((deviation + 0.01 * deviation.mean() + 1e-6) * math.sqrt(len(mean)))


def _interleaved(targets: Tensor) -> Tensor:
    """An order in which every stretch has each class in its share."""
    place = torch.zeros(len(targets), device=targets.device)
    for target in targets.unique():
        members = targets == target
        place[members] = torch.arange(int(members.sum()), device=targets.device) / members.sum()
    return place.argsort(stable=True)
