"""Temperature scaling, with an offset for each class."""

import numpy as np
import pytest

from tsedge.tasks.classification.calibration import fit_factor_and_offsets, fit_inverse_temperature, softmax


def test_calibration_recovers_a_known_factor_and_offsets(random):
    scores = random.normal(size=(20_000, 3))
    targets = (softmax(2.5 * scores).cumsum(axis=1) < random.uniform(size=(20_000, 1))).sum(axis=1)
    assert fit_inverse_temperature(scores, targets) == pytest.approx(2.5, rel=0.05)
    factor, offsets = fit_factor_and_offsets(scores + np.array([0.4, -0.4, 0]), targets, np.ones(3))
    shares = softmax(factor * (scores + np.array([0.4, -0.4, 0])) + offsets).mean(axis=0)
    assert offsets[0] < -0.5 < 0.5 < offsets[1]
    np.testing.assert_allclose(shares, 1 / 3, atol=0.04)


def test_a_few_perfect_scores_buy_no_certainty():
    perfect = np.eye(2)[[0, 1] * 4]
    inverse_temperature = fit_inverse_temperature(perfect, np.array([0, 1] * 4))
    assert softmax(perfect * inverse_temperature).max() == pytest.approx(0.9, abs=0.01)
