"""A calibrated ridge classifier on many features, in bounded memory and linear time.

The windows are dealt into shards. The first shard settles the standardisation, the regularisation and the
calibration, with whole blocks held out. Each shard is then fitted to the residuals that those before it leave,
and the result is the mean of the weights after each shard of the later half.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.arrays import Array
from tsedge.plugin.trainer import Examples, Trainer
from tsedge.tasks.classification.calibration import fit_factor_and_offsets
from tsedge_plugins.models.rocket.dual import (
    INTERCEPT_SQUARE,
    LeaveBlockOut,
    Standardisation,
    lower_gram,
    penalised_cholesky,
)
from tsedge_plugins.models.rocket.regularisation import choose_regularisation

log = logging.getLogger(__name__)

Features = Callable[[Tensor], Tensor]  # from the positions of windows to (windows, features)

BATCH_WINDOWS = 128  # whose features are computed at a time
_SHARD_WINDOWS = 3072  # that are solved for at once, at most
_SEARCH_WINDOWS = 1024  # on which the regularisation is chosen, at most
_CONSTANT_FEATURE = math.sqrt(INTERCEPT_SQUARE)


@dataclass(frozen=True)
class RidgeHead:
    """`features @ weights + bias` are calibrated logits."""

    weights: Tensor  # (features, classes)
    bias: Tensor  # (classes,)
    gain: Tensor  # (features,): the factor that each feature had in the regression; it is folded into `weights`


@dataclass(frozen=True)
class _Shard:
    x: Tensor  # (windows, features + 1); the last column is for the constant feature
    y: Tensor  # (windows, classes): one-hot, and weighted
    sqrt_weights: Tensor  # (windows, 1)
    targets: Tensor  # (windows,)
    blocks: Array  # (windows,)

    @property
    def features(self) -> Tensor:
        return self.x[:, :-1]


@dataclass
class _State:
    """All that a fit carries from shard to shard. Every field is a tensor, so that a checkpoint can hold it."""

    mean: Tensor  # (features,)
    gain: Tensor  # (features,): the standardisation's, times the regularisation's scales
    penalty: Tensor
    inverse_temperature: Tensor
    class_offsets: Tensor  # (classes,)
    weights: Tensor  # (features + 1, classes), after the latest shard
    averaged_weights: Tensor  # (features + 1, classes)
    shards_done: Tensor

    def tensors(self) -> dict[str, Tensor]:
        return vars(self)


def fit_ridge(features_of: Features, tags: Tensor, trainer: Trainer) -> RidgeHead:
    """`tags` (features, tags) marks the kinds of feature that may deserve more weight, or less, than the others."""
    data = trainer.data
    shards = _deal_into_shards(data.targets)
    checkpoint = trainer.checkpoint(f"ridge shards of {len(tags)} features")
    saved = checkpoint.load()
    state = None
    shards_done = 0
    if saved:
        state = _State(**{name: tensor.to(data.device) for name, tensor in saved.items()})
        shards_done = int(state.shards_done)
        log.info("resuming an interrupted training after part %d of %d of its windows", shards_done, len(shards))

    batch_counts = [math.ceil(len(positions) / BATCH_WINDOWS) for positions in shards]
    with trainer.progress("fitting the classifier", sum(batch_counts), sum(batch_counts[:shards_done])) as advance:
        for number in range(shards_done, len(shards)):
            positions = shards[number]
            shard = _empty_shard(data, positions, feature_count=len(tags))
            # Windows that are neighbours in time share much of their work, so they go into one batch.
            for rows in positions.argsort().split(BATCH_WINDOWS):
                shard.features[rows] = features_of(positions[rows])
                advance()

            if state is None:
                state = _initial_state(shard, tags)
            _standardise_and_weight(shard, state)
            cholesky = penalised_cholesky(lower_gram(shard.features), shard.sqrt_weights, float(state.penalty))
            if number == 0:
                _calibrate(state, shard, cholesky, data.class_weights())
            _fit_residuals(state, shard, cholesky, shard_count=len(shards))
            checkpoint.save(state.tensors, final=number == len(shards) - 1)

    assert state is not None
    return _folded_head(state)


def _deal_into_shards(targets: Tensor) -> tuple[Tensor, ...]:
    """The positions of each shard's windows, in a random order in which every stretch has each class in its share."""
    device = targets.device
    shuffled = torch.randperm(len(targets)).to(device)
    shuffled_targets = targets[shuffled]
    place_in_class = torch.zeros(len(targets), device=device)  # from 0 to 1
    for target in targets.unique():
        is_member = shuffled_targets == target
        members = is_member.sum()
        place_in_class[is_member] = torch.arange(int(members), device=device) / members
    interleaved = shuffled[place_in_class.argsort(stable=True)]
    return interleaved.tensor_split(math.ceil(len(targets) / _SHARD_WINDOWS))


