"""Probabilities from held-out scores: temperature scaling (Guo et al. 2017), with an offset for each class."""

import numpy as np

from tsedge.arrays import Array

_OFFSET_PRIOR_VARIANCE = 0.25
_NEWTON_STEPS = 10
_MAX_NEWTON_STEP = 1.0
_BISECTIONS = 30
# The bounds of the search, as the deviation of a window's logits. The upper one is for each class.
_MIN_LOGIT_DEVIATION = 0.1
_MAX_LOGIT_DEVIATION = 100
_TINY = 1e-12


def softmax(logits: Array) -> Array:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Array = exponentials / exponentials.sum(axis=1, keepdims=True)
    return probabilities


def fit_inverse_temperature(scores: Array, targets: Array, offsets: Array | float = 0.0) -> float:
    """The factor with the best likelihood for the logits `factor × scores + offsets`.

    Targets allow for one unseen mistake, by the rule of succession, so that a few held-out windows that all
    came out right do not buy certainty.
    """
    scores = scores.astype(np.float64)
    windows, classes = scores.shape
    rows = np.arange(windows)
    of_other_classes = scores.copy()
    of_other_classes[rows, targets] = -np.inf
    mistake_share = 1 / (windows + 2)
    observed_score = np.mean((1 - mistake_share) * scores[rows, targets] + mistake_share * of_other_classes.max(axis=1))

    # The likelihood is concave, and at its peak the expected score equals the observed one.
    deviation = float(scores.std(axis=1).mean()) + _TINY
    low = np.log(_MIN_LOGIT_DEVIATION / deviation)
    high = np.log(_MAX_LOGIT_DEVIATION * classes / deviation)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        expected_score = (softmax(scores * np.exp(middle) + offsets) * scores).sum(axis=1).mean()
        if expected_score < observed_score:
            low = middle
        else:
            high = middle
    return float(np.exp(low))


def fit_factor_and_offsets(scores: Array, targets: Array, class_weights: Array) -> tuple[float, Array]:
    """The inverse temperature, and an offset for each class.

    New subjects tend to be taken for one class, which offsets undo. They have a normal prior, so that it takes many
    held-out mistakes to move them.
    """
    classes = scores.shape[1]
    weights = class_weights[targets][:, None]
    one_hot = np.eye(classes)[targets]
    factor = fit_inverse_temperature(scores, targets)
    offsets = np.zeros(classes)
    for _ in range(_NEWTON_STEPS):
        probabilities = softmax(scores * factor + offsets)
        weighted = weights * probabilities
        gradient = (weights * (probabilities - one_hot)).sum(axis=0) + offsets / _OFFSET_PRIOR_VARIANCE
        hessian = np.diag(weighted.sum(axis=0) + 1 / _OFFSET_PRIOR_VARIANCE) - weighted.T @ probabilities
        offsets -= np.linalg.solve(hessian, gradient).clip(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
    return fit_inverse_temperature(scores, targets, offsets), offsets
