"""The transformer on tokens."""

import torch

from tsedge_plugins.models.attention.settings import AttentionSettings
from tsedge_plugins.models.attention.transformer import Attention, TransformerLayer


def test_attention_is_the_standard_one():
    torch.manual_seed(0)
    ours = TransformerLayer(AttentionSettings(), 64).eval()
    theirs = torch.nn.MultiheadAttention(64, 4, bias=False, batch_first=True)
    theirs.in_proj_weight = ours.project.weight
    theirs.out_proj.weight = ours.merge.weight
    x = torch.randn(2, 7, 64)
    torch.testing.assert_close(ours.attend(x), theirs(x, x, x)[0])


def test_positions_start_as_a_ramp_and_no_relu_comes_before_the_log_softmax():
    network = Attention(AttentionSettings(), (5, 8), 3).eval()
    torch.testing.assert_close(network.body[0].table[:, 3], torch.tensor([-0.2, -0.1, 0, 0.1, 0.2]))
    torch.testing.assert_close(network(torch.randn(2, 5, 8)).exp().sum(dim=1), torch.ones(2))
    assert not any(isinstance(layer, torch.nn.ReLU) for layer in network.modules())
