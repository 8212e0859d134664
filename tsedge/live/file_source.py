"""A file, or standard input, as a source."""

import io
import sys
from collections.abc import Generator
from contextlib import nullcontext
from pathlib import Path

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Chunk, Source


class FileSource(Source):
    """A pipe may be live, but its pauses need not be the sensor's, so they break no stream."""

    live = False

    def __init__(self, address: str) -> None:
        self._path = None if address == "-" else Path(address)
        if self._path and self._path.suffix.lower() in (".parquet", ".pq", ".npz", ".ts"):
            raise TsedgeError(f"a stream is lines of samples; `tsedge predict` reads {address}")
        self.name = address if self._path else "standard input"
        self.strict = bool(self._path and self._path.is_file())

    def read(self) -> Generator[Chunk, None, None]:
        with self._path.open("rb") if self._path else nullcontext(sys.stdin.buffer) as file:
            assert isinstance(file, io.BufferedIOBase)
            while data := file.read1(1 << 16):  # whatever has arrived, without waiting for more
                yield Chunk(data)
