"""Clocks, holes, gaps and resampling."""

import numpy as np
import pytest

from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.clock import measure
from tsedge.signal.conditioner import Conditioner
from tsedge.signal.time_units import TimeColumn
from tsedge.signal.timeline import Timeline

NAN = np.nan


def stretches(conditioner, values, ticks=None, cuts=()):
    """The count and values of each sample of each unbroken stretch."""
    timeline, pieces = Timeline(TimeColumn(), ReadOptions(), Inputs(("x", "y")[: values.shape[1]])), []
    for at in np.split(np.arange(len(values)), cuts):
        if ticks is None:
            pieces += conditioner.push(values[at])
        for stretch in [] if ticks is None else timeline.push(values[at], ticks[at]):
            pieces += conditioner.push(stretch.rows.values, stretch.lost)
    for stretch in timeline.finish():
        pieces += conditioner.push(stretch.rows.values, stretch.lost)
    found = []
    for piece in pieces + conditioner.finish():
        found += [[]] * piece.fresh
        found[-1] = found[-1] + list(zip(piece.counts.tolist(), piece.values.tolist(), strict=True))
    return found


def test_four_missing_samples_are_a_hole_and_five_a_gap():
    values = np.float32([NAN, 1, NAN, np.inf, 1e30, NAN, 2, NAN, NAN, NAN, NAN, NAN, 3, NAN])[:, None]
    assert stretches(Conditioner(), values) == [
        [(2, [1]), (3, [1]), (4, [1]), (5, [1]), (6, [1]), (7, [2])],
        [(13, [3])],
    ]
    assert stretches(Conditioner(), np.float32([[1, 2], [NAN, 3], [4, 5]])) == [[(1, [1, 2]), (2, [1, 3]), (3, [4, 5])]]


def test_timestamps_reveal_holes_gaps_and_jumps_back():
    ticks = np.r_[0:50, 54:100, 105:150, 120:140] * 10.0
    found = stretches(Conditioner(), np.arange(len(ticks), dtype=np.float32)[:, None], ticks)
    assert list(map(len, found)) == [100, 45, 20]
    assert found[0][49:55] == [(50, [49])] * 5 + [(51, [50])]


@pytest.mark.parametrize("kind", ["jitter", "packets", "coarse", "rounded"])
def test_an_unsteady_clock_loses_and_invents_no_samples(kind, random):
    true = np.arange(4000) * 15.625
    ticks = {
        "jitter": np.sort(true + random.exponential(15, 4000)),
        "packets": np.repeat(true[::20] + random.uniform(0, 30, 200), 20),
        "coarse": true // 1000 * 1000,
        "rounded": true.round(),
    }[kind]
    ticks[2000:] += 60_000
    clock = measure(ticks)
    assert clock.period == pytest.approx(15.625, rel=0.02)
    assert list(map(len, stretches(Conditioner(), np.zeros((4000, 1), np.float32), ticks))) == [2000, 2000]


@pytest.mark.parametrize("ratio", [0.37, 0.5, 1.3, 4.0])
def test_resampling_keeps_a_slow_wave(ratio):
    (found,) = stretches(Conditioner(ratio=ratio), np.float32(5 + np.sin(np.arange(1000) * 0.2))[:, None])
    values = np.array([value for _, (value,) in found])
    assert len(values) == np.ceil(1000 / ratio)
    np.testing.assert_allclose(values[30:-30], 5 + np.sin(np.arange(len(values)) * ratio * 0.2)[30:-30], atol=2e-3)


def test_downsampling_removes_what_would_alias():
    (found,) = stretches(Conditioner(ratio=4.0), np.float32(np.sin(np.arange(1000) * 1.4))[:, None])
    assert np.abs([value for _, value in found[10:-10]]).max() < 2e-3


@pytest.mark.parametrize("seed", range(30))
def test_chunking_changes_nothing(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(300, 2)).astype(np.float32)
    for start in random.integers(300, size=8):
        values[start : start + random.integers(1, 8), random.integers(2)] = NAN
    ticks = np.cumsum(random.choice([1.0, 3, 9], 300, p=[0.96, 0.03, 0.01])) if seed % 2 else None
    ratio = random.choice([1, 1, 0.7, 2.5])
    whole = Conditioner(ratio)
    wanted = stretches(whole, values, ticks)
    for cuts in (np.arange(300), np.sort(random.integers(300, size=40))):
        chunked = Conditioner(ratio)
        assert stretches(chunked, values, ticks, cuts) == wanted
        assert (chunked.gaps, chunked.missing) == (whole.gaps, whole.missing)
