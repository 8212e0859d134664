"""Recordings as text tables."""

import io
import logging
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import islice
from typing import TextIO

from tsedge.data.recordings import Recording, Request, open_text
from tsedge.errors import TsedgeError
from tsedge.samples import limits
from tsedge.samples.layout import HEAD, NoTable, detect, has_values
from tsedge.samples.messages import UNFIT, Messages, is_message
from tsedge.samples.rows import RowParser
from tsedge_plugins.readers.table import Block, Table

log = logging.getLogger(__name__)

_BLOCK = 1 << 22  # characters
_LARGE = 1 << 20  # from here on, Arrow's speed pays for importing it


def read(request: Request) -> list[Recording]:
    path = request.path
    with open_text(path) as file:
        head, first = _head(file), 1
        if 2 * sum(map(is_message, head)) > len(head):
            file, first = _as_table(head, file, request)
            head = _head(file)
        try:
            layout = detect([line.rstrip("\n") for line in head], request.reading, request.expected)
        except TsedgeError as error:
            if isinstance(error, NoTable) and not request.alone and path.suffix.lower() in (".txt", ".log"):
                log.warning("left out %s: it %s", path, error)
                return []
            raise TsedgeError(f"{path}: {error}") from None
        parser, table = RowParser(layout), Table(request, layout.names, layout.columns)
        line = layout.skip + first
        for text, rest in _blocks("".join(head[layout.skip :]), file):
            block = None
            if len(text) > _LARGE and find_spec("pyarrow"):  # the base install has no Arrow
                from tsedge_plugins.readers.arrow import parse_text

                block = parse_text(text, layout)
            if block is None:
                rows = parser.parse(text.split("\n"))
                for fault in rows.faults:
                    raise TsedgeError(f"{path}, line {line + fault.line}: {fault.reason}")
                block = Block.of(rows)
            table.add(block)
            line += text.count("\n")
            if len(rest) > limits.LINE:
                raise TsedgeError(f"{path}, line {line}: is longer than the limit of {limits.LINE:,} characters")
        # A line without its end may be cut anywhere, also within its label.
        last = parser.parse([rest])
        block = Block.of(last)
        if last.faults or (block.labels and not set(block.labels.names) <= set(table.labels.values())):
            log.warning("%s, line %d: the last line is cut short and left out", path, line)
        else:
            table.add(block)
    return table.recordings()


def _head(file: TextIO) -> list[str]:
    return list(islice(iter(lambda: file.readline(limits.LINE + 2), ""), HEAD))


def _as_table(head: list[str], file: TextIO, request: Request) -> tuple[TextIO, int]:
    """A log of messages as CSV, and the number of its first line. The first few messages may be boot noise."""
    messages, usual = Messages(request.reading, request.expected), [line for line in head if is_message(line)]
    *header, sample = messages.rewrite([usual[len(usual) // 2]])
    if sample == UNFIT:
        raise TsedgeError(f"{request.path}: {messages.problem}")
    header = [line for line in header[:1] if not has_values(line)]
    lines = messages.rewrite(("".join(head) + file.read()).split("\n"))
    return io.StringIO("\n".join(header + lines)), 1 - len(header)


def _blocks(start: str, file: TextIO) -> Iterator[tuple[str, str]]:
    """Whole lines, and the start of the line after them."""
    text = start + file.read(_BLOCK)
    while True:
        end = text.rfind("\n") + 1
        yield text[:end], text[end:]
        if not (more := file.read(_BLOCK)):
            return
        text = text[end:] + more
