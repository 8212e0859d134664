"""Counts what goes wrong with a source's input, and reports it without flooding the log.

Each `Source` has one of these logs, as `problems`. That is how plugins and the live service reach it.
"""

import logging
import threading
import time
from collections import Counter

log = logging.getLogger(__name__)

_REPORTED_AT_ONCE = 3  # problems of each kind
_QUIET_SECONDS = 60.0  # between two further reports of one kind


class ProblemLog:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # by kind
        self.first: dict[str, str] = {}  # the detail of the first problem of each kind
        self._reports: Counter[str] = Counter()  # by kind
        self._last_report_time: dict[str, float] = {}
        self._lock = threading.Lock()

    def add(self, kind: str, detail: str, count: int = 1) -> None:
        """`kind` is what is counted, in the plural, and `detail` is the warning. Any thread may call this."""
        if not count:
            return
        now = time.monotonic()
        with self._lock:
            self.counts[kind] += count
            self.first.setdefault(kind, detail)
            earlier_reports = self._reports[kind]
            if earlier_reports >= _REPORTED_AT_ONCE and now - self._last_report_time[kind] <= _QUIET_SECONDS:
                return
            self._reports[kind] += 1
            self._last_report_time[kind] = now
            total = self.counts[kind]
        if earlier_reports:
            log.warning("%s (%s %s so far)", detail, f"{total:,}", kind)
        else:
            log.warning("%s", detail)

    def summarise(self) -> None:
        with self._lock:
            totals = [f"{kind}: {count:,}" for kind, count in self.counts.items()]
        if totals:
            log.warning("problems in all (%s)", ", ".join(totals))
