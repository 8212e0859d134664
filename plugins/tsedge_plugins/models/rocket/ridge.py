"""A calibrated ridge classifier on many features, in bounded memory and linear time."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.arrays import Array
from tsedge.plugin.trainer import Trainer
from tsedge.tasks.classification.calibration import fit_factor_and_offsets
from tsedge_plugins.models.rocket.held_out import INTERCEPT, Blocks, choose_prior, factorise, lower_gram

log = logging.getLogger(__name__)

_BATCH = 128
_SHARD = 3072  # windows that are solved for at once
_SEARCHED = 1024  # windows on which the prior is chosen


@dataclass(frozen=True)
class Problem:
    features: Callable[[Tensor], Tensor]  # from the positions of windows
    traits: Tensor  # (features, n): marks kinds of feature that may deserve more weight, or less, than the others
    targets: Tensor
    class_weights: Tensor
    blocks: Array  # windows of one block are held out together


@dataclass
class _Fit:
    """What the first shard settles, and what each adds to."""

    mean: Tensor
    gain: Tensor
    penalty: Tensor
    sharpness: Tensor
    offsets: Tensor
    weights: Tensor
    averaged: Tensor
    shards: Tensor  # that are done

    def state(self) -> dict[str, Tensor]:
        return vars(self)


def fit_ridge(problem: Problem, trainer: Trainer) -> tuple[Tensor, Tensor]:
    """Weights (features, classes) and bias that map raw features to calibrated logits.

    The first shard of windows settles the weight of each trait, the penalty and the calibration, with whole blocks
    held out. Each further shard is fitted to what is left unexplained; the weights after the later half are averaged.
    """
    roots, device, slot = problem.class_weights.sqrt(), problem.targets.device, trainer.checkpoint("ridge")
    order = torch.randperm(len(problem.targets)).to(device)
    shards = order[_interleaved(problem.targets[order])].tensor_split(math.ceil(len(order) / _SHARD))
    saved = slot.load()
    fit = _Fit(**{name: tensor.to(device) for name, tensor in saved.items()}) if saved else None
    done, batches = int(fit.shards) if fit else 0, [math.ceil(len(shard) / _BATCH) for shard in shards]
    if done:
        log.info("resuming an interrupted training after part %d of %d of its windows", done, len(shards))
    with trainer.progress("fitting the classifier", sum(batches), sum(batches[:done])) as advance:
        for number, shard in enumerate(shards[done:], done):
            x, targets = torch.empty(len(shard), len(problem.traits) + 1, device=device), problem.targets[shard]
            for rows in shard.argsort().split(_BATCH):  # neighbours share much of their work
                x[rows, :-1] = problem.features(shard[rows])
                advance()
            root, values = roots[targets][:, None], x[:, :-1]
            wanted, blocks = functional.one_hot(targets, len(roots)) * root, problem.blocks[shard.cpu().numpy()]
            fit = fit or _start(values, problem.traits, root, wanted, blocks)
            values.sub_(fit.mean).mul_(fit.gain * root)
            x[:, -1:] = root * math.sqrt(INTERCEPT)
            factor = factorise(lower_gram(values), root, float(fit.penalty))
            if number == 0:
                held_out = (wanted - Blocks(blocks, device).errors(factor, wanted.double())) / root
                found = fit_factor_and_offsets(
                    *(part.cpu().numpy() for part in (held_out, targets, problem.class_weights))
                )
                fit.sharpness, fit.offsets = map(x.new_tensor, found)
            fit.weights += x.T @ torch.cholesky_solve((wanted - x @ fit.weights).double(), factor).float()
            fit.averaged.lerp_(fit.weights, 1 / max(1, number - len(shards) // 2 + 1))
            fit.shards += 1
            slot.save(fit.state, final=number == len(shards) - 1)
    assert fit is not None
    slopes = fit.averaged[:-1] * fit.gain[:, None] * fit.sharpness
    return slopes, fit.averaged[-1] * math.sqrt(INTERCEPT) * fit.sharpness - fit.mean @ slopes + fit.offsets


def _start(values: Tensor, traits: Tensor, root: Tensor, wanted: Tensor, blocks: Array) -> _Fit:
    (mean, gain), few = scaling(values), slice(_SEARCHED)
    emphasis, penalty = choose_prior(
        (values[few] - mean) * gain * root[few], traits, root[few], wanted[few], Blocks(blocks[few], values.device)
    )
    penalty *= math.sqrt(max(1, len(values) / _SEARCHED))
    number, weights = values.new_tensor, values.new_zeros(len(traits) + 1, wanted.shape[1])
    return _Fit(mean, gain * emphasis, number(penalty), number(1), number(0), weights, weights.clone(), number(0))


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
