"""Notices that the bytes from which lines are expected are no text."""

import re

ADVICE = (
    "is not UTF-8 text. For raw binary samples, give their encoding, as in --pcm s16le, and their --rate. "
    "For a file in another format, such as MATLAB's, use `tsedge predict`"
)

_NO_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")  # control characters, and the mark for invalid bytes
_MIN_BINARY_SHARE = 0.25  # of the bytes; random ones give about half
_CONCLUSIVE_BYTES = 8192  # more than the noise of a board that starts up
_RECENT_BYTES = 256  # of text, that show such noise to be over


class BinaryCheck:
    """Holds bytes back while they seem binary, since a few of any such bytes happen to be lines with a number."""

    def __init__(self) -> None:
        self._bytes = 0
        self._binary_bytes = 0
        self._recent = b""
        self._held = b""

    def screen(self, data: bytes) -> bytes:
        """Take the next bytes. Returns those that may be read as text."""
        self._bytes += len(data)
        self._binary_bytes += _count_binary(data)
        self._recent = (self._recent + data)[-_RECENT_BYTES:]
        if self.seems_binary:
            self._held = (self._held + data)[-_CONCLUSIVE_BYTES:]
            return b""
        text = self._held + data
        self._held = b""
        return text

    @property
    def seems_binary(self) -> bool:
        is_binary_overall = self._binary_bytes > _MIN_BINARY_SHARE * self._bytes
        return is_binary_overall and _count_binary(self._recent) > _MIN_BINARY_SHARE * len(self._recent)

    @property
    def is_binary(self) -> bool:
        return self.seems_binary and self._bytes >= _CONCLUSIVE_BYTES


def _count_binary(data: bytes) -> int:
    return len(_NO_TEXT.findall(data.decode(errors="replace")))
