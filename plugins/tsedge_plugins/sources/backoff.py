"""How long a source waits before it tries again."""

from collections.abc import Iterator

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 8.0


def backoff() -> Iterator[float]:
    """Seconds to wait after each of several failures in a row."""
    wait = FIRST_WAIT_SECONDS
    while True:
        yield wait
        wait = min(2 * wait, LONGEST_WAIT_SECONDS)
