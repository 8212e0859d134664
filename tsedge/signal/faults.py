"""The faults of a sensor that a model's graph looks for, and their names in a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

STUCK = "stuck, dead or saturated"


@dataclass(frozen=True)
class Fault:
    """A problem of some channels. A window shows it if its score, in the graph's output `faults`, is above 0."""

    channels: tuple[int, ...]  # positions among the model's channels
    problem: str


def describe(faults: Sequence[Fault], scores: Sequence[float], channel_names: Sequence[str]) -> str | None:
    """The first problem that shows, with every channel that has it, as in "x, z: stuck, dead or saturated"."""
    showing = [fault for fault, score in zip(faults, scores, strict=True) if score > 0]
    if not showing:
        return None
    problem = showing[0].problem
    names = [channel_names[channel] for channel in _channels_with(problem, showing)]
    return f"{', '.join(names)}: {problem}"


def may_stick_unnoticed(faults: Sequence[Fault], channel_names: Sequence[str]) -> list[str]:
    """The channels that the graph does not check for being stuck."""
    checked = set(_channels_with(STUCK, faults))
    return [name for channel, name in enumerate(channel_names) if channel not in checked]


def _channels_with(problem: str, faults: Sequence[Fault]) -> list[int]:
    channels: list[int] = []
    for fault in faults:
        if fault.problem == problem:
            channels += fault.channels
    return sorted(channels)
