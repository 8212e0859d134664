"""Settles the rate that all recordings are brought to, and the unit of their timestamps."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.clock import ticks_to_measure, usual_clock
from tsedge.signal.rates import same_rate
from tsedge.signal.time_units import SECONDS, Guess, guess, known_scale

_RATE_DIGITS = 4  # significant digits of a measured rate
_TICKS_FOR_UNIT = 1000  # the first so many timestamps show whether they count from the epoch, and in what unit


@dataclass(frozen=True)
class Settled:
    recordings: Sequence[Recording]  # with the unit of their timestamps, where that is certain
    inputs: Inputs
    guess: Guess | None = None  # of the unit, where the rate rests on one


@dataclass(frozen=True)
class _Clock:
    """What the timestamps of one recording show, or its file states."""

    rate: float | None = None  # Hz
    scale: float | None = None  # seconds per tick, unless it is only guessed
    guess: Guess | None = None
    is_stated: bool = False  # the file gives the rate, and no timestamps


def settle(recordings: Sequence[Recording], purpose: Purpose) -> Settled:
    """The rate is the model's, or --rate, or else the one at which most of the recorded time was sampled."""
    if purpose.model:
        return Settled(recordings, purpose.model.inputs)

    options = purpose.options
    clocks = [_measure(recording, options) for recording in recordings]
    with_scales = [_with_scale(recording, clock.scale) for recording, clock in zip(recordings, clocks, strict=True)]
    example = next((recording for recording in recordings if recording.channels), recordings[0])
    inputs = Inputs(example.channel_names, rate=options.rate, columns=example.columns)
    usual = _at_commonest_rate(recordings, clocks)
    if not usual:
        return Settled(with_scales, inputs)

    stated = [clock.rate for clock in usual if clock.rate and clock.is_stated]
    if options.rate is None and stated:
        inputs = replace(inputs, rate=statistics.mode(stated))
    elif options.rate is None:
        median = np.median([clock.rate for clock in usual if clock.rate])
        inputs = replace(inputs, rate=float(f"{median:.{_RATE_DIGITS}g}"))
    known_scales = [clock.scale for clock in usual if clock.scale]
    if known_scales:  # these recordings bear the rate out, whatever was guessed for others
        return Settled(with_scales, replace(inputs, time_scale=known_scales[0]))
    if stated:
        return Settled(with_scales, inputs)
    guesses = [clock.guess for clock in usual if clock.guess]
    most_doubtful = max(guesses, key=lambda one: one.rival is not None)
    return Settled(with_scales, replace(inputs, time_scale=SECONDS[most_doubtful.unit]), most_doubtful)


def _at_commonest_rate(recordings: Sequence[Recording], clocks: Sequence[_Clock]) -> list[_Clock]:
    """The clocks, slowest first, of the rate that most of the recorded time has; of two such rates, the lower."""
    rates_and_positions = sorted((clock.rate, position) for position, clock in enumerate(clocks) if clock.rate)
    if not rates_and_positions:
        return []
    milliseconds_at: Counter[float] = Counter()
    for rate, position in rates_and_positions:
        alike = next((other for other in milliseconds_at if same_rate(rate, other)), rate)
        seconds = len(recordings[position].values) / rate
        milliseconds_at[alike] += round(seconds * 1000)
    commonest = max(milliseconds_at, key=lambda rate: milliseconds_at[rate])
    return [clocks[position] for rate, position in rates_and_positions if same_rate(rate, commonest)]


def _measure(recording: Recording, options: ReadOptions) -> _Clock:
    times = recording.times
    if recording.whole:
        return _Clock()
    if times is None:
        return _Clock(rate=recording.rate, is_stated=recording.rate is not None)
    usual = usual_clock(ticks_to_measure(times.ticks, recording.values))
    if usual is None:
        return _Clock(scale=times.scale)
    try:
        scale = known_scale(times.column, times.ticks[:_TICKS_FOR_UNIT], usual.period, options, None)
    except TsedgeError as error:
        raise TsedgeError(f"{recording.name}: {error}") from None
    if scale:
        return _Clock(rate=1 / (usual.period * scale), scale=scale)
    guessed = guess(times.column, usual.period, len(times.ticks))
    return _Clock(rate=guessed.rate, guess=guessed) if guessed else _Clock()


def _with_scale(recording: Recording, scale: float | None) -> Recording:
    if recording.times is None:
        return recording
    return replace(recording, times=replace(recording.times, scale=scale))
