"""Every model and matching representation conforms, and none has the faults of its original."""

import numpy as np
import pytest
import torch

import tsedge
from tsedge import testing
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import Recipe
from tsedge_plugins.layers.product import product
from tsedge_plugins.layers.triplets import triplet_loss
from tsedge_plugins.models import AttentionSettings, DisjointSettings, SiameseSettings
from tsedge_plugins.models.attention.transformer import Attention, Layer
from tsedge_plugins.models.convnets.blocks import Convolution, Disjoint, NormedLinear, Taps
from tsedge_plugins.models.convnets.disjoint import DisjointCnn
from tsedge_plugins.models.siamese.embedder import Siamese
from tsedge_plugins.representations import LshSettings
from tsedge_plugins.representations.lsh import Lsh

REGISTRY = discover()
PAIRS = [
    (model.name, source.name, {})
    for model in REGISTRY.all(tsedge.ModelSpec)
    for source in REGISTRY.all(tsedge.RepresentationSpec)
    if source.yields in model.accepts
]
VARIANTS = [
    ("grid-1nn", "grid", {"metric": "gmdtw", "m": 4, "n": 5}),
    ("siamese", "series", {"encoder": "s-cnn", "mining": "hard"}),
    ("disjoint-cnn", "series", {"depth": 4, "head": "dense", "wiring": "shipped", "filters": 8}),
    ("attention", "lsh", {"contrastive": False, "projection": "uniform", "layers": 1}),
]
WHOLE_WINDOW = {"grid"}


@pytest.mark.parametrize(("model", "representation", "settings"), PAIRS + VARIANTS, ids=str)
def test_conformance(model, representation, settings):
    exported = testing.check_model(model, representation, settings)
    assert (exported.step is None) == (representation in WHOLE_WINDOW)
    if representation == "series" and model not in ("mlstm-fcn", "mc-cnn"):
        assert not any("a part runs" in note for note in exported.notes)


def test_disjoint_cnn_has_the_published_layers():
    def weights(**settings):
        network = DisjointCnn(DisjointSettings(**settings), (24, 51), 6)
        biases = sum(len(layer.weight) for layer in network.modules() if isinstance(layer, NormedLinear))
        return sum(parameter.numel() for parameter in network.parameters()) + biases  # which normalisation cancels

    assert [weights(depth=depth) for depth in (2, 3, 4)] == [362_438, 625_158, 888_006]
    assert weights(depth=3, wiring="shipped") == 366_726
    assert weights(depth=4, head="dense") == 896_710
    assert DisjointCnn(DisjointSettings(), (3, 20), 2).body(torch.zeros(2, 3, 20)).shape == (2, 64)


@pytest.mark.parametrize(
    ("model", "count"),
    [
        ("fcn", 289_030),
        ("resnet", 518_022),
        ("disjoint-resnet", 905_896),
        ("t-cnn", 9_798),
        ("st-cnn", 43_782),
        ("mc-cnn", 139_395),
    ],
)
def test_the_comparison_models_have_the_published_size(model, count):
    network = REGISTRY.get(tsedge.ModelSpec, model).load()(Recipe(), (24, 51), 6)
    biases = sum(len(layer.weight) for layer in network.modules() if isinstance(layer, NormedLinear))
    assert sum(parameter.numel() for parameter in network.parameters()) + biases == count


