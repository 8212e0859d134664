"""How the sections write names, lengths and remarks."""

import os
from collections.abc import Sequence
from pathlib import Path

from tsedge.data.corpus import Origin
from tsedge.data.wording import MOST_NAMES, shortened
from tsedge.errors import printable
from tsedge.plugin.sections import Styled, Text

WARNING_SHADE = -0.4  # of a table's cell

_LONGEST_NAME = 80  # characters
_LEAST_SHARE = 0.001
_SECONDS_IN = {"h": 3600.0, "min": 60.0, "s": 1.0, "ms": 0.001}
_LEAST_OF_A_UNIT = {"h": 3.0, "min": 2.0, "s": 0.2}  # a shorter time is given in the next unit


def name(text: str, longest: int = _LONGEST_NAME) -> str:
    """A name of the user's. A long one loses its middle, since names tend to differ at their ends."""
    text = printable(text)
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}…{text[-half:]}"


def names(texts: Sequence[str]) -> str:
    return shortened([name(text) for text in texts], MOST_NAMES)


def recording_name(origin: Origin, data: Path) -> str:
    """Without the folder that the user gave."""
    folder = data if data.is_dir() else data.parent
    return name(origin.name.removeprefix(f"{folder}{os.sep}"))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def share(part: int, whole: int) -> str:
    """A percentage, which is 0 only for nothing."""
    if not part:
        return "0%"
    return f"{part / whole:.1%}" if part / whole >= _LEAST_SHARE else f"under {_LEAST_SHARE:.1%}"


def time_unit(samples: float, rate: float | None) -> tuple[str, float]:
    """The unit that suits a stretch of this length, and the samples in one of it."""
    if not rate:
        return "samples", 1.0
    for unit, least in _LEAST_OF_A_UNIT.items():
        if samples / rate >= least * _SECONDS_IN[unit]:
            return unit, rate * _SECONDS_IN[unit]
    return "ms", rate * _SECONDS_IN["ms"]


def length(samples: float, rate: float | None) -> str:
    """As a time, where the rate is known."""
    if not rate:
        return counted(round(samples), "sample")
    unit, samples_in_unit = time_unit(samples, rate)
    to_three_digits = float(f"{samples / samples_in_unit:.3g}")
    return f"{to_three_digits:,g} {unit}"


def remark(text: str) -> Text:
    """How to read a section, or what it leaves out."""
    return Text(Styled(text, "quiet"))
