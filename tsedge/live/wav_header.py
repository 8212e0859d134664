"""The header of a WAV file, read from bytes as they arrive.

Python's `wave` module cannot do this: on 3.10 it knows neither floats nor the extensible header, and it blocks on
a file where a source yields chunks.
"""

import re
import struct
from dataclasses import dataclass

from tsedge import limits
from tsedge.errors import TsedgeError
from tsedge.live.pcm import PcmFormat

_START = re.compile(rb"R(?:IFF|F64|IFX)....WAVE", re.DOTALL)
_START_BYTES = 12
_EXAMPLE_STARTS = (b"RIFF....WAVE", b"RF64....WAVE", b"RIFX....WAVE")
_MAX_HEADER_BYTES = 16 * 2**20  # tags may hold a picture

_CHUNK = struct.Struct("<4sI")  # name, size
_FORMAT = struct.Struct("<HHIIHH")  # codec, channels, rate, bytes a second, bytes a frame, bits a value
_SUBFORMAT = slice(24, 26)  # where an extensible format chunk has its codec

# Codecs.
_INTEGER = 1
_FLOAT = 3
_EXTENSIBLE = 0xFFFE

_ENCODINGS = {  # by codec and the bytes of a value
    (_INTEGER, 1): "u8",
    (_INTEGER, 2): "s16le",
    (_INTEGER, 3): "s24le",
    (_INTEGER, 4): "s32le",
    (_FLOAT, 4): "f32le",
    (_FLOAT, 8): "f64le",
}

# A writer to a pipe cannot know the size, and states about the most that 31 or 32 bits hold.
_OPEN_ENDED_SIZES = (range(0x7FFF_0000, 0x8000_0001), range(0xFFFF_0000, 0x1_0000_0000))


@dataclass(frozen=True)
class WavHeader:
    format: PcmFormat
    length: int  # bytes before the first sample
    data_bytes: int | None  # None if the samples go on until the input ends


def is_start(data: bytes) -> bool:
    return _START.match(data) is not None


def may_become_start(data: bytes) -> bool:
    """Whether these are too few bytes for the start of a header, and fit one so far."""
    return len(data) < _START_BYTES and any(is_start(data + start[len(data) :]) for start in _EXAMPLE_STARTS)


def find(data: bytes, final: bool) -> int:
    """Where a header starts or, unless the input ends here, may be starting. Without one, the length of the data."""
    found = _START.search(data)
    if found:
        return found.start()
    if not final and b"R" in data[-_START_BYTES:]:
        for position in range(max(0, len(data) - _START_BYTES), len(data)):
            if may_become_start(data[position:]):
                return position
    return len(data)


def parse(data: bytes) -> WavHeader | None:
    """The header that these bytes start with, or None while it is not complete."""
    if data.startswith(b"RIFX"):
        raise TsedgeError("is a big-endian WAV file; save it as an ordinary one")
    pcm_format = None
    position = _START_BYTES
    while position + _CHUNK.size <= len(data):
        name, size = _CHUNK.unpack_from(data, position)
        position += _CHUNK.size
        if name == b"data":
            if pcm_format is None:
                raise TsedgeError("has a damaged WAV header, which states no format before the samples")
            return WavHeader(pcm_format, length=position, data_bytes=_data_bytes(data, position, size))
        if position + size > _MAX_HEADER_BYTES:
            raise TsedgeError(f"has a damaged WAV header, or one of over {_MAX_HEADER_BYTES // 2**20} MB")
        if name == b"fmt " and position + size <= len(data):
            pcm_format = _parse_format(data[position : position + size])
        position += size + size % 2  # chunks start at even positions
    return None


def for_floats(channels: int, rate: int, data_bytes: int) -> bytes:
    """The header of a file with this many bytes of float32 samples."""
    frame_bytes = PcmFormat("f32le", channels).frame_bytes
    format_chunk = _FORMAT.pack(_FLOAT, channels, rate, rate * frame_bytes, frame_bytes, 32)
    body = b"WAVE" + _CHUNK.pack(b"fmt ", len(format_chunk)) + format_chunk + _CHUNK.pack(b"data", data_bytes)
    return _CHUNK.pack(b"RIFF", len(body) + data_bytes) + body


def _data_bytes(data: bytes, header_length: int, stated: int) -> int | None:
    _, file_size = _CHUNK.unpack_from(data)
    was_never_filled_in = stated == 0 and file_size <= header_length
    if was_never_filled_in or any(stated in sizes for sizes in _OPEN_ENDED_SIZES):
        return None
    return stated


def _parse_format(chunk: bytes) -> PcmFormat:
    if len(chunk) < _FORMAT.size:
        raise TsedgeError("has a damaged WAV header, whose format is cut short")
    codec, channels, rate, _, frame_bytes, _ = _FORMAT.unpack_from(chunk)
    if codec == _EXTENSIBLE:
        codec = int.from_bytes(chunk[_SUBFORMAT], "little")
    if codec not in (_INTEGER, _FLOAT):
        raise TsedgeError("is a compressed WAV file; save it as PCM or floats, as with `sox IN.wav -e signed OUT.wav`")
    if not channels or not rate or frame_bytes % channels or (codec, frame_bytes // channels) not in _ENCODINGS:
        raise TsedgeError(
            f"has a damaged WAV header, which states {channels} channels in {frame_bytes} bytes at {rate} Hz"
        )
    limits.check("channels", channels, limits.CHANNELS)
    return PcmFormat(_ENCODINGS[codec, frame_bytes // channels], channels, rate)
