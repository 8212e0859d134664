"""The convolutional networks have the published layers, and their fast forms equal the plain ones."""

import pytest
import torch
from torch.nn import functional

import tsedge
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import Recipe
from tsedge_plugins.models.convnets import fused
from tsedge_plugins.models.convnets.blocks import Convolution, Disjoint, Taps
from tsedge_plugins.models.convnets.disjoint import DisjointCnn
from tsedge_plugins.models.convnets.normed_linear import NormedLinear
from tsedge_plugins.models.convnets.settings import DisjointSettings


def published_size(network):
    """The papers also count a bias before each batch normalisation, which cancels it."""
    biases = sum(len(layer.weight) for layer in network.modules() if isinstance(layer, NormedLinear))
    return sum(parameter.numel() for parameter in network.parameters()) + biases


def test_disjoint_cnn_has_the_published_layers():
    def weights(**settings):
        return published_size(DisjointCnn(DisjointSettings(**settings), (24, 51), 6))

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
    network = discover().get(tsedge.ModelSpec, model).load()(Recipe(), (24, 51), 6)
    assert published_size(network) == count


def test_same_padding_puts_the_extra_zero_after():
    taps = Taps(8)(torch.arange(1.0, 11).view(1, 10, 1))[0, :, :, 0]
    assert taps[0].tolist() == [0, 0, 0, 1, 2, 3, 4, 5]
    assert taps[-1].tolist() == [7, 8, 9, 10, 0, 0, 0, 0]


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
    monkeypatch.setattr(fused, "_CHUNK_VALUES_PER_THREAD", 0)  # many chunks, and a last one of a single row
    torch.manual_seed(0)
    block, x = Disjoint(3, 5, 32, 6).train(), torch.randn(3, 395, 3, requires_grad=True)
    first = block.temporal.linear
    wide = functional.conv2d(x[:, None], first.weight[:, None, :, None], padding="same")
    wide = functional.elu(functional.batch_norm(wide, None, None, first.norm.weight, first.norm.bias, True, eps=1e-3))
    plain = block.spatial(wide.permute(0, 2, 3, 1).flatten(2))
    at_once = block(x)
    torch.testing.assert_close(at_once, plain, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(plain)
    gradients = [torch.autograd.grad(result, [x, *block.parameters()], direction) for result in (at_once, plain)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)
