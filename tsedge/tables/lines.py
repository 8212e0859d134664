"""Bytes as they arrive, to lines."""

import codecs
import io

from tsedge import limits


class LineSplitter:
    """Carries a partial line over to the next chunk. An endless line is cut just past the limit."""

    def __init__(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._partial = ""

    def push(self, data: bytes, final: bool = False) -> list[str]:
        *lines, rest = (self._partial + self._decoder.decode(data, final)).split("\n")
        self._partial = "" if final else rest[: limits.LINE + 1]
        return [*lines, rest] if final and rest else lines
