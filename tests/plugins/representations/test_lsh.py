"""The tokens from locality-sensitive hashes."""

import pytest
import torch

import tsedge
from tsedge import testing
from tsedge_plugins.representations import LshSettings
from tsedge_plugins.representations.lsh import Lsh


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
