"""The standardisation of each channel."""

import torch

import tsedge
from tsedge.testing import example_data


def test_channels_are_standardised_however_far_from_zero_and_constant_ones_are_ignored():
    x, y = example_data(channels=3)
    x[:, 1] += 1e6
    x[:, 2] = 7
    series = tsedge.train((x, y), test=(x, y), settings={"kernels": 24}).predictor.representation
    deviation, mean = torch.std_mean(series(torch.tensor(x)), dim=(0, 2), correction=0)
    torch.testing.assert_close(deviation, torch.tensor([1.0, 1, 0]), atol=1e-4, rtol=0)
    torch.testing.assert_close(mean, torch.zeros(3), atol=1e-2, rtol=0)
    assert not series(torch.tensor(x + 1))[:, 2].any()
