"""A calibrated ridge classifier on many features, in bounded memory and linear time."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tsedge.training import calibration
from tsedge.training.loop import Trainer
from tsedge.training.progress import progress

_SHARD = 3072  # windows that are solved for at once
_PENALTIES = np.logspace(-3, 1, 9)  # for features scaled to a total variance of 1
_INTERCEPT = 10.0  # the square of a constant feature, large enough to go unpenalised


def fit_ridge(features: Callable[[Tensor], Tensor], trainer: Trainer) -> tuple[Tensor, Tensor]:
    """Weights (features, classes) and bias that map raw features to calibrated logits.

    The first shard of windows chooses the penalty and the calibration, with whole blocks held out. Each further
    shard is fitted to what is left unexplained, and the weights after the later half of the shards are averaged.
    """
    data = trainer.data
    order = torch.randperm(len(data)).to(data.device)
    order = order[_interleaved(data.targets[order])]
    shards = order.tensor_split(math.ceil(len(data) / _SHARD))
    size = max(1, 16_384 // data.windows.length)
    roots = data.class_weights().sqrt()
    with progress(f"{trainer.title}: ridge", sum(math.ceil(len(shard) / size) for shard in shards)) as advance:
        for number, shard in enumerate(shards):
            parts = []
            for chosen in shard.split(size):
                parts.append(features(data[chosen]))
                advance()
            x, targets = torch.cat(parts), data.targets[shard]
            del parts
            if number == 0:
                mean, deviation = x.mean(dim=0), x.std(dim=0)
                gain = 1 / ((deviation + 0.05 * deviation.mean() + 1e-6) * math.sqrt(x.shape[1]))
                weights = torch.zeros(x.shape[1] + 1, data.classes, device=x.device)
                averaged = torch.zeros_like(weights)
            root = roots[targets][:, None]
            x = functional.pad(x.sub_(mean).mul_(gain), (0, 1), value=math.sqrt(_INTERCEPT)).mul_(root)
            residual = (functional.one_hot(targets, data.classes) * root - x @ weights).double()
            gram = (x[:, :-1] @ x[:, :-1].T).double().addr_(x[:, -1].double(), x[:, -1].double())
            if number == 0:
                penalty, errors = _choose_penalty(gram, residual, data.blocks[shard.cpu().numpy()])
                held_out = ((residual - errors) / root).cpu().numpy()
                sharpness = calibration.sharpness(held_out, targets.cpu().numpy())
            gram.diagonal().add_(penalty)
            weights += x.T @ torch.cholesky_solve(residual, torch.linalg.cholesky(gram)).float()
            averaged.lerp_(weights, 1 / max(1, number - len(shards) // 2 + 1))
    slopes = averaged[:-1] * gain[:, None] * sharpness
    return slopes, averaged[-1] * math.sqrt(_INTERCEPT) * sharpness - mean @ slopes


def _interleaved(targets: Tensor) -> Tensor:
    """An order in which every stretch has each class in its share."""
    place = torch.zeros(len(targets), device=targets.device)
    for target in targets.unique():
        members = targets == target
        place[members] = torch.arange(int(members.sum()), device=targets.device) / members.sum()
    return place.argsort(stable=True)


def _choose_penalty(gram: Tensor, wanted: Tensor, blocks: np.ndarray) -> tuple[float, Tensor]:
    """The penalty with the least squared error when each block is left out, and those errors.

    With G the inverse of the penalised Gram matrix, a block's errors are inv(G[b, b]) (G y)[b]: no refit is needed.
    """
    energies, basis = torch.linalg.eigh(gram)
    projected = basis.T @ wanted
    members = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
    sizes = {len(rows) for rows in members}
    stacks = [torch.from_numpy(np.stack([rows for rows in members if len(rows) == size])).to(gram.device) for size in sizes]
    results = []
    for penalty in _PENALTIES:
        inverse = 1 / (energies.clamp(min=0) + penalty)
        dual, errors = basis @ (projected * inverse[:, None]), torch.empty_like(wanted)
        for rows in stacks:
            part = basis[rows]
            errors[rows] = torch.linalg.solve((part * inverse) @ part.transpose(1, 2), dual[rows])
        results.append((float(penalty), errors))
    return min(results, key=lambda result: float(result[1].square().sum()))
