"""Probabilities from held-out scores."""

import numpy as np

from tsedge.arrays import Array

_PRIOR = 0.25  # variance of a class's offset


def softmax(logits: Array) -> Array:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    result: Array = exponentials / exponentials.sum(axis=1, keepdims=True)
    return result


def sharpness(scores: Array, targets: Array, offsets: Array | float = 0.0) -> float:
    """The factor with the best likelihood for the logits `factor × scores + offsets`.

    Targets allow for one unseen mistake, by the rule of succession, so that a few held-out windows that all
    came out right do not buy certainty.
    """
    scores = scores.astype(np.float64)
    count, classes = scores.shape
    doubt = 1 / (count + 2)
    right = scores[np.arange(count), targets]
    others = scores.copy()
    others[np.arange(count), targets] = -np.inf
    wanted = np.mean((1 - doubt) * right + doubt * others.max(axis=1))
    spread = float(scores.std(axis=1).mean()) + 1e-12
    low, high = np.log(0.1 / spread), np.log(100 * classes / spread)
    for _ in range(30):  # the likelihood is concave, so its slope has one root
        middle = (low + high) / 2
        expected = (softmax(scores * np.exp(middle) + offsets) * scores).sum(axis=1).mean()
        low, high = (middle, high) if expected < wanted else (low, middle)
    return float(np.exp(low))


def calibrate(scores: Array, targets: Array, class_weights: Array) -> tuple[float, Array]:
    """A factor, and an offset for each class. New subjects tend to be taken for one class, which offsets undo.

    They have a normal prior, so that it takes many held-out mistakes to move them.
    """
    classes, weights = scores.shape[1], class_weights[targets][:, None]
    factor, offsets = sharpness(scores, targets), np.zeros(classes)
    for _ in range(10):  # Newton's method, in steps of at most 1
        found = softmax(scores * factor + offsets)
        slope = (weights * (found - np.eye(classes)[targets])).sum(axis=0) + offsets / _PRIOR
        curvature = np.diag((weights * found).sum(axis=0) + 1 / _PRIOR) - (weights * found).T @ found
        offsets -= np.linalg.solve(curvature, slope).clip(-1, 1)
    return sharpness(scores, targets, offsets), offsets
