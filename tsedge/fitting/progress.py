"""Progress on stderr: a bar in a terminal, and now and then a line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10.0


def shown(title: str, total: int, done: int = 0) -> AbstractContextManager[Callable[[], None]]:
    """Yields a function to call after each unit of work."""
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        return _bar(title, total, done)
    return nullcontext(_Lines(title, total, done).advance)


@contextmanager
def _bar(title: str, total: int, done: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda: bar.advance(task)


class _Lines:
    def __init__(self, title: str, total: int, done: int) -> None:
        self._title = title
        self._total = total
        self._done = done
        self._last_line_time = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() - self._last_line_time > _SECONDS_BETWEEN_LINES:
            self._last_line_time = time.monotonic()
            log.info("%s, %d%% done", self._title, 100 * self._done // self._total)