def test_same_padding_puts_the_extra_zero_after():
    taps = Taps(8)(torch.arange(1.0, 11).view(1, 10, 1))[0, :, :, 0]
    assert taps[0].tolist() == [0, 0, 0, 1, 2, 3, 4, 5]
    assert taps[-1].tolist() == [7, 8, 9, 10, 0, 0, 0, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_product_is_the_matrix_product_for_any_layout(dtype):
    torch.manual_seed(0)
    wide = torch.randn(40, 40, dtype=dtype)
    layouts = [wide[:20, :20], wide[:20, :20].T, wide[::2, ::2], wide[:20, :20].clone(), wide[:20, :20].clone().T]
    for matrix in [*layouts, wide[:20, :1], wide[0, :20, None]]:
        for x in [*layouts, wide.view(4, 20, 20), wide[:0, :20]]:
            torch.testing.assert_close(product(x, matrix), x @ matrix)
    torch.testing.assert_close(product(wide[:, :1], wide[:1]), wide[:, :1] @ wide[:1])
    x = wide.clone().requires_grad_()
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), x) for result in (product(x, wide), x @ wide)))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("channels", "kernel", "length"), [(16, 8, 40), (1, 5, 40), (16, 1, 7), (16, 8, 1)])
def test_a_convolution_equals_its_product_over_taps(channels, kernel, length, training):
    torch.manual_seed(0)
    layer, x = Convolution(channels, kernel, 12), torch.randn(4, channels, length, requires_grad=True)
    layer(torch.randn(4, 9, channels) + 1)  # moves the running moments
    direct, plain = (form(x.transpose(1, 2)) for form in (layer.train(training), torch.nn.Sequential(*layer)))
    torch.testing.assert_close(direct, plain, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(plain)
    gradients = [torch.autograd.grad(result, [x, *layer.parameters()], direction) for result in (direct, plain)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_the_fused_block_equals_torchs_own_layers(monkeypatch):
    monkeypatch.setattr("tsedge_plugins.models.convnets.fused._ROOM", 0)  # many parts, and a last one of a single row
    torch.manual_seed(0)
    block, x = Disjoint(3, 5, 32, 6).train(), torch.randn(3, 395, 3, requires_grad=True)
    first, functional = block.temporal.linear, torch.nn.functional
    wide = functional.conv2d(x[:, None], first.weight[:, None, :, None], padding="same")
    wide = functional.elu(functional.batch_norm(wide, None, None, first.norm.weight, first.norm.bias, True, eps=1e-3))
    plain, fused = block.spatial(wide.permute(0, 2, 3, 1).flatten(2)), block(x)
    torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(plain)
    gradients = [torch.autograd.grad(result, [x, *block.parameters()], direction) for result in (fused, plain)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("window", "patch", "stride", "tokens"), [(30, 5, 2, 13), (30, 10, 2, 11), (10, 10, 2, 1)])
def test_lsh_takes_every_full_patch(window, patch, stride, tokens):
    lsh = Lsh(LshSettings(patch=patch, patch_stride=stride), 2, window)
    assert lsh(torch.randn(1, 2, window)).shape == (1, tokens, 64)
    assert lsh.sample_hashes.projection.min() < 0 < lsh.sample_hashes.projection.max()


def test_lsh_hashes_stay_frozen_and_see_small_inputs():
    x, y = testing.example_data()
    runs = [
        tsedge.train((x * 1e-4, y), test=(x, y), model="attention", settings={"epochs": epochs}) for epochs in (1, 2)
    ]
    first, second = (run.predictor.representation for run in runs)
    assert all(
        torch.equal(a, b) for a, b in zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    )
    assert len(first(torch.tensor(x * 1e-4)).flatten(1).unique(dim=0)) == len(x)


def test_attention_is_the_standard_one():
    torch.manual_seed(0)
    ours, theirs = (
        Layer(AttentionSettings(), 64).eval(),
        torch.nn.MultiheadAttention(64, 4, bias=False, batch_first=True),
    )
    theirs.in_proj_weight, theirs.out_proj.weight = ours.project.weight, ours.merge.weight
    x = torch.randn(2, 7, 64)
    torch.testing.assert_close(ours.attend(x), theirs(x, x, x)[0])
    network = Attention(AttentionSettings(), (5, 8), 3).eval()
    torch.testing.assert_close(network.body[0].table[:, 3], torch.tensor([-0.2, -0.1, 0, 0.1, 0.2]))
    torch.testing.assert_close(network(torch.randn(2, 5, 8)).exp().sum(dim=1), torch.ones(2))
    assert not any(isinstance(layer, torch.nn.ReLU) for layer in network.modules())


@pytest.mark.parametrize("mining", ["hard", "semi-hard"])
def test_triplet_loss_against_a_loop_over_all_pairs(mining):
    torch.manual_seed(0)
    x, targets = torch.randn(12, 3), torch.tensor([0, 0, 0, 5, 5, 5, 5, 2, 2, 2, 2, 9])
    distances, losses = torch.cdist(x, x).square(), []
    for anchor, positive in (targets[:, None] == targets).nonzero().tolist():
        negatives = distances[anchor, targets != targets[anchor]]
        beyond = negatives[negatives > distances[anchor, positive]]
        negative = negatives.min() if mining == "hard" else beyond.min() if len(beyond) else negatives.max()
        losses += [(distances[anchor, positive] - negative + 0.5).relu()] * (anchor != positive)
    torch.testing.assert_close(triplet_loss(x, targets, 0.5, mining), torch.stack(losses).mean())
    assert triplet_loss(x, torch.zeros(12), 0.5, mining) == triplet_loss(x, torch.arange(12), 0.5, mining) == 0


def test_siamese_trains_and_its_embeddings_have_unit_length():
    network = Siamese(SiameseSettings(), (1, 12, 12), 2).eval()
    network.projection.bias.data.fill_(-5)
    torch.testing.assert_close(network.embed(torch.zeros(1, 1, 12, 12)).norm(), torch.tensor(1.0))
    settings = {"epochs": 40, "invented": 0, "warp": 0}
    curve = tsedge.train(testing.example_data(), model="siamese", settings=settings).record.curves["triplet"]
    assert curve[-1] < curve[0] / 2


def test_cnn_names_the_image_size_that_it_needs():
    with pytest.raises(tsedge.TsedgeError, match="at least 10×10"):
        tsedge.train(testing.example_data(), model="cnn", settings={"m": 5})


def test_two_cases_are_enough_to_train_on():
    x, y = testing.example_data(labels="ab")
    run = tsedge.train((x, y), model="s-cnn", settings={"epochs": 60})
    assert run.record.validation is None
    assert run.predict(x) == ["a", "b"]


def test_the_checks_catch_weights_in_a_plain_list(monkeypatch):
    class Forgetful(tsedge.Network):
        def __init__(self, settings, shape, classes):
            super().__init__(settings, shape, classes)
            self.hidden, self.head = [torch.nn.Linear(shape[1], 1)], torch.nn.Linear(shape[0], classes)

        def body(self, x):
            return self.hidden[0](x)[..., 0]

    monkeypatch.setattr("tsedge_plugins.models.convnets.fcn.Fcn", Forgetful)
    with pytest.raises(AssertionError, match="loading changes the model"):
        testing.check_model("fcn")


def test_training_leaves_the_callers_random_state_alone():
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    tsedge.train(testing.example_data(), settings={"kernels": 24})
    assert torch.equal(torch.get_rng_state(), before[0])
    assert np.array_equal(np.random.get_state()[1], before[1])
