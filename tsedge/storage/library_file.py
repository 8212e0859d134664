"""The file that `export --c --build` writes: a shared library, then its description as JSON, then a trailer.

All of it can be read and checked without loading any of the code.
"""

import dataclasses
import json
import struct
import zlib
from dataclasses import dataclass

from tsedge.errors import TsedgeError
from tsedge.storage.json_fields import from_stored, stored_fields

SUFFIX = ".so"
FORMAT = 1  # of the description, and of the library's interface, which `runtime/library.py` calls

_MAGIC = b"tsedge library\n"
_TRAILER = struct.Struct(f"<QI{len(_MAGIC)}s")  # the length of the code; the CRC-32 of code and description; the magic


@dataclass(frozen=True)
class Description:
    card: str  # as JSON
    enrolment: str  # the text of an enrolment file, if classes were enrolled at export
    outputs: dict[str, int]  # the number of floats in each, in the order in which they lie in memory
    multiply_adds: int  # in one step
    platform: str  # that the code is for, such as "Linux x86_64"
    cpu_features: tuple[str, ...]  # that the code needs, by their names in /proc/cpuinfo
    format: int = FORMAT


def pack(code: bytes, description: Description) -> bytes:
    body = code + json.dumps(dataclasses.asdict(description)).encode()
    return body + _TRAILER.pack(len(code), zlib.crc32(body), _MAGIC)


def is_library(content: bytes) -> bool:
    """Whether tsedge built this file. It may be damaged, and of any format."""
    return len(content) >= _TRAILER.size and content.endswith(_MAGIC)


def unpack(content: bytes, origin: object) -> tuple[bytes, Description]:
    """The code and its description, once the checksum has matched."""
    if not is_library(content):
        raise TsedgeError(
            f"{origin} is no library that tsedge has built, or it was cut short or stripped. "
            "Copy it again, or export the model with --c --build"
        )
    body = content[: -_TRAILER.size]
    code_length, checksum, _ = _TRAILER.unpack(content[-_TRAILER.size :])
    if zlib.crc32(body) != checksum:
        raise TsedgeError(f"{origin} is damaged: its checksum does not match. Copy or export it again")
    fields = stored_fields(body[code_length:], origin, FORMAT)
    return body[:code_length], from_stored(Description, fields, origin)
