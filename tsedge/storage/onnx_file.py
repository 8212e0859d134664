"""The model card and the checksum of an exported file, read without the onnx package.

An ONNX file is one protobuf message. Only its outermost fields are read here, so the graph stays a run of bytes.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path

from tsedge.errors import TsedgeError
from tsedge.storage.card import KEY, Card, parse_card

CHECKSUM_KEY = "tsedge.graph_crc32"
_FIRST_FORMAT_WITH_CHECKSUM = 2

# Field numbers in onnx.proto: of ModelProto, then of one entry of its metadata.
_GRAPH = 7
_METADATA = 14
_ENTRY_KEY = 1
_ENTRY_VALUE = 2

# The two protobuf wire types that those messages use.
_VARINT = 0
_LENGTH_PREFIXED = 2
_WIRE_TYPES = 8  # a field's tag is its number times this, plus its wire type
_MAX_VARINT_BYTES = 10


def step_path(path: Path) -> Path:
    """Where the step file of a model lies."""
    return path.with_name(f"{path.name.removesuffix('.onnx')}.stream.onnx")


def read_card(content: bytes, origin: object) -> Card:
    """The card of an exported file, whose graph is as it was exported."""
    metadata = read_metadata(content, origin)
    card = parse_card(metadata, origin)
    has_checksum = CHECKSUM_KEY in metadata or card.format >= _FIRST_FORMAT_WITH_CHECKSUM
    if has_checksum and metadata.get(CHECKSUM_KEY) != graph_checksum(content):
        raise TsedgeError(
            f"{origin} is damaged, or its graph was changed after export: its checksum does not match. "
            "Copy or export it again"
        )
    return card


def read_metadata(content: bytes, origin: object) -> dict[str, str]:
    try:
        fields = list(_fields(memoryview(content)))
        entries = [dict(_fields(value)) for number, value in fields if number == _METADATA]
    except ValueError as error:
        raise TsedgeError(f"{origin} is damaged or is no ONNX model: {error}") from None
    if not any(number == _GRAPH for number, _ in fields):
        raise TsedgeError(f"{origin} is damaged or is no ONNX model: it has no graph")
    return {_text(entry, _ENTRY_KEY): _text(entry, _ENTRY_VALUE) for entry in entries}


def has_card(content: bytes) -> bool:
    """Whether tsedge exported this file. Its graph may be damaged, and its card of any format."""
    try:
        return KEY in read_metadata(content, "the file")
    except TsedgeError:
        return False


def graph_checksum(content: bytes) -> str:
    """It leaves out the metadata, so that a card can be edited."""
    checksum = 0
    for number, value in _fields(memoryview(content)):
        if number == _GRAPH:
            checksum = zlib.crc32(value, checksum)
    return f"{checksum:08x}"


def _text(entry: dict[int, memoryview], number: int) -> str:
    return bytes(entry.get(number, b"")).decode(errors="replace")


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and the bytes of each field that is a text or a message."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, _WIRE_TYPES)
        if number == 0 or wire_type not in (_VARINT, _LENGTH_PREFIXED):
            raise ValueError("it holds bytes that do not belong in one")
        value, position = _varint(message, position)
        if wire_type == _LENGTH_PREFIXED:
            if position + value > len(message):
                raise ValueError("it ends too early")
            yield number, message[position : position + value]
            position += value


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """An integer in groups of seven bits, the lowest first, and the position after it."""
    value = 0
    for count, byte in enumerate(message[start : start + _MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, start + count + 1
    raise ValueError("it holds a number that does not end")
