"""Distances between grids: GMED and GMDTW (Ye et al. 2018). A grid is (planes, m, n)."""

import torch
from torch import Tensor
from torch.nn import functional

FAR = 1e12  # stands in for an infinite distance, and unlike infinity gives 0 when multiplied by 0


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Between all rows of `a` and of `b`. For counts this is exact, so ties are true ties."""
    squared_norms_a = a.square().sum(dim=1, keepdim=True)
    squared_norms_b = b.square().sum(dim=1)
    return (squared_norms_a + squared_norms_b - 2 * a @ b.T).clamp(min=0)


def gmed(a: Tensor, b: Tensor) -> Tensor:
    """(A, B): the Euclidean distance between each of A grids and each of B."""
    return squared_distances(a.flatten(1), b.flatten(1)).sqrt()


def gmdtw(a: Tensor, b: Tensor) -> Tensor:
    """(A, B): dynamic time warping over the m rows of each pair of grids, with the Euclidean distance as the cost.

    The table is total[i, j] = cost[i, j] + min(total[i - 1, j], total[i, j - 1], total[i - 1, j - 1]). A cell needs
    only the two anti-diagonals before its own, so a whole anti-diagonal is computed at a time.
    """
    m = a.shape[2]
    costs = _row_distances(a, b)  # (A, m × m, B)
    # In the flattened table, cell [i + 1, j - 1] lies this far after cell [i, j].
    diagonal_stride = max(1, m - 1)

    # An anti-diagonal is kept as (A, m + 1, B). Its cell in row i is entry i + 1, and cells outside the table are FAR.
    last = None
    second_last = None
    for diagonal in range(2 * m - 1):
        first_row = max(0, diagonal - m + 1)
        last_row = min(diagonal, m - 1)
        first_cell = first_row * m + (diagonal - first_row)
        last_cell = last_row * m + (diagonal - last_row)
        totals = costs[:, first_cell : last_cell + 1 : diagonal_stride]
        if last is not None:
            rows_above = slice(first_row, last_row + 1)
            same_rows = slice(first_row + 1, last_row + 2)
            cheapest = torch.minimum(last[:, rows_above], last[:, same_rows])
            if second_last is not None:
                cheapest = torch.minimum(cheapest, second_last[:, rows_above])
            totals = totals + cheapest
        second_last = last
        last = functional.pad(totals, (0, 0, first_row + 1, m - 1 - last_row), value=FAR)
    return totals[:, 0]


def _row_distances(a: Tensor, b: Tensor) -> Tensor:
    """(A, m × m, B), where entry i × m + j is between row i of a grid of `a` and row j of one of `b`."""
    b_count, _, m, _ = b.shape
    rows_a = a.transpose(1, 2).flatten(2)  # (A, m, planes × n)
    rows_b = b.permute(2, 0, 1, 3).flatten(2)  # (m, B, planes × n)
    distances = squared_distances(rows_a.flatten(0, 1), rows_b.flatten(0, 1)).sqrt()  # (A × m, m × B)
    return distances.view(-1, m * m, b_count)
