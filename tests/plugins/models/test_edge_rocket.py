import numpy as np
import pytest
import torch

import tsedge
from tsedge.plugin.trainer import Overlapping
from tsedge.tasks.classification.calibration import fit_factor_and_offsets, fit_inverse_temperature, softmax
from tsedge.testing import example_data
from tsedge_plugins.models import RocketSettings
from tsedge_plugins.models.rocket import overlap, ridge
from tsedge_plugins.models.rocket.edge_rocket import EdgeRocket
from tsedge_plugins.models.rocket.held_out import Blocks

SMALL = {"kernels": 132}


def accuracy(x, y, **settings):
    return tsedge.train((x[::2], y[::2]), test=(x[1::2], y[1::2]), settings=SMALL | settings).record.test


@pytest.mark.parametrize("cue", ["level", "amplitude"])
def test_it_sees_level_and_amplitude(cue, random):
    y = np.arange(120) // 40
    noise = random.normal(size=(120, 1, 64))
    assert (
        accuracy(noise + 2 * y[:, None, None] if cue == "level" else noise * 2.0 ** y[:, None, None], y).accuracy > 0.95
    )


def test_a_rare_class_is_found():
    x, y = example_data(2, 32, ["common"] * 400 + ["rare"] * 8)
    assert accuracy(x, y).classes["rare"].recall == 1


@pytest.mark.parametrize(("channels", "length", "classes"), [(1, 8, 2), (100, 16, 3), (1, 4096, 2), (2, 128, 50)])
def test_the_ends_of_its_range(channels, length, classes):
    x, y = example_data(channels, length, np.repeat(np.arange(classes), 12))
    assert accuracy(x, y).accuracy > 0.9


def test_shards_learn_as_much_as_one_solve(monkeypatch, random):
    y = np.arange(1600) // 2 % 2
    x = random.normal(size=(1600, 1, 32)) + 0.6 * np.sin(np.arange(32) * (0.5 + y[:, None, None]))
    whole = accuracy(x, y).accuracy
    monkeypatch.setattr(ridge, "_SHARD", 100)
    assert accuracy(x, y).accuracy > whole - 0.03 > 0.7


def test_held_out_errors_equal_refits(random):
    x, y, blocks = (
        torch.tensor(random.normal(size=(12, 30))),
        torch.tensor(random.normal(size=(12, 2))),
        np.arange(12) % 5,
    )
    gram = x @ x.T + 3 * torch.eye(12)
    errors = Blocks(blocks, x.device).errors(torch.linalg.cholesky(gram), y)
    for out in (torch.tensor(blocks == block) for block in range(5)):
        torch.testing.assert_close(errors[out], y[out] - gram[out][:, ~out] @ gram[~out][:, ~out].inverse() @ y[~out])


def test_overlapping_windows_buy_no_confidence(random):
    """Each recording is recognisable, and its class arbitrary: leaving out single windows would look perfect."""

    def recordings(count):
        return random.normal(size=(count, 2, 200)) * random.uniform(0.3, 3, (count, 2, 1)) + 3 * random.normal(
            size=(count, 2, 1)
        )

    run = tsedge.train((recordings(40), np.arange(40) % 2), window=32, stride=4, settings=SMALL)
    assert run.predict_proba(recordings(100)[:, :, :32]).max(axis=1).mean() < 0.75


def test_calibration_recovers_a_known_factor_and_stays_modest(random):
    scores = random.normal(size=(20_000, 3))
    targets = (softmax(2.5 * scores).cumsum(axis=1) < random.uniform(size=(20_000, 1))).sum(axis=1)
    assert fit_inverse_temperature(scores, targets) == pytest.approx(2.5, rel=0.05)
    factor, offsets = fit_factor_and_offsets(scores + np.array([0.4, -0.4, 0]), targets, np.ones(3))
    shares = softmax(factor * (scores + np.array([0.4, -0.4, 0])) + offsets).mean(axis=0)
    assert offsets[0] < -0.5 < 0.5 < offsets[1]
    np.testing.assert_allclose(shares, 1 / 3, atol=0.04)
    perfect = np.eye(2)[[0, 1] * 4]
    assert softmax(perfect * fit_inverse_temperature(perfect, np.array([0, 1] * 4))).max() == pytest.approx(
        0.9, abs=0.01
    )


@pytest.mark.parametrize("seed", range(8))
def test_features_are_the_same_however_windows_overlap(seed):
    torch.manual_seed(seed)
    starts = torch.randint(0, 26, (40,)).cumsum(0) % 300  # some repeat, some leave a gap, and some go back
    x = torch.randn(330, 2).unfold(0, 24, 1)[starts]
    model = EdgeRocket(RocketSettings(kernels=60), (2, 24), 2)
    for branch, one in zip(model.branches, model.inputs(x), strict=True):
        branch.draw(one)
    torch.testing.assert_close(model.features(Overlapping(x, starts)), model.features(x), atol=1e-4, rtol=0)
    assert len(overlap.join(x.transpose(1, 2), starts)[0]) < 0.75 * 40 * 24


def test_windows_share_no_work_behind_a_representation_that_scales_each(recordings, monkeypatch):
    class Centred(tsedge.Representation):
        def forward(self, x):
            return x - x.mean(dim=2, keepdim=True)

    monkeypatch.setattr("tsedge_plugins.representations.series.Series", Centred)
    monkeypatch.setattr(overlap, "join", None)
    assert tsedge.train(recordings, window=32, settings=SMALL).record.validation.accuracy > 0.9


def test_an_interrupted_fit_resumes_to_the_same_model(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr("tsedge.fitting.checkpoint.MIN_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr("tsedge_plugins.models.rocket.ridge._SHARD", 100)
    options, features, calls = {"window": 32, "settings": {"kernels": 60}}, EdgeRocket.features, []

    def counted(model, x):
        calls.append(x)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return features(model, x)

    monkeypatch.setattr(EdgeRocket, "features", counted)
    stop = None
    wanted, whole = tsedge.train(recordings, **options).card.model_id, len(calls)
    stop = 2 * whole - 1
    with pytest.raises(KeyboardInterrupt):
        tsedge.train(recordings, tmp_path / "run", **options)
    assert tsedge.train(recordings, tmp_path / "run", **options).card.model_id == wanted
    assert len(calls) - stop < whole / 2
