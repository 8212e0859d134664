"""What a source plugin implements. A source needs no other module of the runtime."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property

from tsedge.errors import TsedgeError
from tsedge.runtime.problems import ProblemLog


@dataclass(frozen=True)
class Chunk:
    """Bytes from one sensor, cut anywhere. Without any, it only says that the source is waiting."""

    data: bytes = b""
    sensor: str | None = None  # None if the source has only one


@dataclass(frozen=True)
class Outage:
    """Data was lost. Every stream of the source starts afresh."""

    reason: str


class Source:
    """Lines of samples from somewhere. The constructor takes the address as the user typed it."""

    live = True  # whether samples arrive as they are taken
    strict = False  # whether bad lines, which are always skipped, make the command fail at the end

    def __init__(self, address: str) -> None:
        self.name = address  # in messages

    @cached_property
    def problems(self) -> ProblemLog:
        """Where the source, and whatever reads it, report what goes wrong. It is summed up after `close`."""
        return ProblemLog()

    def expect_binary(self, find_start: Callable[[bytes], int | None]) -> None:
        """The samples are binary. A source that can carry such overrides this, and then adds and strips no bytes.

        Its first byte, and the first after an outage, must be the first of a sample. For bytes that start anywhere,
        `find_start` gives the position of such a byte, or None if they do not show one.
        """
        raise TsedgeError(f"{self.name} carries lines of text only, and no binary samples")

    def read(self) -> Generator[Chunk | Outage, None, None]:
        """Yield what arrives. A live source reconnects by itself, and yields at least once a second."""
        raise NotImplementedError

    def publish(self, sensor: str | None, line: str) -> None:
        """Send a result back to where the samples came from, if the address asks for that."""

    def publish_event(self, sensor: str | None, line: str) -> None:
        """The same for the start or end of an event. Nothing repeats it, so it is worth keeping through an outage."""
        self.publish(sensor, line)

    def close(self) -> None:
        """Called last, after the final result."""
