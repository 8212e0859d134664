"""The changes that make invented classes."""

import pytest
import torch

from tsedge_plugins.layers.invented import draw_changes


@pytest.mark.parametrize(("channels", "count"), [(1, 5), (3, 17), (12, 30)])
def test_every_change_alters_a_window_but_keeps_its_energy(channels, count):
    torch.manual_seed(0)
    x = torch.randn(2, channels, 15)
    changes = draw_changes(channels, most=100, device=x.device)
    assert len(changes) == count
    for change in changes:
        changed = change(x)
        assert not torch.allclose(changed, x)
        torch.testing.assert_close(changed.square().sum(dim=(1, 2)), x.square().sum(dim=(1, 2)))
    assert len(draw_changes(channels, most=3, device=x.device)) == 3
