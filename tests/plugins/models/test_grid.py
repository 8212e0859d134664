import itertools
import math

import numpy as np
import pytest
import torch

import tsedge
from tsedge import testing
from tsedge_plugins.models.images.grid_1nn import gmdtw, gmed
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


@pytest.mark.parametrize("m", [1, 2, 3, 7])
def test_gmdtw_against_the_recurrence(m, random):
    a, b = random.integers(0, 4, (3, 2, m, 4)), random.integers(0, 4, (5, 2, m, 4))
    found = gmdtw(torch.tensor(a).float(), torch.tensor(b).float())
    for x, y in itertools.product(range(3), range(5)):
        table = np.full((m + 1, m + 1), np.inf)
        table[0, 0] = 0
        for i, j in itertools.product(range(m), repeat=2):
            table[i + 1, j + 1] = np.linalg.norm(a[x, :, i] - b[y, :, j]) + min(
                table[i, j], table[i + 1, j], table[i, j + 1]
            )
        assert found[x, y].item() == pytest.approx(table[m, m], rel=1e-5)


def test_borders_constants_and_raw_units():
    assert grid([0, 0.4, 0.8, 1], n=4)[0, 0].argmax(dim=0).tolist() == [4, 2, 0, 0]
    assert grid([7.0] * 14)[0, 0, 2].tolist() == [2] * 7
    assert torch.equal(grid([1000 * value - 77 for value in EXAMPLE]), grid(EXAMPLE))
    assert grid(EXAMPLE[:10], n=3).sum(dim=2).flatten().tolist() == [3, 3, 4]


def test_the_search_compares_every_candidate_and_the_first_best_wins():
    x, y = testing.example_data(1, 60, "ab" * 8)
    chosen = tsedge.train((x, y), test=(x, y), model="grid-1nn").record.method.representation.settings

    def errors(size):
        grids = Grid(GridSettings(*size), 1, 60)(torch.tensor(x)).flatten(1)
        return (y[(torch.cdist(grids, grids) + 1e9 * torch.eye(16)).argmin(dim=1)] != y).sum()

    m, n = min(itertools.product(range(5, 36, 5), range(5, 31, 5)), key=errors)
    assert (chosen["m"], chosen["n"]) == min(itertools.product(range(m - 4, m + 5), range(n - 4, n + 5)), key=errors)


def test_a_tie_goes_to_the_earliest_neighbour():
    x = np.array([[EXAMPLE]] * 2 + [[EXAMPLE[::-1]]], np.float32)
    data = x, ["z", "a", "a"]
    assert tsedge.train(data, test=data, model="grid-1nn", settings={"m": 5, "n": 7}).predict(x[:1]) == ["z"]
