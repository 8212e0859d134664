"""The grid, and the distances between grids, on the paper's worked example."""

import math

import numpy as np
import pytest
import torch

from tsedge_plugins.models.images.distances import gmdtw, gmed
from tsedge_plugins.representations import GridSettings
from tsedge_plugins.representations.grid import Grid

EXAMPLE = [0.11, 0.22, 0.44, 0.56, 0.78, 0.11, 0.22, 0, 0.44, 0.67, 0.22, 0, 1, 0.44]


def grid(values, m=5, n=7):
    return Grid(GridSettings(m, n), 1, len(values))(torch.tensor([[values]], dtype=torch.float64))


def test_the_worked_example():
    rows = ["".join(str(int(count)) for count in row) for row in grid(EXAMPLE)[0, 0]]
    assert rows == ["0000001", "0010100", "0200101", "1001010", "1011010"]


def test_distances_on_the_worked_example():
    a, b = grid(EXAMPLE), grid(np.roll(EXAMPLE, 2).tolist())
    assert gmed(a, b).item() == pytest.approx(math.sqrt(30))
    assert gmdtw(a, b).item() == pytest.approx(10.83182209)
    assert gmdtw(a.transpose(2, 3), b.transpose(2, 3)).item() == pytest.approx(4.0)


def test_borders_constants_and_raw_units():
    assert grid([0, 0.4, 0.8, 1], n=4)[0, 0].argmax(dim=0).tolist() == [4, 2, 0, 0]
    assert grid([7.0] * 14)[0, 0, 2].tolist() == [2] * 7
    assert torch.equal(grid([1000 * value - 77 for value in EXAMPLE]), grid(EXAMPLE))
    assert grid(EXAMPLE[:10], n=3).sum(dim=2).flatten().tolist() == [3, 3, 4]
