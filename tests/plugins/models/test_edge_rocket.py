"""What edge-rocket sees, and how its ridge head is fitted."""

import numpy as np
import pytest
import torch

import tsedge
from tsedge.plugin.trainer import Overlapping
from tsedge.testing import example_data
from tsedge_plugins.models.rocket import overlap, ridge
from tsedge_plugins.models.rocket.dual import LeaveBlockOut
from tsedge_plugins.models.rocket.edge_rocket import EdgeRocket
from tsedge_plugins.models.rocket.settings import RocketSettings

SMALL = {"kernels": 132}


def scores(x, y):
    """Trained on every other case, and scored on the rest."""
    return tsedge.train((x[::2], y[::2]), test=(x[1::2], y[1::2]), settings=SMALL).record.test


@pytest.mark.parametrize("cue", ["level", "amplitude"])
def test_it_sees_level_and_amplitude(cue, random):
    y = np.arange(120) // 40
    noise = random.normal(size=(120, 1, 64))
    by_cue = {"level": noise + 2 * y[:, None, None], "amplitude": noise * 2.0 ** y[:, None, None]}
    assert scores(by_cue[cue], y).accuracy > 0.95


def test_a_rare_class_is_found():
    x, y = example_data(2, 32, ["common"] * 400 + ["rare"] * 8)
    assert scores(x, y).classes["rare"].recall == 1


@pytest.mark.parametrize(("channels", "length", "classes"), [(1, 8, 2), (100, 16, 3), (1, 4096, 2), (2, 128, 50)])
def test_the_ends_of_its_range(channels, length, classes):
    x, y = example_data(channels, length, np.repeat(np.arange(classes), 12))
    assert scores(x, y).accuracy > 0.9


def test_shards_learn_as_much_as_one_solve(monkeypatch, random):
    y = np.arange(1600) // 2 % 2
    x = random.normal(size=(1600, 1, 32)) + 0.6 * np.sin(np.arange(32) * (0.5 + y[:, None, None]))
    whole = scores(x, y).accuracy
    monkeypatch.setattr(ridge, "_SHARD_WINDOWS", 100)
    assert scores(x, y).accuracy > whole - 0.03 > 0.7


def test_held_out_errors_equal_refits(random):
    x = torch.tensor(random.normal(size=(12, 30)))
    y = torch.tensor(random.normal(size=(12, 2)))
    blocks = np.arange(12) % 5
    gram = x @ x.T + 3 * torch.eye(12)
    residuals = LeaveBlockOut(blocks, x.device).residuals(torch.linalg.cholesky(gram), y)
    for block in range(5):
        held_out = torch.tensor(blocks == block)
        dual_coefficients = gram[~held_out][:, ~held_out].inverse() @ y[~held_out]
        predicted = gram[held_out][:, ~held_out] @ dual_coefficients
        torch.testing.assert_close(residuals[held_out], y[held_out] - predicted)


def test_overlapping_windows_buy_no_confidence(random):
    """Each recording is recognisable, and its class arbitrary: leaving out single windows would look perfect."""

    def recordings(count):
        noise = random.normal(size=(count, 2, 200))
        amplitudes = random.uniform(0.3, 3, (count, 2, 1))
        levels = 3 * random.normal(size=(count, 2, 1))
        return noise * amplitudes + levels

    run = tsedge.train((recordings(40), np.arange(40) % 2), window=32, stride=4, settings=SMALL)
    assert run.predict_proba(recordings(100)[:, :, :32]).max(axis=1).mean() < 0.75


@pytest.mark.parametrize("seed", range(8))
def test_features_are_the_same_however_windows_overlap(seed):
    torch.manual_seed(seed)
    starts = torch.randint(0, 26, (40,)).cumsum(0) % 300  # some repeat, some leave a gap, and some go back
    x = torch.randn(330, 2).unfold(0, 24, 1)[starts]
    model = EdgeRocket(RocketSettings(kernels=60), (2, 24), 2)
    model.draw(x, 60)
    torch.testing.assert_close(model.features(Overlapping(x, starts)), model.features(x), atol=1e-4, rtol=0)
    assert len(overlap.join(x.transpose(1, 2), starts).series) < 0.75 * 40 * 24


def test_windows_share_no_work_behind_a_representation_that_scales_each(recordings, monkeypatch):
    class Centred(tsedge.Representation):
        def forward(self, x):
            return x - x.mean(dim=2, keepdim=True)

    monkeypatch.setattr("tsedge_plugins.representations.series.Series", Centred)
    monkeypatch.setattr(overlap, "join", None)
    assert tsedge.train(recordings, window=32, settings=SMALL).record.validation.accuracy > 0.9


def test_an_interrupted_fit_resumes_to_the_same_model(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr("tsedge.fitting.checkpoint.MIN_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(ridge, "_SHARD_WINDOWS", 100)
    options = {"window": 32, "settings": {"kernels": 60}}
    features = EdgeRocket.features
    calls = []
    interrupted_call = None

    def counted(model, x):
        calls.append(x)
        if len(calls) == interrupted_call:
            raise KeyboardInterrupt
        return features(model, x)

    monkeypatch.setattr(EdgeRocket, "features", counted)
    uninterrupted = tsedge.train(recordings, **options)
    calls_per_training = len(calls)
    interrupted_call = 2 * calls_per_training - 1
    with pytest.raises(KeyboardInterrupt):
        tsedge.train(recordings, tmp_path / "run", **options)
    assert tsedge.train(recordings, tmp_path / "run", **options).card.model_id == uninterrupted.card.model_id
    assert len(calls) - interrupted_call < calls_per_training / 2
