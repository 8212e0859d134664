"""The unit of timestamps whose column does not name one.

A unit is taken where the stamps or a known rate bear it out. Training without either guesses from the size of the
steps, and says so. Data for a model is never resampled on such a guess.

A tick is the unit in which a column counts, a scale is the seconds in a tick, and a step is the ticks from one
sample to the next.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.dates import DAY, HOUR, MINUTE
from tsedge.signal.rates import SAME_RATE

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}  # the scale of each unit
EPOCH_DATES = (9e8, 4e9)  # the years 1998 to 2096, in seconds since 1970

_NEXT_SMALLER_UNIT = {"s": "ms", "ms": "us", "us": "ns"}
_UNIT_FACTOR = 1000  # from one unit to the next

# Telling dates from other numbers.
_SPREADSHEET_DATES = (20_000.0, 80_000.0)  # the years 1954 to 2119, in days since 1900
_MAX_SPREADSHEET_STEP = 5e-5  # days, about 4 s; a longer step needs a column that is named as a date
_MAX_EPOCH_STEP = 60.0  # seconds; with longer steps, the numbers may be a device's uptime in a smaller unit

# Factors by which the rate that a unit gives may differ from the known rate.
_OSCILLATOR_FACTOR = 1.15  # a sensor's own oscillator may be this far off the rate that it is set to
_COUNTER_FACTOR = 1 + SAME_RATE  # for steps of 1, which may just count the rows
_NEAR_FACTOR = 16.0  # a rate this near rules out the other units, minutes among them
_RESAMPLING_FACTOR = 8.0  # in training, a --rate this near to a unit's may be a request to resample

# Guessing.
_MAX_MILLISECOND_STEP = 2000  # ticks; longer steps are taken for microseconds
_MIN_NANOSECOND_STEP = 1e6  # ticks; shorter steps are taken for microseconds
_MIN_USUAL_RATE = 19.0  # Hz; a thousand times a slower rate is an ordinary one for vibration
_AUDIO_RATES = (22_050, 24_000, 25_600, 44_100, 48_000, 51_200, 96_000)  # Hz
_AUDIO_RATE_TOLERANCE = 0.002  # relative
_MIN_RECORDING_SECONDS = 0.1  # a unit in which the recording is shorter is not the right one

_SUGGESTED_UNITS = 2  # in the message about an unknown unit


@dataclass(frozen=True)
class TimeColumn:
    """What a table says of its timestamps."""

    name: str = "time"
    scale: float | None = None  # seconds per tick
    form: str | None = None  # how its dates are written; None for plain numbers


@dataclass(frozen=True)
class Guess:
    """A unit that nothing but the size of the steps speaks for."""

    column: str
    unit: str
    rate: float  # Hz, if the stamps are in `unit`
    rival: str | None  # the next smaller unit, where that is as likely

    def __str__(self) -> str:
        advice = f"--time-unit {self.rival} gives {self.rate:.4g} kHz" if self.rival else "if not, give --time-unit"
        return f"guessing that column {quoted(self.column)} is in {self.unit} ({advice})"


class UnknownUnit(TsedgeError):
    """The stamps give the known rate in no unit."""


def known_scale(
    column: TimeColumn, ticks: Array, step: float, reading: ReadOptions, expected: Inputs | None
) -> float | None:
    """Seconds per tick, for stamps that are `step` apart. None where nothing tells, and no rate depends on it.

    `expected` is None in training. The order of the rules is that of the table in docs/time.md.
    """
    if column.scale:
        return column.scale
    if reading.time_unit:
        return SECONDS[reading.time_unit]

    date_scale = _date_scale(column, ticks, step)
    rate = reading.rate
    if rate is None and expected:
        rate = expected.rate
    if rate is None:
        return date_scale
    if reading.rate and _counts_rows(step) and not date_scale:
        return 1 / reading.rate

    scale = _scale_at_rate(step, rate, expected) or date_scale or _scale_near_rate(ticks, step, rate, expected)
    if scale:
        return scale

    # In training, --rate can also ask for resampling, so there it settles nothing that a unit would explain.
    may_ask_to_resample = expected is None and _first_giving_rate(SECONDS.values(), step, rate, _RESAMPLING_FACTOR)
    if reading.rate and not may_ask_to_resample:
        return 1 / (step * reading.rate)
    raise _unknown_unit(column, step, rate, expected)


def _scale_at_rate(step: float, rate: float, expected: Inputs | None) -> float | None:
    """The scale that gives this very rate: that of the training data, or a unit's."""
    scales = list(SECONDS.values())
    if expected and expected.time_scale:
        scales.insert(0, expected.time_scale)
    factor = _COUNTER_FACTOR if _counts_rows(step) else _OSCILLATOR_FACTOR
    return _first_giving_rate(scales, step, rate, factor)


