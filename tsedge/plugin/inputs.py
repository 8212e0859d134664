"""What a representation or a model knows of its input."""

from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]  # of one window, without the batch axis
    channels: tuple[str, ...] = ()  # the names of the sensor's channels, in the order of the raw windows
    rate: float | None = None  # steps a second along the time axis; None where that is not known
    time_axis: int | None = None  # the position of time in `shape`; None where no axis is time


def construct(kind: type[T], given: Input, *arguments: Any) -> T:
    """`kind(*arguments)`, with its attribute `input` set first, so that the constructor can read it."""
    module: Any = kind.__new__(kind)
    module.input = given
    module.__init__(*arguments)
    constructed: T = module
    return constructed
