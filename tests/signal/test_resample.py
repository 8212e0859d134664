"""The resampler beside scipy's: the same numbers with the same filter, and a response as good as its design allows."""

import math

import numpy as np
import pytest
from scipy import signal

from tsedge.signal.resample import CUTOFF, HALF_WIDTH, KAISER_BETA, PHASES, Resampler

# As (up, down). With these, every output lies on one of the filter's phases.
ON_PHASES = [(1, 2), (1, 3), (1, 10), (1, 100), (2, 1), (2, 3), (4, 1), (4, 5), (8, 3), (64, 1)]
# With these, the position of an output is rounded. 147 / 160 is from 48 kHz to 44.1 kHz.
BETWEEN_PHASES = [(3, 1), (3, 2), (5, 2), (3, 7), (25, 52), (147, 160), (160, 147), (100, 1)]
ALL_RATIOS = pytest.mark.parametrize(("up", "down"), ON_PHASES + BETWEEN_PHASES)


def resample(values, up, down, cuts=()):
    resampler = Resampler(down / up)
    chunks = [rows for rows in np.split(np.arange(len(values)), cuts) if len(rows)]
    parts = [resampler.push(values[rows], rows) for rows in chunks] + [resampler.finish()]
    outputs, counts = zip(*parts, strict=True)
    return np.concatenate(outputs), np.concatenate(counts)


def scipy_filter(up, down):
    """scipy's design of the same filter, at `up` times the input's rate."""
    half_taps = math.ceil(HALF_WIDTH * max(1, down / up))
    return signal.firwin(2 * half_taps * up + 1, CUTOFF / max(up, down), window=("kaiser", KAISER_BETA))


def response(frequency, up, down, resampled=lambda *arguments: resample(*arguments)[0]):
    """The complex gain for a tone, at a multiple of the lower Nyquist frequency, and the size of all else."""
    radians = np.pi * frequency * min(1, up / down)  # per input sample
    angles = radians * np.arange(120 * math.ceil(down / up))
    cosine, sine = resampled(np.float32([np.cos(angles), np.sin(angles)]).T, up, down).T
    gains = (cosine + 1j * sine) / np.exp(1j * radians * np.arange(len(sine)) * down / up)
    gains = gains[len(gains) // 4 : -len(gains) // 4]
    return gains.mean(), np.abs(gains - gains.mean()).max()


@ALL_RATIOS
def test_the_samples_are_those_of_resample_poly_to_the_very_ends(up, down, random):
    values = random.uniform(-1, 1, (1000, 3)).astype(np.float32)
    wanted = signal.resample_poly(np.float64(values), up, down, window=scipy_filter(up, down), padtype="edge")
    found, _ = resample(values, up, down)
    # scipy's filter has one more tap, and unit gain only on average over its phases.
    tolerance = 1e-3
    if (up, down) in BETWEEN_PHASES:
        tolerance += np.pi / (2 * PHASES)  # the steepest slope, over half a phase
    assert found.shape == wanted.shape
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)


@ALL_RATIOS
@pytest.mark.parametrize("length", [1, 2, 17, 320])
def test_any_chunks_give_the_same_samples_and_as_many_as_scipy(up, down, length, random):
    values = random.normal(size=(length, 2)).astype(np.float32)
    wanted, wanted_counts = resample(values, up, down)
    assert len(wanted) == len(signal.resample_poly(values, up, down))
    for cuts in (np.arange(length), np.sort(random.integers(length, size=9))):
        found, counts = resample(values, up, down, cuts)
        np.testing.assert_array_equal(found, wanted)
        np.testing.assert_array_equal(counts, wanted_counts)


@ALL_RATIOS
def test_the_pass_band_is_flat_and_without_delay(up, down):
    for frequency in np.linspace(0.05, 0.6, 6):
        gain, distortion = response(frequency, up, down)
        assert abs(gain) == pytest.approx(1, abs=1e-3)
        assert abs(np.angle(gain)) / (np.pi * frequency) < 1e-3  # samples, at the lower rate
        assert distortion < 1e-3 + np.pi * frequency / (2 * PHASES)


@ALL_RATIOS
def test_the_gain_is_that_of_scipys_design(up, down):
    frequencies = np.array([0.3, 0.7, 0.8, CUTOFF, 0.97])
    _, wanted = signal.freqz(scipy_filter(up, down), worN=np.pi * frequencies / max(up, down))
    found = [abs(response(frequency, up, down)[0]) for frequency in frequencies]
    np.testing.assert_allclose(found, np.abs(wanted), rtol=0, atol=1e-3)


@pytest.mark.parametrize(("up", "down"), [(1, 2), (1, 3), (1, 10), (2, 3), (4, 5), (3, 7), (25, 52)])
def test_what_would_alias_is_damped_at_least_as_well_as_by_scipys_default(up, down):
    def worst(frequencies, **how):
        sizes = [response(frequency, up, down, **how) for frequency in frequencies]
        return max(abs(gain) + rest for gain, rest in sizes)

    for lowest in (1.0, 1.1):
        frequencies = np.linspace(lowest, down / up, 25, endpoint=False)
        assert worst(frequencies) < worst(frequencies, resampled=signal.resample_poly)
    stop_band = np.linspace(1.2, down / up, 25, endpoint=False)
    assert worst(stop_band) < 10 ** (-60 / 20)
