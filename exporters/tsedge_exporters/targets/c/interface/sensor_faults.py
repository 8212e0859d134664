"""A card's faults as the tables of the C source."""

from collections.abc import Iterator
from dataclasses import dataclass

from tsedge.signal.faults import Fault, describe
from tsedge.storage.card import Card

NO_PROBLEM = ""


@dataclass(frozen=True)
class ChannelCheck:
    """A channel has a problem where a score, in the graph's output `faults`, is above 0. All three are positions."""

    score: int
    channel: int
    problem: int


def problems(card: Card) -> list[str]:
    """Position 0 stands for none, so that a struct of zeros is no fault."""
    return [NO_PROBLEM, *dict.fromkeys(fault.problem for fault in card.faults)]


def channel_checks(card: Card) -> list[ChannelCheck]:
    known = problems(card)
    return [
        ChannelCheck(score, channel, known.index(fault.problem))
        for score, fault in enumerate(card.faults)
        for channel in fault.channels
    ]


def faults_described_as(description: str, card: Card) -> Iterator[Fault]:
    """The reverse of `describe`, since an enrolment has its faults as text. A channel's name may hold commas."""
    beginnings: list[tuple[int, ...]] = [()]
    while beginnings:
        channels = beginnings.pop()
        for problem in problems(card)[1:]:
            fault = Fault(channels, problem)
            if describe([fault], [1.0], card.channels) == description:
                yield fault
        listed = "".join(f"{card.channels[channel]}, " for channel in channels)
        for channel in range(max(channels, default=-1) + 1, len(card.channels)):
            if description.startswith(listed + card.channels[channel]):
                beginnings.append((*channels, channel))
