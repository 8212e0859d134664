"""Notices that the bytes from which lines are expected are no text."""

import re

ADVICE = "is not UTF-8 text. For raw binary samples, give their encoding, as in --pcm s16le, and their --rate"

_NO_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")  # control characters, and the mark for invalid bytes
_MIN_BINARY_SHARE = 0.25  # of the bytes; random ones give about half
_CONCLUSIVE_BYTES = 8192  # more than the noise of a board that starts up


class BinaryCheck:
    def __init__(self) -> None:
        self._bytes = 0
        self._binary_bytes = 0

    def add(self, data: bytes) -> None:
        self._bytes += len(data)
        self._binary_bytes += len(_NO_TEXT.findall(data.decode(errors="replace")))

    @property
    def seems_binary(self) -> bool:
        return self._binary_bytes > _MIN_BINARY_SHARE * self._bytes

    @property
    def is_binary(self) -> bool:
        return self.seems_binary and self._bytes >= _CONCLUSIVE_BYTES
