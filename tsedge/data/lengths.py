"""The window, hop and stride as users give them: in samples, or as durations."""

import re
from dataclasses import dataclass

from tsedge import limits
from tsedge.errors import TsedgeError, quoted

Length = int | str  # samples, or a duration such as "2s"

_DURATION = re.compile(r"(?P<number>\d*\.?\d+) ?(?P<unit>ms|s|min|m|h|)")
_SECONDS_PER_UNIT = {"ms": 1e-3, "": 1.0, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}


@dataclass(frozen=True)
class Lengths:
    """What the user asked for. None leaves a length to its default."""

    window: Length | None = None
    hop: Length | None = None  # between decisions
    stride: Length | None = None  # between training windows

    def given(self) -> dict[str, Length]:
        """The lengths that are set, by the names of their options."""
        return {option: length for option, length in vars(self).items() if length is not None}

    def check(self) -> None:
        """Refuse what is wrong at any rate, before the slow work."""
        for option, length in self.given().items():
            if is_duration(length):
                in_seconds(option, length)
            else:
                in_samples(option, length, rate=None)


def is_duration(length: Length) -> bool:
    """Whether a length ends in a unit."""
    return str(length).strip()[-1:].isalpha()


def in_seconds(option: str, duration: float | str) -> float:
    """A duration such as 500ms. A bare number is seconds."""
    found = _DURATION.fullmatch(str(duration).strip())
    if not found or float(found["number"]) == 0:
        raise TsedgeError(
            f"--{option} must be above 0: a number, or a duration such as 2s or 500ms, not {quoted(duration)}"
        )
    return float(found["number"]) * _SECONDS_PER_UNIT[found["unit"]]


def in_samples(option: str, length: Length, rate: float | None) -> int:
    """A window, hop or stride, given in samples or as a duration."""
    seconds = in_seconds(option, length)  # this also refuses what is no length at all
    text = str(length).strip()
    if text.isdecimal():
        samples = int(text)
    elif not is_duration(text):
        raise TsedgeError(f"--{option} {length} is no whole number of samples; for seconds, write {length}s")
    elif rate is None:
        raise TsedgeError(f"--{option} {length} needs a sample rate, and the data shows none; give --rate")
    else:
        samples = round(seconds * rate)
    if samples < 1:
        raise TsedgeError(f"--{option} {length} is less than one sample")
    limits.check(f"samples in a {option}", samples, limits.WINDOW)
    return samples
