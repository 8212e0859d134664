"""Lines from a serial port, as an Arduino prints them, or binary samples."""

import errno
import math
import re
import sys
import threading
import time
from collections.abc import Callable, Generator

import serial

from tsedge.errors import TsedgeError, quoted
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources.address import split_options
from tsedge_plugins.sources.backoff import backoff
from tsedge_plugins.sources.inbox import Inbox

# pyserial's own errors are OSErrors, and it raises ValueError for a setting that the driver refuses.
PORT_ERRORS: tuple[type[Exception], ...] = (OSError, ValueError)
if sys.platform != "win32":
    import termios

    PORT_ERRORS += (termios.error,)  # pyserial lets it through when a port vanishes while it is being set up

DEFAULT_BAUD = "115200"
MAX_BAUD = 2**31 - 1  # pyserial passes the rate to the driver as a C int
GATHER_SECONDS = 0.02  # for which bytes collect, since waking for each costs more than running the model
MAX_GATHER_BAUD = 460_800  # at higher rates, collecting would fill too much of the port's buffer
PORT_BUFFER_BYTES = 4095  # what Linux holds ready for a reader; pyserial asks Windows for 4096
MAX_GATHER_BYTES = PORT_BUFFER_BYTES // 4  # with more waiting, the device sends too fast for collecting
READ_TIMEOUT_SECONDS = 0.25  # after which a read returns empty, so that `close` is noticed
STALL_SECONDS = 2 * READ_TIMEOUT_SECONDS  # a read that took longer was held up by something other than the device
PAUSE_SECONDS = 0.03  # a silence this long lies between two samples; a USB adapter holds bytes back for 16 ms
PAUSE_CHECK_SECONDS = 0.005
PATIENCE_SECONDS = 2.0  # after which the user is told that no start of a binary sample has been found
BITS_PER_BYTE = 10  # on the wire, with the start and stop bits
LINE_END = re.compile(rb"[\r\n]")
CAUSES: dict[int | None, str] = {
    errno.ENOENT: "there is no such port, so the device may be unplugged",
    errno.EACCES: "this user may not open the port (on Linux, join the group that owns it, often dialout)",
    errno.EBUSY: "another program has the port open",
    errno.EAGAIN: "another program has the port open",  # and holds its lock
}


class SerialSource(Source):
    def __init__(self, address: str) -> None:
        self.name, options = split_options(address, {"baud": DEFAULT_BAUD})
        if not self.name:
            raise TsedgeError(f"write {address} as serial:///dev/ttyUSB0?baud=115200 or serial://COM3")
        self._baud = _parse_baud(options["baud"])
        self._inbox = Inbox(self)
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._find_start: Callable[[bytes], int | None] | None = None  # set if the samples are binary

    def expect_binary(self, find_start: Callable[[bytes], int | None]) -> None:
        self._find_start = find_start

    def read(self) -> Generator[Chunk | Outage, None, None]:
        self._thread = self._inbox.fill_in_background(self._keep_open)
        yield from self._inbox.read()

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join(STALL_SECONDS)

    def _keep_open(self) -> None:
        waits = backoff()
        while not self._closed.is_set():
            opened_at = time.monotonic()
            try:
                with serial.Serial(self.name, self._baud, timeout=READ_TIMEOUT_SECONDS, exclusive=True) as port:
                    waits = backoff()
                    self._receive(port, opened_at)
            except NotImplementedError:
                raise TsedgeError(f"this system has only the standard baud rates, and not {self._baud}") from None
            except PORT_ERRORS as error:
                self._inbox.put(Outage(f"{self.name}: {_explain(error)}; trying again"))
            self._closed.wait(next(waits))

    def _receive(self, port: serial.Serial, opened_at: float) -> None:
        # A sensor that was already sending is joined in mid-line, and the rest of a number would read as a number.
        time.sleep(GATHER_SECONDS)
        in_mid_line = port.in_waiting > 0
        last_read = opened_at
        while not self._closed.is_set():
            if in_mid_line and self._find_start:
                data = self._skip_to_binary_sample(port, self._find_start)
                last_read = time.monotonic()
                in_mid_line = False
            else:
                data = self._read_some(port)
            now = time.monotonic()
            was_held_up = now - last_read > STALL_SECONDS
            last_read = now
            # What piled up is in `data` if the process was held up before the read, and still in the port if after.
            if was_held_up and len(data) + port.in_waiting >= PORT_BUFFER_BYTES:
                port.reset_input_buffer()  # the hole could be anywhere in what still waits
                self._inbox.put(Outage(f"{self.name}: samples are lost, as tsedge was held up and the port filled up"))
                in_mid_line = True
                continue
            if in_mid_line:
                line_end = LINE_END.search(data)
                if not line_end:
                    continue
                data = data[line_end.end() :]
                in_mid_line = False
            if data:
                had_room = self._inbox.put(Chunk(data))
                in_mid_line = not had_room

    def _skip_to_binary_sample(self, port: serial.Serial, find_start: Callable[[bytes], int | None]) -> bytes:
        """Drop bytes until a pause, or their values, show where a sample starts. Returns those read from there on."""
        recent = b""
        last_byte = time.monotonic()
        complain_at = last_byte + PATIENCE_SECONDS
        while not self._closed.wait(PAUSE_CHECK_SECONDS):
            now = time.monotonic()
            data = port.read(port.in_waiting)
            if not data:
                if now - last_byte >= PAUSE_SECONDS:
                    break
                continue
            last_byte = time.monotonic()
            may_have_overflowed = len(data) >= PORT_BUFFER_BYTES
            recent = b"" if may_have_overflowed else recent[-PORT_BUFFER_BYTES:] + data
            start = find_start(recent)
            if start is not None:
                return recent[start:]
            if now >= complain_at:
                complain_at = math.inf
                self.problems.add(
                    "waits for the start of a sample",
                    f"{self.name} is in the middle of sending, and its bytes do not show where a sample starts. "
                    "Reset the device, or let it pause for 0.1 s between two samples",
                )
        return b""

    def _read_some(self, port: serial.Serial) -> bytes:
        first = port.read(1)
        # A USB device may send far faster than its baud rate says, so the bytes that wait are looked at too.
        if first and port.in_waiting < MAX_GATHER_BYTES:
            if self._baud <= MAX_GATHER_BAUD:
                time.sleep(GATHER_SECONDS)
            elif self._find_start:  # sound comes in a thousand packets a second
                time.sleep(min(GATHER_SECONDS, MAX_GATHER_BYTES * BITS_PER_BYTE / self._baud))
        return first + port.read(port.in_waiting)


def _explain(error: Exception) -> str:
    """The usual causes in plain words, and else the error's text without its number."""
    text = str(error.args[-1] if error.args else error)
    if "returned no data" in text:  # pyserial gives this one no number
        return "the device is unplugged, or another program reads the port"
    return CAUSES.get(getattr(error, "errno", None), text)


def _parse_baud(text: str) -> int:
    try:
        baud = int(text)
    except ValueError:
        baud = 0
    if not 0 < baud <= MAX_BAUD:
        raise TsedgeError(f"no serial port has the baud rate {quoted(text)}; give the device's, as in ?baud=115200")
    return baud
