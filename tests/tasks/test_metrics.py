"""The metrics equal scikit-learn's and scipy's, which the base install does not have."""

import numpy as np
import pytest
from loading import assemble
from scipy import optimize, special
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier

from tsedge.data.recordings import Recording, Runs
from tsedge.data.windows import cut
from tsedge.read_options import ReadOptions
from tsedge.runtime.decision import Decision
from tsedge.storage.card import Card
from tsedge.tasks.classification.calibration import fit_inverse_temperature, softmax
from tsedge.tasks.classification.metrics import calibration_error, score
from tsedge.tasks.classification.predictions import ClassPredictions

LABELS = list("abcde")
REJECTED = "-"


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_scikit_learns(seed):
    """Classes may be absent from the truth or from the answers, and some windows get no label."""
    random = np.random.default_rng(seed)
    count = int(random.integers(5, 200))
    truth = random.choice(LABELS, count, p=random.dirichlet([0.5] * 5))
    probabilities = softmax(random.normal(size=(count, 5)) + 2 * (truth[:, None] == LABELS) + 3 * random.normal(size=5))
    nearest = np.array(LABELS)[probabilities.argmax(axis=1)]
    answers = np.where(random.random(count) < 0.2 * (seed % 2), REJECTED, nearest)
    decisions = [
        Decision(0, None if answer == REJECTED else answer, row)
        for answer, row in zip(answers, probabilities, strict=True)
    ]
    recording = Recording("r", np.ones((count, 1), np.float32), labels=Runs.of(truth))
    windows = cut(assemble([recording], ReadOptions(), known=LABELS), 1, 1)

    scores = score(ClassPredictions(windows, decisions, 1), Card(tuple(LABELS), ("x",), 1, 1))

    occurring = sorted({*truth, *answers} - {REJECTED})
    commonest = DummyClassifier(strategy="most_frequent").fit(truth, truth).predict(truth)
    assert scores.accuracy == pytest.approx(reference.accuracy_score(truth, answers))
    assert scores.nearest_accuracy == pytest.approx(reference.accuracy_score(truth, nearest))
    assert scores.macro_f1 == pytest.approx(reference.f1_score(truth, answers, labels=occurring, average="macro"))
    assert scores.baseline_accuracy == pytest.approx(reference.accuracy_score(truth, commonest))
    assert scores.baseline_macro_f1 == pytest.approx(reference.f1_score(truth, commonest, average="macro"))
    np.testing.assert_array_equal(scores.confusion, reference.confusion_matrix(truth, answers, labels=LABELS))
    by_class = [[one.precision, one.recall, one.f1, one.windows] for one in scores.classes.values()]
    wanted = reference.precision_recall_fscore_support(truth, answers, labels=LABELS, zero_division=0)
    np.testing.assert_allclose(by_class, np.transpose(wanted))


def test_the_calibration_error_weighs_scikit_learns_curve(random):
    probabilities = softmax(2 * random.normal(size=(500, 4)))
    truth = np.where(random.random(500) < 0.6, probabilities.argmax(axis=1), random.integers(4, size=500))
    confidence = probabilities.max(axis=1)
    accuracies, confidences = calibration_curve(probabilities.argmax(axis=1) == truth, confidence, n_bins=10)
    counts, _ = np.histogram(confidence, bins=10, range=(0, 1))
    wanted = np.average(np.abs(accuracies - confidences), weights=counts[counts > 0])
    assert calibration_error(probabilities, truth) == pytest.approx(wanted)


def test_the_temperature_minimises_the_log_loss(random):
    scores = random.normal(size=(4000, 3))
    targets = (3 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    np.testing.assert_allclose(softmax(scores), special.softmax(scores, axis=1))
    best = optimize.minimize_scalar(
        lambda factor: reference.log_loss(targets, special.softmax(factor * scores, axis=1)), bounds=(0.1, 10)
    )
    assert fit_inverse_temperature(scores, targets) == pytest.approx(best.x, rel=0.01)
