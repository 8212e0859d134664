"""The conformance check for sources. It needs only the base install.

The source is used as `tsedge stream` uses it: from one thread. That is not the caller's, so that a source that hangs
fails the check instead of blocking it.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

from tsedge.errors import TsedgeError, quoted
from tsedge.plugin.sources import open_source
from tsedge.runtime.source import Chunk, Outage, Source

_PROBE = b"-1,-1,-1,probe\n"  # is sent again and again, until the source has connected
_PROBE_SECONDS = 0.1  # between two probes, at least
_MESSAGES = 6  # that are sent at a time, before any is read; together they fit in any pipe or terminal
_LINES_PER_MESSAGE = 5
_IDLE_ITEMS = 3  # that a live source must yield while nothing is sent
_POLL_SECONDS = 0.05
_SHOWN_CHARACTERS = 60  # of a name, an item or data in a message
_RESULT = '{"index": 32, "label": "café"}'

# A sensor's name comes from the data. The surrogate stands for a byte that is not UTF-8.
_SENSOR_NAMES = (None, "left", "", "a b/c", "../up", "+", "#", "歩く", "a\nb", "a\0b", "\udcff", "x" * 70_000)


def check_source(
    address: str,
    send: Callable[[bytes], object],
    *,
    bad_addresses: Sequence[str] = (),
    source_class: type[Source] | None = None,
    patience: float = 30.0,
) -> None:
    """Take a source through reading, waiting, publishing and closing. Raises AssertionError on a fault.

    `send` takes whole lines and sends them to `address`, as a sensor would. Each of `bad_addresses` must be refused.
    The source is the installed one for the address, unless `source_class` is given.
    `patience` is the seconds after which a step counts as hung.
    """
    watchdog = _Watchdog(patience)
    check = _Check(source_class or open_source, send, watchdog)
    watchdog.run(lambda: check.all_steps(address, bad_addresses))


@dataclass(frozen=True)
class _Step:
    deadline: float
    fault: str  # what is wrong if the step has not ended by its deadline


class _Watchdog:
    """Runs a function in another thread, and gives up on it when one of its steps takes too long."""

    def __init__(self, patience: float) -> None:
        self.has_given_up = False
        self._patience = patience  # seconds for each step
        self.begin("the check does not start")

    def begin(self, fault: str) -> None:
        """Start a step. `fault` is what is wrong if it takes too long."""
        self._step = _Step(time.monotonic() + self._patience, fault)

    def run(self, steps: Callable[[], None]) -> None:
        """Run the steps in another thread, and raise what they raise, or the fault of one that takes too long."""
        errors: list[BaseException] = []

        def work() -> None:
            try:
                steps()
            except BaseException as error:
                errors.append(error)

        worker = threading.Thread(target=work, name="check_source", daemon=True)
        worker.start()
        while worker.is_alive():
            step = self._step
            if time.monotonic() > step.deadline:
                self.has_given_up = True
                raise AssertionError(f"{step.fault} (waited {self._patience:g} s)")
            worker.join(_POLL_SECONDS)
        if errors:
            raise errors[0]


class _Check:
    def __init__(self, create: Callable[[str], Source], send: Callable[[bytes], object], watchdog: _Watchdog) -> None:
        self._create = create
        self._send_to_address = send
        self._watchdog = watchdog
        self._other_threads: set[threading.Thread] = set()  # those that are not the source's
        self._lines_sent = 0

    def all_steps(self, address: str, bad_addresses: Sequence[str]) -> None:
        self._other_threads = set(threading.enumerate())
        self._check_close_without_read(address)
        with self._opened(address) as source:
            if source.live:
                self._check_live(source)
            else:
                self._check_finite(source)
        self._check_threads_end()
        for bad_address in bad_addresses:
            self._check_refusal(bad_address)

    def _check_close_without_read(self, address: str) -> None:
        with self._opened(address) as source:
            if not isinstance(getattr(source, "name", None), str):
                raise AssertionError("the constructor must set `name` to a text, which messages show")
        self._check_threads_end()

    def _check_live(self, source: Source) -> None:
        with self._reading(source) as items:
            self._wait_until_connected(items)
            self._check_lines_arrive(items)
            self._check_idle(items)
            self._check_publishing(source)
            self._check_lines_arrive(items)

    def _check_finite(self, source: Source) -> None:
        """A source that is not live reads what was sent before, and then ends."""
        sent = self._send_lines()
        self._watchdog.begin("a source that is not live must end when its input does")
        with self._reading(source) as items:
            received = b"".join(_data_of(item) for item in items)
        if received != sent:
            raise _difference(sent, received)
        self._check_publishing(source)

    def _wait_until_connected(self, items: Iterator[Chunk | Outage]) -> None:
        """Until a probe has come whole, outages and lost lines are no fault."""
        self._watchdog.begin("nothing that is sent arrives unchanged; does `read` yield while it waits?")
        received = b""
        last_probe = 0.0
        while _PROBE not in received:
            item = _next_of_live(items)
            if isinstance(item, Chunk):
                received += item.data
            if time.monotonic() - last_probe > _PROBE_SECONDS:
                with contextlib.suppress(OSError):  # nobody may be listening yet
                    self._send(_PROBE)
                last_probe = time.monotonic()

        # Probes may still be on their way. A last line marks their end.
        marker = self._new_lines(1)
        self._watchdog.begin("a line that is sent does not arrive, or not as the last and unchanged")
        self._send(marker)
        while not received.endswith(marker):
            received += _data_of(_next_of_live(items))

    def _check_lines_arrive(self, items: Iterator[Chunk | Outage]) -> None:
        sent = self._send_lines()
        self._watchdog.begin("some of the bytes that are sent do not arrive")
        received = b""
        while received != sent:
            received += _data_of(_next_of_live(items))
            if not sent.startswith(received):
                raise _difference(sent, received)

    def _check_idle(self, items: Iterator[Chunk | Outage]) -> None:
        for _ in range(_IDLE_ITEMS):
            self._watchdog.begin("a live source must yield an empty Chunk at least once a second while nothing arrives")
            data = _data_of(_next_of_live(items))
            if data:
                raise AssertionError(f"the source yields bytes that were not sent, or twice: {_shown(data)}")

    def _check_publishing(self, source: Source) -> None:
        for method in ("publish", "publish_event"):
            for sensor in _SENSOR_NAMES:
                self._watchdog.begin(f"`{method}` does not return")
                try:
                    getattr(source, method)(sensor, _RESULT)
                except Exception as error:
                    raise AssertionError(f"`{method}` must take any sensor name, such as {_shown(sensor)}") from error

    def _check_refusal(self, address: str) -> None:
        """The constructor may refuse an address, or else `read`."""
        fault = f"the bad address {quoted(address)} must give a TsedgeError"
        try:
            with self._opened(address) as source, self._reading(source) as items:
                self._watchdog.begin(fault)
                for _ in items:
                    pass
        except TsedgeError:
            self._check_threads_end()
        except Exception as error:
            raise AssertionError(f"{fault}, not {error!r}") from error
        else:
            raise AssertionError(fault)

    def _check_threads_end(self) -> None:
        for thread in set(threading.enumerate()) - self._other_threads:
            self._watchdog.begin(f"`close` must end the source's threads, but {quoted(thread.name)} goes on")
            while thread.is_alive() and not self._watchdog.has_given_up:
                thread.join(_POLL_SECONDS)

    @contextlib.contextmanager
    def _opened(self, address: str) -> Iterator[Source]:
        self._watchdog.begin("the constructor does not return; waiting for a connection is the job of `read`")
        source = self._create(address)
        try:
            yield source
        finally:
            self._watchdog.begin("`close` does not return")
            try:
                source.close()
            except Exception as error:
                raise AssertionError(f"`close` must work with or without a `read`, but raises {error!r}") from error

    @contextlib.contextmanager
    def _reading(self, source: Source) -> Iterator[Iterator[Chunk | Outage]]:
        items = source.read()
        if not isinstance(items, Generator):
            raise AssertionError(f"`read` must be a generator, but returns {_shown(items)}")
        with contextlib.closing(items):
            yield self._checked(items)

    def _checked(self, items: Iterator[object]) -> Iterator[Chunk | Outage]:
        for item in items:
            if self._watchdog.has_given_up:
                raise AssertionError("the check has ended")  # which nobody sees, but it closes the source
            yield _well_formed(item)

    def _send_lines(self) -> bytes:
        """Send some messages of new lines, and return all their bytes."""
        self._watchdog.begin("`send` does not return")
        messages = [self._new_lines(_LINES_PER_MESSAGE) for _ in range(_MESSAGES)]
        for message in messages:
            self._send(message)
        return b"".join(messages)

    def _send(self, lines: bytes) -> None:
        threads_before = set(threading.enumerate())
        self._send_to_address(lines)
        self._other_threads |= set(threading.enumerate()) - threads_before

    def _new_lines(self, count: int) -> bytes:
        """Numbered lines, with a column of text that is not ASCII."""
        first = self._lines_sent
        self._lines_sent += count
        return "".join(f"{number},0.5,-3.25,café\n" for number in range(first, first + count)).encode()


def _well_formed(item: object) -> Chunk | Outage:
    if isinstance(item, Chunk) and isinstance(item.data, bytes) and isinstance(item.sensor, str | None):
        return item
    if isinstance(item, Outage) and isinstance(item.reason, str):
        return item
    raise AssertionError(f"`read` must yield only Chunks of bytes and Outages, not {_shown(item)}")


def _next_of_live(items: Iterator[Chunk | Outage]) -> Chunk | Outage:
    item = next(items, None)
    if item is None:
        raise AssertionError("`read` has ended, but a live source goes on until it is closed; else set `live = False`")
    return item


def _data_of(item: Chunk | Outage) -> bytes:
    """The bytes of an item that comes while all is well."""
    if isinstance(item, Outage):
        raise AssertionError(f"the source yields an Outage, though the connection was not disturbed: {item.reason}")
    return item.data


def _difference(sent: bytes, received: bytes) -> AssertionError:
    same = 0
    while same < min(len(sent), len(received)) and sent[same] == received[same]:
        same += 1
    line_start = sent.rfind(b"\n", 0, same) + 1
    return AssertionError(
        f"the bytes must arrive whole and in order, but {_shown(sent[line_start:])} "
        f"came as {_shown(received[line_start:])}"
    )


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