def _empty_shard(data: Examples, positions: Tensor, feature_count: int) -> _Shard:
    """A shard of these windows, whose features are still to be filled in."""
    targets = data.targets[positions]
    sqrt_weights = data.class_weights().sqrt()[targets][:, None]
    return _Shard(
        x=torch.empty(len(positions), feature_count + 1, device=data.device),
        y=functional.one_hot(targets, data.classes) * sqrt_weights,
        sqrt_weights=sqrt_weights,
        targets=targets,
        blocks=data.blocks[positions.cpu().numpy()],
    )


def _initial_state(shard: _Shard, tags: Tensor) -> _State:
    """With the standardisation and the regularisation that suit this shard, no calibration, and weights of zero."""
    x = shard.x
    standardisation = Standardisation.of(shard.features)
    searched = slice(_SEARCH_WINDOWS)
    standardised = (shard.features[searched] - standardisation.mean) * standardisation.gain
    regularisation = choose_regularisation(
        standardised.mul_(shard.sqrt_weights[searched]),
        shard.y[searched],
        tags=tags,
        sqrt_weights=shard.sqrt_weights[searched],
        held_out=LeaveBlockOut(shard.blocks[searched], x.device),
    )
    # A shard that is larger than its searched part gets a penalty that grows with the square root of its size.
    penalty = regularisation.penalty * math.sqrt(max(1, len(x) / _SEARCH_WINDOWS))

    columns = x.shape[1]
    classes = shard.y.shape[1]
    return _State(
        mean=standardisation.mean,
        gain=standardisation.gain * regularisation.scales,
        penalty=x.new_tensor(penalty),
        inverse_temperature=x.new_tensor(1),
        class_offsets=x.new_zeros(classes),
        weights=x.new_zeros(columns, classes),
        averaged_weights=x.new_zeros(columns, classes),
        shards_done=torch.tensor(0),
    )


def _standardise_and_weight(shard: _Shard, state: _State) -> None:
    """Turn the shard's `x` into the regression's design matrix. It is large, so this happens in place."""
    shard.features.sub_(state.mean).mul_(state.gain * shard.sqrt_weights)
    shard.x[:, -1:] = shard.sqrt_weights * _CONSTANT_FEATURE


def _calibrate(state: _State, shard: _Shard, cholesky: Tensor, class_weights: Tensor) -> None:
    """Set the inverse temperature and the offsets, from the scores that windows get with their block held out."""
    residuals = LeaveBlockOut(shard.blocks, shard.x.device).residuals(cholesky, shard.y.double())
    scores = (shard.y - residuals) / shard.sqrt_weights
    inverse_temperature, class_offsets = fit_factor_and_offsets(
        scores.cpu().numpy(), shard.targets.cpu().numpy(), class_weights.cpu().numpy()
    )
    state.inverse_temperature = shard.x.new_tensor(inverse_temperature)
    state.class_offsets = shard.x.new_tensor(class_offsets)


def _fit_residuals(state: _State, shard: _Shard, cholesky: Tensor, shard_count: int) -> None:
    """Add a ridge regression on what the weights so far get wrong in this shard."""
    residuals = shard.y - shard.x @ state.weights
    dual_coefficients = torch.cholesky_solve(residuals.double(), cholesky).float()
    state.weights += shard.x.T @ dual_coefficients
    state.shards_done += 1

    # A running mean over the later half of the shards. Before that, it is the latest weights.
    shards_in_mean = max(1, int(state.shards_done) - shard_count // 2)
    state.averaged_weights.lerp_(state.weights, 1 / shards_in_mean)


def _folded_head(state: _State) -> RidgeHead:
    """Weights and bias with the standardisation before them and the calibration after them folded in."""
    weights = state.averaged_weights[:-1] * state.gain[:, None] * state.inverse_temperature
    intercept = state.averaged_weights[-1] * _CONSTANT_FEATURE * state.inverse_temperature
    return RidgeHead(weights, bias=intercept - state.mean @ weights + state.class_offsets, gain=state.gain)
