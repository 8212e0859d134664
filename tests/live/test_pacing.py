"""The rests between reads of a live source."""

import pytest

from tsedge.live.pacing import Pacer


def test_the_pacer_wakes_before_a_hop_is_complete_and_never_slows_a_replay():
    live, replay = Pacer(), Pacer()
    rests = [live.rest(8 * hop, 8, time) for hop, time in enumerate([0, 0.08, 0.16, 9.0, 9.08, 9.081], 1)]
    assert rests == pytest.approx([0, 0.075, 0.075, 0.075, 0.075, 0])
    assert not any(replay.rest(1400 * chunk, 8, chunk * 0.05) for chunk in range(1, 9))
