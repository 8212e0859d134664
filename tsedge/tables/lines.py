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
        """The lines that `data` completes. With `final`, the last one needs no line end."""
        lines = (self._partial + self._decoder.decode(data, final)).split("\n")
        self._partial = lines.pop()[: limits.LINE + 1]
        if final and self._partial:
            lines.append(self._partial)
            self._partial = ""
        return lines


def has_long_line(text: str) -> bool:
    """Whether any line of a text is longer than the limit. It skips ahead, and so costs next to nothing."""
    start = 0
    while len(text) - start > limits.LINE:
        last_line_end = text.rfind("\n", start, start + limits.LINE + 1)
        if last_line_end < 0:
            return True
        start = last_line_end + 1
    return False
