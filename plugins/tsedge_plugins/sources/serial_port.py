"""Lines from a serial port, as an Arduino prints them."""

import time
from collections.abc import Generator

import serial

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge_plugins.sources.address import split_options, waits

_GATHER = 0.02  # seconds for which bytes collect, since waking for each costs more than classifying
_LINE = 4096


class SerialSource(Source):
    def __init__(self, address: str) -> None:
        self.name, options = split_options(address, {"baud": "115200"})
        if not self.name or not options["baud"].isdecimal():
            raise TsedgeError(f"write {address} as serial:///dev/ttyUSB0?baud=115200 or serial://COM3")
        self._baud = int(options["baud"])

    def read(self) -> Generator[Chunk | Outage, None, None]:
        pauses = waits()
        while True:
            try:
                with serial.Serial(self.name, self._baud, timeout=0.5, exclusive=True) as port:
                    for chunk in self._chunks(port):
                        pauses = waits() if chunk.data else pauses
                        yield chunk
            except (OSError, ValueError) as error:  # pyserial's own errors are OSErrors
                yield Outage(f"{self.name}: {error}; trying again")
            until = time.monotonic() + next(pauses)
            while (left := until - time.monotonic()) > 0:
                time.sleep(min(left, 0.5))
                yield Chunk()

    def _chunks(self, port: serial.Serial) -> Generator[Chunk, None, None]:
        # A sensor that was already sending is joined in mid-line, and the rest of a number reads as a number.
        time.sleep(_GATHER)
        if port.in_waiting:
            port.read_until(size=_LINE)
        while True:
            data = port.read(1)
            if data and self._baud <= 460_800:
                time.sleep(_GATHER)
            yield Chunk(data + port.read(port.in_waiting))
