"""The triplet loss."""

import pytest
import torch

from tsedge_plugins.layers.triplets import triplet_loss


@pytest.mark.parametrize("mining", ["hard", "semi-hard"])
def test_triplet_loss_against_a_loop_over_all_pairs(mining):
    torch.manual_seed(0)
    x = torch.randn(12, 3)
    targets = torch.tensor([0, 0, 0, 5, 5, 5, 5, 2, 2, 2, 2, 9])
    distances = torch.cdist(x, x).square()
    losses = []
    for anchor, positive in (targets[:, None] == targets).nonzero().tolist():
        if anchor == positive:
            continue
        negatives = distances[anchor, targets != targets[anchor]]
        beyond = negatives[negatives > distances[anchor, positive]]
        if mining == "hard":
            negative = negatives.min()
        elif len(beyond):
            negative = beyond.min()
        else:
            negative = negatives.max()
        losses.append((distances[anchor, positive] - negative + 0.5).relu())
    torch.testing.assert_close(triplet_loss(x, targets, 0.5, mining), torch.stack(losses).mean())
    assert triplet_loss(x, torch.zeros(12), 0.5, mining) == triplet_loss(x, torch.arange(12), 0.5, mining) == 0
