"""The sample rate that a file of named arrays states in one of its single numbers."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tsedge.data.recordings import Recording, Request, Times
from tsedge.errors import TsedgeError, quoted

# Plain "rate" and "frequency" are not among these: in data on machines they are the speed of the shaft.
_RATE_NAME = re.compile(r"(fs|sr|srate|sfreq|fsamp|samp(le|ling)?(rate|freq|frequency))(hz)?")
_SECONDS_PER_TICK = (1.0, 1e-3, 1e-6, 1e-9)
_TOLERANCE = 0.05  # the share by which timestamps may differ from the stated rate, and still be said to agree


def names_a_rate(name: str) -> bool:
    """Of a field in a struct, as in bearing.sr, only the last part counts."""
    field = name.rpartition(".")[2]
    return bool(_RATE_NAME.fullmatch(field.lower().replace("_", "")))


def with_stated_rate(request: Request, recordings: list[Recording], rates: Mapping[str, float]) -> list[Recording]:
    """`rates` are the file's numbers whose names say that they are its rate, in Hz."""
    if not rates:
        return recordings
    is_one_rate = len(set(rates.values())) == 1 and all(0 < rate < math.inf for rate in rates.values())
    if not is_one_rate:
        if request.reading.rate:
            return recordings
        stated = ", ".join(f"{quoted(name)} is {rate:g}" for name, rate in rates.items())
        raise TsedgeError(f"{request.path} does not state one sample rate above 0 ({stated}); give it with --rate")
    rate = next(iter(rates.values()))
    return [replace(recording, rate=rate, times=_with_unit(recording.times, rate)) for recording in recordings]


def _with_unit(times: Times | None, rate: float) -> Times | None:
    """Timestamps that state no unit get the one in which they agree with the rate."""
    if times is None or times.scale or len(times.ticks) < 2:
        return times
    ticks_per_second = float(np.median(np.diff(times.ticks))) * rate
    for scale in _SECONDS_PER_TICK:
        if math.isclose(ticks_per_second * scale, 1, rel_tol=_TOLERANCE):
            return replace(times, scale=scale)
    return times