def _scale_near_rate(ticks: Array, step: float, rate: float, expected: Inputs | None) -> float | None:
    """The scale of a unit that gives roughly this rate, if something else speaks for it too."""
    scales = []
    if expected and expected.time_unit:
        scales.append(SECONDS[expected.time_unit])
    # Whole numbers may count the ticks of any timer. Numbers with decimals are in a unit of time.
    if np.any(ticks != np.round(ticks)):
        scales += SECONDS.values()
    return _first_giving_rate(scales, step, rate, _NEAR_FACTOR)


def _first_giving_rate(scales: Iterable[float], step: float, rate: float, factor: float) -> float | None:
    """The first scale at which steps of this size come within `factor` of the rate."""
    for scale in scales:
        if 1 / factor <= step * scale * rate <= factor:
            return scale
    return None


def _counts_rows(step: float) -> bool:
    return math.isclose(step, 1)


def _date_scale(column: TimeColumn, ticks: Array, step: float) -> float | None:
    """The scale of numbers that are dates of our time."""
    middle = float(ticks[len(ticks) // 2])

    earliest, latest = _SPREADSHEET_DATES
    max_step = 1 if "date" in column.name.lower() else _MAX_SPREADSHEET_STEP
    if earliest < middle < latest and step < max_step:
        return DAY

    earliest, latest = EPOCH_DATES
    for scale in SECONDS.values():
        if earliest < middle * scale < latest and _is_step_between_dates(step * scale):
            return scale
    return None


def _is_step_between_dates(seconds: float) -> bool:
    """Whether a logger would leave this long between samples: a short time, or whole minutes up to an hour."""
    if seconds <= _MAX_EPOCH_STEP:
        return True
    return seconds <= HOUR and round(seconds) % MINUTE == 0


def _unknown_unit(column: TimeColumn, step: float, rate: float, expected: Inputs | None) -> UnknownUnit:
    def distance_from_rate(unit: str) -> float:
        return abs(math.log(step * SECONDS[unit] * rate))

    nearest = sorted(SECONDS, key=distance_from_rate)[:_SUGGESTED_UNITS]
    options = " or ".join(f"--time-unit {unit} ({_rate_in(unit, step):.4g} Hz)" for unit in nearest)
    if expected:
        wanted = f"the expected {rate:g} Hz"
        otherwise = f"the rate of the samples, as in --rate {rate:g}"
    else:
        wanted = f"--rate {rate:g}"
        otherwise = "--time none"
    return UnknownUnit(
        f"column {quoted(column.name)} names no unit, and its steps of {step:.4g} give {wanted} in none. "
        f"Give {options}; or, if it counts something else, {otherwise}"
    )


def guess(column: TimeColumn, step: float, count: int) -> Guess | None:
    """The likeliest unit of `count` stamps that are `step` apart. None for a counter, which gives no rate."""
    if _counts_rows(step):
        return None
    unit = _likeliest_unit(step)
    rate = _rate_in(unit, step)
    rival = _NEXT_SMALLER_UNIT.get(unit) if _may_be_in_smaller_unit(rate, count) else None
    return Guess(column=column.name, unit=unit, rate=rate, rival=rival)


def _likeliest_unit(step: float) -> str:
    if step < 1:
        return "s"
    if step <= _MAX_MILLISECOND_STEP:
        return "ms"
    if step < _MIN_NANOSECOND_STEP:
        return "us"
    return "ns"


def _may_be_in_smaller_unit(rate: float, count: int) -> bool:
    """Whether `count` samples that seem to come at `rate` may as well come a thousand times faster."""
    faster = _UNIT_FACTOR * rate
    if count / faster < _MIN_RECORDING_SECONDS:
        return False
    is_audio_rate = any(math.isclose(faster, audio, rel_tol=_AUDIO_RATE_TOLERANCE) for audio in _AUDIO_RATES)
    return rate < _MIN_USUAL_RATE or is_audio_rate


def _rate_in(unit: str, step: float) -> float:
    return 1 / (step * SECONDS[unit])
