"""Probabilities from held-out scores."""

import numpy as np

from tsedge.samples import Array


def softmax(logits: Array) -> Array:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    result: Array = exponentials / exponentials.sum(axis=1, keepdims=True)
    return result


def sharpness(scores: Array, targets: Array, weights: Array | None = None) -> float:
    """The factor on `scores` with the best likelihood.

    Targets allow for one unseen mistake, by the rule of succession, so that a few held-out windows that all
    came out right do not buy certainty.
    """
    scores = scores.astype(np.float64)
    count, classes = scores.shape
    doubt = 1 / (count + 2)
    right = scores[np.arange(count), targets]
    others = scores.copy()
    others[np.arange(count), targets] = -np.inf
    wanted = np.average((1 - doubt) * right + doubt * others.max(axis=1), weights=weights)
    spread = float(scores.std(axis=1).mean()) + 1e-12
    low, high = np.log(0.1 / spread), np.log(100 * classes / spread)
    for _ in range(30):  # the likelihood is concave, so its slope has one root
        middle = (low + high) / 2
        expected = np.average((softmax(scores * np.exp(middle)) * scores).sum(axis=1), weights=weights)
        low, high = (middle, high) if expected < wanted else (low, middle)
    return float(np.exp(low))
