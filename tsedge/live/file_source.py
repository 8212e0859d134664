"""A file, or standard input, as a source."""

import io
import select
import sys
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import BinaryIO

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Source

STANDARD_INPUT = "-"  # as an address

_SUFFIXES_WITHOUT_LINES = (".parquet", ".pq", ".npz", ".ts")  # of files that do not hold a sample to a line
_MAX_CHUNK_BYTES = 65_536
_IDLE_SECONDS = 0.5  # between the empty chunks that say that a pipe is silent
_GATHER_SECONDS = 0.02  # for which binary samples collect in a pipe, since waking for each few costs more than they do
_MAX_GATHER_BYTES = 4096  # with as many at once, the writer may be waiting for room in the pipe


class FileSource(Source):
    """A pipe may be live, but its pauses need not be the sensor's, so they break no stream."""

    live = False

    def __init__(self, address: str) -> None:
        self._path: Path | None = None
        self._is_binary = False
        if address == STANDARD_INPUT:
            self.name = "standard input"
            return
        self._path = Path(address)
        if self._path.suffix.lower() in _SUFFIXES_WITHOUT_LINES:
            raise TsedgeError(f"a stream is lines of samples, or a WAV file; `tsedge predict` reads {address}")
        self.name = address
        self.strict = self._path.is_file()  # and no named pipe or device

    def expect_binary(self, find_start: Callable[[bytes], int | None]) -> None:
        self._is_binary = True

    def read(self) -> Generator[Chunk, None, None]:
        if self._path is None:
            yield from self._chunks(sys.stdin.buffer)
            return
        try:
            file = self._path.open("rb")
        except OSError as error:
            raise TsedgeError(f"{self._path}: {error.strerror}") from None
        with file:
            yield from self._chunks(file)

    def _chunks(self, file: BinaryIO) -> Generator[Chunk, None, None]:
        assert isinstance(file, io.BufferedIOBase)
        can_wait = sys.platform != "win32" and hasattr(file, "raw")  # Windows waits on sockets only
        while True:
            while can_wait and not select.select([file], [], [], _IDLE_SECONDS)[0]:
                yield Chunk()
            data = file.read1(_MAX_CHUNK_BYTES)  # whatever has arrived, without waiting for more
            if not data:
                return
            yield Chunk(data)
            if self._is_binary and len(data) < _MAX_GATHER_BYTES:
                time.sleep(_GATHER_SECONDS)
