"""The matrix product through oneDNN."""

import pytest
import torch

from tsedge_plugins.layers.product import product


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_product_is_the_matrix_product_for_any_layout(dtype):
    torch.manual_seed(0)
    wide = torch.randn(40, 40, dtype=dtype)
    layouts = [wide[:20, :20], wide[:20, :20].T, wide[::2, ::2], wide[:20, :20].clone(), wide[:20, :20].clone().T]
    for matrix in [*layouts, wide[:20, :1], wide[0, :20, None]]:
        for x in [*layouts, wide.view(4, 20, 20), wide[:0, :20]]:
            torch.testing.assert_close(product(x, matrix), x @ matrix)
    torch.testing.assert_close(product(wide[:, :1], wide[:1]), wide[:, :1] @ wide[:1])
    x = wide.clone().requires_grad_()
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), x) for result in (product(x, wide), x @ wide)))
