"""The hand-over from the thread that receives to the one that runs the model.

A port or a broker loses data, without a word, when its reader is slow. So a thread does nothing but receive, and
what the model cannot take in time piles up here, where a delay or a loss is seen and reported.
"""

import threading
import time
from collections.abc import Callable, Generator

from tsedge.runtime.source import Chunk, Outage, Source

MAX_BYTES = 8 * 2**20  # that may wait for the model
BYTES_PER_ITEM = 200  # what a waiting item takes in memory besides its data
MAX_DELAY_SECONDS = 2.0  # data that has waited longer is reported as late
IDLE_SECONDS = 0.5  # between the empty chunks that say that the source is waiting


class Inbox:
    def __init__(self, source: Source) -> None:
        self._name = source.name
        self._problems = source.problems
        self._changed = threading.Condition()
        self._items: list[Chunk | Outage] = []
        self._bytes = 0
        self._oldest_arrival = 0.0  # when the first of the items arrived
        self._dropped = 0  # bytes of data, since the items were last taken
        self._error: Exception | None = None

    def fill_in_background(self, receive: Callable[[], None]) -> threading.Thread:
        """Start the receiving thread. If it raises, so does `read`."""

        def run() -> None:
            try:
                receive()
            except Exception as error:
                with self._changed:
                    self._error = error
                    self._changed.notify()

        thread = threading.Thread(target=run, name=self._name, daemon=True)
        thread.start()
        return thread

    def put(self, item: Chunk | Outage) -> bool:
        """Add an item. If there is no room, drop it with all that waits, and return False."""
        size = BYTES_PER_ITEM
        if isinstance(item, Chunk):
            size += len(item.data) + len(item.sensor or "")
        with self._changed:
            self._changed.notify()
            if self._bytes + size > MAX_BYTES:
                self._dropped += _data_bytes([*self._items, item])
                self._items = []
                self._bytes = 0
                return False
            if not self._items:
                self._oldest_arrival = time.monotonic()
            self._items.append(item)
            self._bytes += size
            return True

    def read(self) -> Generator[Chunk | Outage, None, None]:
        """What `Source.read` yields."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._dropped or self._error, IDLE_SECONDS)
                items = self._items
                dropped = self._dropped
                delay = time.monotonic() - self._oldest_arrival
                error = self._error
                self._items = []
                self._bytes = 0
                self._dropped = 0
            if dropped:
                yield Outage(f"{self._name}: dropped {dropped:,} bytes of samples, as tsedge cannot keep up with them")
            if items and delay > MAX_DELAY_SECONDS:
                self._problems.add("delays", f"{self._name}: tsedge is {delay:.0f} s behind, so its results are late")
            yield from _join_by_sensor(items)
            if error:
                raise error
            yield Chunk()


def _data_bytes(items: list[Chunk | Outage]) -> int:
    return sum(len(item.data) for item in items if isinstance(item, Chunk))


def _join_by_sensor(items: list[Chunk | Outage]) -> list[Chunk | Outage]:
    """Each sensor's data between two outages as one chunk, which is far cheaper to parse than many."""
    joined: list[Chunk | Outage] = []
    parts_by_sensor: dict[str | None, list[bytes]] = {}
    for item in items:
        if isinstance(item, Chunk):
            parts_by_sensor.setdefault(item.sensor, []).append(item.data)
        else:
            joined += _one_chunk_each(parts_by_sensor)
            joined.append(item)
            parts_by_sensor = {}
    joined += _one_chunk_each(parts_by_sensor)
    return joined


def _one_chunk_each(parts_by_sensor: dict[str | None, list[bytes]]) -> list[Chunk]:
    return [Chunk(b"".join(parts), sensor) for sensor, parts in parts_by_sensor.items()]
