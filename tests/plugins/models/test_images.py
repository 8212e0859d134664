"""grid-1nn and cnn."""

import itertools

import numpy as np
import pytest
import torch

import tsedge
from tsedge import testing
from tsedge_plugins.models.images.distances import gmdtw
from tsedge_plugins.representations import GridSettings
from tsedge_plugins.representations.grid import Grid


@pytest.mark.parametrize("m", [1, 2, 3, 7])
def test_gmdtw_against_the_recurrence(m, random):
    a, b = random.integers(0, 4, (3, 2, m, 4)), random.integers(0, 4, (5, 2, m, 4))
    found = gmdtw(torch.tensor(a).float(), torch.tensor(b).float())
    for x, y in itertools.product(range(3), range(5)):
        table = np.full((m + 1, m + 1), np.inf)
        table[0, 0] = 0
        for i, j in itertools.product(range(m), repeat=2):
            cost = np.linalg.norm(a[x, :, i] - b[y, :, j])
            table[i + 1, j + 1] = cost + min(table[i, j], table[i + 1, j], table[i, j + 1])
        assert found[x, y].item() == pytest.approx(table[m, m], rel=1e-5)


def test_the_search_compares_every_candidate_and_the_first_best_wins():
    x, y = testing.example_data(1, 60, "ab" * 8)
    chosen = tsedge.train((x, y), test=(x, y), model="grid-1nn").record.method.representation.settings

    def errors(size):
        grids = Grid(GridSettings(*size), 1, 60)(torch.tensor(x)).flatten(1)
        return (y[(torch.cdist(grids, grids) + 1e9 * torch.eye(16)).argmin(dim=1)] != y).sum()

    m, n = min(itertools.product(range(5, 36, 5), range(5, 31, 5)), key=errors)
    assert (chosen["m"], chosen["n"]) == min(itertools.product(range(m - 4, m + 5), range(n - 4, n + 5)), key=errors)


def test_a_tie_goes_to_the_earliest_neighbour():
    rising = np.linspace(0, 1, 14)
    x = np.array([[rising], [rising], [rising[::-1]]], np.float32)
    data = x, ["z", "a", "a"]
    assert tsedge.train(data, test=data, model="grid-1nn", settings={"m": 5, "n": 7}).predict(x[:1]) == ["z"]


def test_cnn_names_the_image_size_that_it_needs():
    with pytest.raises(tsedge.TsedgeError, match="at least 10×10"):
        tsedge.train(testing.example_data(), model="cnn", settings={"m": 5})
