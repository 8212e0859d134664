"""A file, or standard input, as a source."""

import io
import sys
from collections.abc import Generator
from pathlib import Path
from typing import BinaryIO

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Source

STANDARD_INPUT = "-"  # as an address

_SUFFIXES_WITHOUT_LINES = (".parquet", ".pq", ".npz", ".ts")  # of files that do not hold a sample to a line
_MAX_CHUNK_BYTES = 65_536


class FileSource(Source):
    """A pipe may be live, but its pauses need not be the sensor's, so they break no stream."""

    live = False

    def __init__(self, address: str) -> None:
        self._path: Path | None = None
        if address == STANDARD_INPUT:
            self.name = "standard input"
            return
        self._path = Path(address)
        if self._path.suffix.lower() in _SUFFIXES_WITHOUT_LINES:
            raise TsedgeError(f"a stream is lines of samples; `tsedge predict` reads {address}")
        self.name = address
        self.strict = self._path.is_file()  # and no named pipe or device

    def read(self) -> Generator[Chunk, None, None]:
        if self._path is None:
            yield from _chunks(sys.stdin.buffer)
            return
        try:
            file = self._path.open("rb")
        except OSError as error:
            raise TsedgeError(f"{self._path}: {error.strerror}") from None
        with file:
            yield from _chunks(file)


def _chunks(file: BinaryIO) -> Generator[Chunk, None, None]:
    assert isinstance(file, io.BufferedIOBase)
    while data := file.read1(_MAX_CHUNK_BYTES):  # whatever has arrived, without waiting for more
        yield Chunk(data)
