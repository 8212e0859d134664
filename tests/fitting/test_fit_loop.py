"""How the fit loop treats plugins' modules: their mode, their precision, and CUDA graphs."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

import tsedge
from tsedge.fitting import loop
from tsedge.tasks.embedding.embedder import Embedder
from tsedge.testing import example_data
from tsedge_plugins.layers import product
from tsedge_plugins.layers.triplets import triplet_loss
from tsedge_plugins.models.convnets.fcn import Fcn
from tsedge_plugins.representations.series import Series

MEAN = 40  # of the example data
SETTINGS = {"fcn": {"epochs": 2}, "siamese": {"epochs": 2, "encoder": "fcn"}, "edge-rocket": {"kernels": 24}}


def train_through(monkeypatch, make_layer, model="fcn", mixed=False):
    """Train on a representation that is one layer. Returns it, with the mode and autocast of each training step."""
    steps = []

    class Layered(tsedge.Representation):
        mixed_precision = mixed

        def __init__(self, *given):
            super().__init__(*given)
            self.layer = make_layer()

        def forward(self, x):
            result = self.layer(x)
            if result.requires_grad and len(x) > 1:
                steps.append((self.training, torch.is_autocast_enabled("cpu")))
            return result

    monkeypatch.setattr("tsedge_plugins.representations.series.Series", Layered)
    settings = SETTINGS[model]
    run = tsedge.train(example_data(), model=model, representation="series", settings=settings, device="cpu")
    assert not any(part.training for part in run.predictor.modules())
    return run.predictor.representation.layer, steps


@pytest.mark.parametrize("model", ["fcn", "siamese"])
def test_a_representation_with_batch_norm_trains(model, monkeypatch):
    layer, steps = train_through(monkeypatch, lambda: nn.BatchNorm1d(3), model)
    assert steps and all(training for training, _ in steps)
    assert layer.num_batches_tracked > 1 and layer.momentum == 0.1 and (layer.weight != 1).all()
    assert layer.running_mean.tolist() == pytest.approx([MEAN] * 3, abs=1)


def test_a_representation_is_back_in_eval_mode_when_prototypes_are_placed(monkeypatch):
    modes, place = [], Embedder.place_prototypes

    def watched(model, data):
        modes.extend(part.training for part in data.representation.modules())
        place(model, data)

    monkeypatch.setattr("tsedge.Embedder.place_prototypes", watched)
    train_through(monkeypatch, lambda: nn.BatchNorm1d(3), "siamese")
    assert modes and not any(modes)


@pytest.mark.parametrize(("model", "affine"), [("fcn", False), ("edge-rocket", True)])
def test_a_batch_norm_that_descent_does_not_reach_is_measured(model, affine, monkeypatch):
    layer, _ = train_through(monkeypatch, lambda: nn.BatchNorm1d(3, affine=affine), model)
    x = torch.tensor(example_data()[0])
    torch.testing.assert_close(layer.running_mean, x.mean(dim=(0, 2)), rtol=0.05, atol=0)
    torch.testing.assert_close(layer.running_var, x.var(dim=(0, 2)), rtol=0.05, atol=0)


def test_a_frozen_part_of_a_representation_keeps_its_statistics(monkeypatch):
    def pretrained_then_new():
        frozen = nn.BatchNorm1d(3).requires_grad_(False)
        frozen.running_mean.fill_(7)
        return nn.Sequential(frozen, nn.BatchNorm1d(3))

    (frozen, new), _ = train_through(monkeypatch, pretrained_then_new)
    assert frozen.running_mean.tolist() == [7] * 3
    assert new.running_mean.tolist() == pytest.approx([MEAN - 7] * 3, abs=1)


@pytest.mark.parametrize("model", ["fcn", "siamese"])
@pytest.mark.parametrize("objector", [None, Fcn, Series, nn.Linear])
def test_a_step_is_replayed_only_if_every_part_allows_it(model, objector, monkeypatch):
    answers = []
    monkeypatch.setattr(loop.FitLoop, "descend", lambda self, module, *_, **__: answers.append(self.can_replay(module)))
    if objector:
        monkeypatch.setattr(objector, "replayable", False, raising=False)
    tsedge.train(example_data(), model=model, settings=SETTINGS[model], device="cpu")
    assert set(answers) == {objector is None}


@pytest.mark.parametrize("allowed", [True, False])
def test_a_representation_keeps_float32_unless_it_allows_less(allowed, monkeypatch):
    monkeypatch.setattr(loop, "_has_bfloat16", lambda _: True)
    _, steps = train_through(monkeypatch, lambda: nn.Conv1d(3, 3, 1), mixed=allowed)
    assert {autocast for _, autocast in steps} == {allowed}


@pytest.mark.parametrize("objector", [None, Fcn, nn.Sequential])
def test_siamese_takes_its_encoders_precision_and_keeps_float32_for_distances(objector, monkeypatch):
    in_body, in_loss = set(), set()
    build, loss = Fcn.__init__, triplet_loss

    def watched_build(encoder, *given):
        build(encoder, *given)
        encoder.body.register_forward_pre_hook(lambda *_: in_body.add(torch.is_autocast_enabled("cpu")))

    def watched_loss(embeddings, *given):
        in_loss.add((embeddings.dtype, torch.is_autocast_enabled("cpu")))
        return loss(embeddings, *given)

    monkeypatch.setattr(loop, "_has_bfloat16", lambda _: True)
    monkeypatch.setattr(Fcn, "__init__", watched_build)
    monkeypatch.setattr("tsedge_plugins.models.siamese.embedder.triplet_loss", watched_loss)
    if objector:
        monkeypatch.setattr(objector, "mixed_precision", False, raising=False)
    tsedge.train(example_data(), model="siamese", settings=SETTINGS["siamese"], device="cpu")
    assert any(in_body) == (objector is None)
    assert in_loss == {(torch.float32, False)}


def refuse(*_):
    raise RuntimeError("expected at most 5 arguments")


@pytest.mark.parametrize(
    "operators",
    [object(), SimpleNamespace(_linear_pointwise=refuse), SimpleNamespace(_linear_pointwise=lambda x, w, *_: x @ w)],
    ids=["absent", "other arguments", "other meaning"],
)
def test_product_works_without_torchs_private_operator(operators, monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", operators)
    monkeypatch.setattr(product, "_use_onednn", product._use_onednn.__wrapped__)
    x, matrix = torch.randn(5, 4), torch.randn(4, 4)
    assert torch.equal(product.product(x, matrix), x @ matrix)


def test_product_takes_onednn_where_torch_has_both_libraries():
    assert product._use_onednn() == (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available())
