"""Binary samples: little-endian numbers, with the channels interleaved. A frame is one number of every channel."""

from dataclasses import dataclass

import numpy as np

from tsedge.arrays import Array

BYTES_PER_VALUE = {"u8": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8}  # by encoding

_U8_ZERO = 128  # the value of silence in unsigned bytes

# Finding the first whole value in bytes that start anywhere.
_ALIGNMENT_VALUES = 256  # that are looked at
_MIN_ROUGHNESS_FACTOR = 4  # by which every other offset must be rougher than the one that is taken
_MIN_PLAUSIBLE_FLOAT = 1e-12
_MAX_PLAUSIBLE_FLOAT = 1e12


@dataclass(frozen=True)
class PcmFormat:
    encoding: str  # a key of BYTES_PER_VALUE
    channels: int
    rate: float | None = None  # Hz

    @property
    def frame_bytes(self) -> int:
        return BYTES_PER_VALUE[self.encoding] * self.channels

    def decode(self, frames: bytes) -> Array:
        """Whole frames as float32 (samples, channels). Integers are scaled so that their range is -1 to 1."""
        return _numbers(frames, self.encoding).reshape(-1, self.channels)

    def find_start(self, data: bytes) -> int | None:
        """The position of a frame near the end of bytes that start anywhere, or None if they do not show one.

        Nothing in the values says which of several channels is the first, so this works for one channel only.
        """
        width = BYTES_PER_VALUE[self.encoding]
        length = _ALIGNMENT_VALUES * width
        first = len(data) - length - width
        if self.channels > 1 or first < 0:
            return None
        candidates = [data[start : start + length] for start in range(first, first + width)]
        if self.encoding.startswith("f"):
            offset = _only_plausible(candidates, self.encoding)
        else:
            offset = _clearly_smoothest(candidates, self.encoding)
        return None if offset is None else first + offset


def _numbers(data: bytes, encoding: str) -> Array:
    width = BYTES_PER_VALUE[encoding]
    if encoding.startswith("f"):
        with np.errstate(over="ignore", invalid="ignore"):  # what float32 cannot hold counts as missing later
            return np.frombuffer(data, f"<f{width}").astype(np.float32)
    if encoding == "u8":
        return (np.frombuffer(data, np.uint8).astype(np.float32) - _U8_ZERO) / _U8_ZERO
    if encoding == "s24le":  # numpy has no such type, so each value becomes the upper three bytes of four
        widened = np.zeros((len(data) // width, 4), np.uint8)
        widened[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, width)
        return _numbers(widened.tobytes(), "s32le")
    full_scale = 2.0 ** (8 * width - 1)
    return np.frombuffer(data, f"<i{width}").astype(np.float32) / full_scale


def _only_plausible(candidates: list[bytes], encoding: str) -> int | None:
    """A float that is read at the wrong offset has some other byte as its exponent, and so an absurd size."""
    plausible = []
    for offset, data in enumerate(candidates):
        sizes = np.abs(_numbers(data, encoding))
        sizes = sizes[sizes != 0]
        if len(sizes) and sizes.min() > _MIN_PLAUSIBLE_FLOAT and sizes.max() < _MAX_PLAUSIBLE_FLOAT:
            plausible.append(offset)
    return plausible[0] if len(plausible) == 1 else None


def _clearly_smoothest(candidates: list[bytes], encoding: str) -> int | None:
    """An integer that is read at the wrong offset has a low byte on top, and so jumps about."""
    roughness = [np.abs(np.diff(_numbers(data, encoding))).mean() for data in candidates]
    best, second = np.argsort(roughness)[:2]
    if roughness[second] <= _MIN_ROUGHNESS_FACTOR * roughness[best]:
        return None
    # Top bytes that are all zero may as well be the padding below the next value, as with 24 bits in 32.
    width = BYTES_PER_VALUE[encoding]
    top_bytes = candidates[best][width - 1 :: width]
    return int(best) if any(top_bytes) else None
