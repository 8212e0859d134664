"""The triplet-loss embedder."""

import torch

import tsedge
from tsedge import testing
from tsedge_plugins.models.siamese.embedder import Siamese
from tsedge_plugins.models.siamese.settings import SiameseSettings


def test_siamese_trains_and_its_embeddings_have_unit_length():
    network = Siamese(SiameseSettings(), (1, 12, 12), 2).eval()
    network.projection.bias.data.fill_(-5)
    torch.testing.assert_close(network.embed(torch.zeros(1, 1, 12, 12)).norm(), torch.tensor(1.0))
    settings = {"epochs": 40, "invented": 0, "warp": 0}
    curve = tsedge.train(testing.example_data(), model="siamese", settings=settings).record.curves["triplet"]
    assert curve[-1] < curve[0] / 2
