"""The faults of a sensor that a model's graph looks for, and their names in a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

STUCK = "stuck, dead or saturated"


@dataclass(frozen=True)
class Fault:
    """It shows in a window for which its value in the graph's output `faults` is above 0."""

    channels: tuple[int, ...]
    problem: str


def describe(faults: Sequence[Fault], scores: Sequence[float], channel_names: Sequence[str]) -> str | None:
    """The first problem that shows, after every channel that has it."""
    showing = [fault for fault, score in zip(faults, scores, strict=True) if score > 0]
    if not showing:
        return None
    problem = showing[0].problem
    channels = sorted(channel for fault in showing if fault.problem == problem for channel in fault.channels)
    return f"{', '.join(channel_names[channel] for channel in channels)}: {problem}"


def may_stick_unnoticed(faults: Sequence[Fault], channel_names: Sequence[str]) -> list[str]:
    """The channels that the graph does not check for being stuck."""
    checked = {channel for fault in faults if fault.problem == STUCK for channel in fault.channels}
    return [name for channel, name in enumerate(channel_names) if channel not in checked]
