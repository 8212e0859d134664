"""Settles the rate of training data, and the unit of its timestamps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.read_options import ReadOptions
from tsedge.signal.time_units import SECONDS, Guess, guess, known_scale
from tsedge.signal.timing import same_rate, tidied, usual_clock


@dataclass(frozen=True)
class Measured:
    """What the timestamps of one recording show."""

    rate: float | None = None  # Hz
    scale: float | None = None  # seconds per tick, unless it is only guessed
    guess: Guess | None = None


@dataclass(frozen=True)
class Settled:
    rate: float | None  # that all recordings are brought to
    time_scale: float | None  # seconds per tick of the recordings at that rate
    guess: Guess | None  # on which that rate rests
    scales: tuple[float | None, ...]  # of each recording, unless it is only guessed


def settle(recordings: Sequence[Recording], reading: ReadOptions) -> Settled:
    """Without --rate, the rate is the one at which most of the recorded time was sampled; of two, the lower."""
    measured = [_measure(one, reading) for one in recordings]
    scales = tuple(one.scale for one in measured)
    rated = sorted((one.rate, at) for at, one in enumerate(measured) if one.rate)
    if not rated:
        return Settled(reading.rate, None, None, scales)
    milliseconds: Counter[float] = Counter()
    for rate, at in rated:
        alike = next((other for other in milliseconds if same_rate(rate, other)), rate)
        milliseconds[alike] += round(len(recordings[at].values) / rate * 1000)
    commonest = milliseconds.most_common(1)[0][0]
    usual = [measured[at] for rate, at in rated if same_rate(rate, commonest)]
    rate = reading.rate or float(f"{np.median([one.rate or 0 for one in usual]):.4g}")
    guesses = [one.guess for one in usual if one.guess]
    if len(guesses) < len(usual):  # recordings with a known unit bear the rate out
        return Settled(rate, next(one.scale for one in usual if one.scale), None, scales)
    most_doubtful = max(guesses, key=lambda one: one.rival is not None)
    return Settled(rate, SECONDS[most_doubtful.unit], most_doubtful, scales)


def _measure(recording: Recording, reading: ReadOptions) -> Measured:
    times = recording.times
    if times is None or recording.whole:
        return Measured()
    clock = usual_clock(tidied(times.ticks, recording.values))
    if clock is None:
        return Measured(scale=times.scale)
    try:
        scale = known_scale(times.column, times.ticks[:1000], clock.period, reading, None)
    except TsedgeError as error:
        raise TsedgeError(f"{recording.name}: {error}") from None
    if scale:
        return Measured(1 / (clock.period * scale), scale)
    guessed = guess(times.column, clock.period, len(times.ticks))
    return Measured(guessed.rate if guessed else None, guess=guessed)
