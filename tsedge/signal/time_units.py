"""The unit of timestamps whose column does not name one.

A unit is taken where the stamps or a known rate bear it out. Training without either guesses from the size of the
steps, and says so. Data for a model is never resampled on such a guess.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.timing import SAME_RATE

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
EPOCH_DATES = (9e8, 4e9)  # the times of our days, in seconds since 1970

_DAY = 86_400.0  # seconds
_SPREADSHEET_DATES = (20_000, 80_000)  # days since 1900
_LONGEST_EPOCH_STEP = 60.0  # seconds. With longer steps, the numbers may be a device's uptime in a smaller unit.
_MATCHING = 1.15  # the factor by which a sensor's own oscillator may be off the rate that it is set to
_NEAR = 16.0  # the factor within which a rate rules out the other units, minutes among them
_SLOWEST_USUAL_RATE = 19.0  # Hz. A thousand times less than a slower rate is an ordinary one for vibration.
_AUDIO_RATES = (22_050, 24_000, 25_600, 44_100, 48_000, 51_200, 96_000)  # Hz
_SHORTEST_RECORDING = 0.1  # seconds


@dataclass(frozen=True)
class TimeColumn:
    """What a table says of its timestamps."""

    name: str = "time"
    scale: float | None = None  # seconds per tick
    form: str | None = None  # of dates


@dataclass(frozen=True)
class Guess:
    """A unit that nothing but the size of the steps speaks for."""

    column: str
    unit: str
    rate: float  # Hz, in that unit
    rival: str | None  # the next smaller unit, where that is as likely

    def __str__(self) -> str:
        other = f"--time-unit {self.rival} gives {self.rate:.4g} kHz" if self.rival else "if not, give --time-unit"
        return f"guessing that column {quoted(self.column)} is in {self.unit} ({other})"


class UnknownUnit(TsedgeError):
    pass


def known_scale(
    column: TimeColumn, ticks: Array, step: float, reading: ReadOptions, expected: Inputs | None
) -> float | None:
    """Seconds per tick, for stamps that are `step` apart. None where nothing tells, and no rate depends on it."""
    if column.scale:
        return column.scale
    if reading.time_unit:
        return SECONDS[reading.time_unit]
    dated = _date_scale(column, ticks, step)
    rate = reading.rate or (expected.rate if expected else None)
    if rate is None:
        return dated
    if reading.rate and _counts_rows(step) and not dated:
        return 1 / reading.rate

    def giving_rate(scales: Iterable[float | None], within: float) -> float | None:
        return next((scale for scale in scales if scale and 1 / within <= step * scale * rate <= within), None)

    as_in_training = expected.time_scale if expected else None
    said_in_training = SECONDS[expected.time_unit] if expected and expected.time_unit else None
    # Whole numbers may count the ticks of any timer. Numbers with decimals are in a unit of time.
    has_decimals = bool(np.any(ticks != np.round(ticks)))
    scale = (
        giving_rate([as_in_training, *SECONDS.values()], 1 + SAME_RATE if _counts_rows(step) else _MATCHING)
        or dated
        or giving_rate([said_in_training], _NEAR)
        or giving_rate(SECONDS.values() if has_decimals else [], _NEAR)
    )
    if scale:
        return scale
    # In training, --rate can also ask for resampling, so there it settles nothing that a unit would explain.
    if reading.rate and (expected or not giving_rate(SECONDS.values(), _NEAR / 2)):
        return 1 / (step * reading.rate)
    raise _unknown_unit(column, step, rate, for_model=expected is not None)


def guess(column: TimeColumn, step: float, count: int) -> Guess | None:
    """The likeliest unit of `count` stamps that are `step` apart. None for a counter, which gives no rate."""
    if _counts_rows(step):
        return None
    units = list(SECONDS)
    at = 0 if step < 1 else 1 if step <= 2000 else 2 if step < 1e6 else 3
    rate = 1 / (step * SECONDS[units[at]])
    faster = 1000 * rate
    plausible = rate < _SLOWEST_USUAL_RATE or any(math.isclose(faster, one, rel_tol=0.002) for one in _AUDIO_RATES)
    has_rival = plausible and count / faster >= _SHORTEST_RECORDING and at + 1 < len(units)
    return Guess(column.name, units[at], rate, units[at + 1] if has_rival else None)


def _counts_rows(step: float) -> bool:
    return math.isclose(step, 1)


def _date_scale(column: TimeColumn, ticks: Array, step: float) -> float | None:
    """The scale of numbers that are dates of our time."""
    middle = float(ticks[len(ticks) // 2])
    if _SPREADSHEET_DATES[0] < middle < _SPREADSHEET_DATES[1] and step < (1 if "date" in column.name.lower() else 5e-5):
        return _DAY
    for scale in SECONDS.values():
        # Whole minutes are no timer's ticks.
        usual_step = step * scale <= _LONGEST_EPOCH_STEP or (step * scale <= 3600 and round(step * scale) % 60 == 0)
        if EPOCH_DATES[0] < middle * scale < EPOCH_DATES[1] and usual_step:
            return scale
    return None


def _unknown_unit(column: TimeColumn, step: float, rate: float, for_model: bool) -> UnknownUnit:
    by_nearness = sorted(SECONDS, key=lambda unit: abs(math.log(step * SECONDS[unit] * rate)))
    units = " or ".join(f"--time-unit {unit} ({1 / (step * SECONDS[unit]):.4g} Hz)" for unit in by_nearness[:2])
    wanted = f"the expected {rate:g} Hz" if for_model else f"--rate {rate:g}"
    otherwise = f"the rate of the samples, as in --rate {rate:g}" if for_model else "--time none"
    return UnknownUnit(
        f"column {quoted(column.name)} names no unit, and its steps of {step:.4g} give {wanted} in none. "
        f"Give {units}; or, if it counts something else, {otherwise}"
    )
