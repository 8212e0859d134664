"""Counts what goes wrong with a stream's input, and reports it without flooding the log."""

import logging
import time
from collections import Counter

log = logging.getLogger(__name__)

_REPORTED_AT_ONCE = 3  # of each kind
_QUIET = 60.0  # seconds between two reports of one kind after those


class ProblemLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, str] = {}
        self._reports: dict[str, tuple[int, float]] = {}  # how many there were of each kind, and when the last was

    def add(self, kind: str, detail: str, count: int = 1) -> None:
        """`kind` is what is counted, in the plural."""
        if not count:
            return
        self.counts[kind] += count
        self.first.setdefault(kind, detail)
        reports, last = self._reports.get(kind, (0, 0.0))
        if reports < _REPORTED_AT_ONCE or time.monotonic() - last > _QUIET:
            self._reports[kind] = reports + 1, time.monotonic()
            tally = f" ({self.counts[kind]:,} {kind} so far)" if reports else ""
            log.warning("%s%s", detail, tally)

    def summarise(self) -> None:
        if self.counts:
            totals = ", ".join(f"{kind}: {count:,}" for kind, count in self.counts.items())
            log.warning("problems in all (%s)", totals)
