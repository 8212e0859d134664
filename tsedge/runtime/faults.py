"""Counts what goes wrong in a stream, and reports it without flooding the log."""

import logging
import time
from collections import Counter

log = logging.getLogger(__name__)

_QUIET = 60.0  # seconds between two reports of one kind, once the first few are out
_FIRST = 3


class FaultLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, str] = {}
        self._reports: dict[str, tuple[int, float]] = {}

    def add(self, kind: str, detail: str, count: int = 1) -> None:
        if not count:
            return
        self.counts[kind] += count
        self.first.setdefault(kind, detail)
        reports, last = self._reports.get(kind, (0, 0.0))
        if reports < _FIRST or time.monotonic() - last > _QUIET:
            self._reports[kind] = reports + 1, time.monotonic()
            log.warning("%s (%s so far: %d)", detail, kind, self.counts[kind])

    def summarise(self) -> None:
        if self.counts:
            log.warning("in all: %s", ", ".join(f"{kind}: {count}" for kind, count in self.counts.items()))
