"""A small edge-rocket is the best kernels of a larger one."""

import numpy as np
import pytest

import tsedge
from tsedge.testing import example_data
from tsedge_plugins.models.rocket import edge_rocket, pruning, ridge

FEWEST = {"kernels": 12}


def kernel_counts(rocket):
    return [branch.kernels.shape[1] for branch in rocket.branches]


def one_telling_channel(random, count):
    """Of eight noisy channels, the first has a sine whose frequency is the class."""
    y = np.arange(count) % 3
    x = random.normal(size=(count, 8, 32))
    x[:, 0] += 1.2 * np.sin(np.arange(32) * (0.5 + 0.7 * y[:, None]) + random.uniform(0, 2 * np.pi, (count, 1)))
    return x, y


@pytest.mark.parametrize("kernels", [12, 67, 1919, 1920, 2000])
def test_a_model_has_the_kernels_that_were_asked_for(kernels):
    data = example_data(1, 32, ["a", "b"] * 4)
    run = tsedge.train(data, test=data, settings={"kernels": kernels})
    assert sum(kernel_counts(run.predictor.model)) == kernels


@pytest.mark.parametrize("count", [60, 400], ids=["fewer windows than features", "more windows than features"])
def test_kept_kernels_beat_random_ones_and_stay_calibrated(count, random, monkeypatch):
    training = one_telling_channel(random, count)
    x, y = one_telling_channel(random, 600)

    def accuracy_and_confidence():
        probabilities = tsedge.TsedgeClassifier(settings={"kernels": 24}).fit(*training).predict_proba(x)
        return np.mean(probabilities.argmax(axis=1) == y), probabilities.max(axis=1).mean()

    accuracy, confidence = accuracy_and_confidence()
    monkeypatch.setattr(edge_rocket, "DEFAULT_KERNELS", 0)
    random_accuracy, _ = accuracy_and_confidence()
    assert accuracy > random_accuracy + 0.1
    assert confidence < accuracy + 0.05


def test_choosing_kernels_on_noise_buys_no_confidence(random):
    noise = random.normal(size=(300, 2, 32))
    fitted = tsedge.TsedgeClassifier(settings={"kernels": 24}).fit(noise[:100], np.arange(100) % 2)
    assert fitted.predict_proba(noise[100:]).max(axis=1).mean() < 0.65


def test_dropping_one_kernel_changes_little_even_on_a_sample_of_the_windows(random, monkeypatch):
    monkeypatch.setattr(pruning, "_MAX_WINDOWS", 6)
    monkeypatch.setattr(edge_rocket, "DEFAULT_KERNELS", 100)
    training = one_telling_channel(random, 200)
    x, _ = one_telling_channel(random, 100)
    whole, pruned = [
        tsedge.TsedgeClassifier(settings={"kernels": kernels}).fit(*training).predict_proba(x) for kernels in (100, 99)
    ]
    assert 0 < np.abs(whole - pruned).max() < 0.05


def test_a_run_with_empty_branches_restores_and_streams(recordings, tmp_path, random):
    run = tsedge.train(recordings, tmp_path / "run", window=32, hop=4, settings=FEWEST)
    assert 0 in kernel_counts(run.predictor.model)
    samples = random.normal(size=(32, len(run.card.channels))).astype(np.float32)
    expected = run.predict_proba(samples.T[None])

    restored = tsedge.load_run(tmp_path / "run")
    np.testing.assert_array_equal(restored.predict_proba(samples.T[None]), expected)
    tsedge.export(restored)
    (decision,) = tsedge.load(tmp_path / "run" / "model.stream.onnx").stream().push(samples)
    np.testing.assert_allclose(decision.probabilities, expected[0], atol=1e-4)


def test_a_fit_that_is_interrupted_while_pruning_resumes_to_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr("tsedge.fitting.checkpoint.MIN_SECONDS_BETWEEN_SAVES", 0)
    data = example_data()
    options = {"test": data, "settings": FEWEST}
    uninterrupted = tsedge.train(data, **options)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(edge_rocket, "prune", interrupt)
        tsedge.train(data, tmp_path / "run", **options)
    monkeypatch.setattr(ridge, "_fit_residuals", None)  # the large model comes from the checkpoint
    assert tsedge.train(data, tmp_path / "run", **options).card.model_id == uninterrupted.card.model_id


def test_an_embedder_draws_only_its_own_kernels():
    run = tsedge.train(example_data(), model="edge-embedder", settings={"kernels": 20})
    assert sum(kernel_counts(run.predictor.model.scores)) == 20
