"""Recordings as text tables."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TextIO

from tsedge import limits
from tsedge.data.recordings import Recording, Request, open_text
from tsedge.errors import TsedgeError
from tsedge.tables import cells
from tsedge.tables.layout import HEAD, Layout, check_later_lines, detect, has_values, is_blank
from tsedge.tables.messages import UNFIT, Messages, is_message
from tsedge.tables.rows import RowParser, Rows
from tsedge_plugins.readers.finish import cut_short, finish, with_note
from tsedge_plugins.readers.table import Block, Table

_LONGEST_PREAMBLE = 16  # rows of nothing but numbers, such as a calibration matrix
_BLOCK = 1 << 22  # characters
_LARGE = 1 << 20  # from here on, Arrow's speed pays for importing it


def read(request: Request) -> list[Recording]:
    path = request.path
    with open_text(path) as file:
        head, first = _head(file), 1
        if head and head[0].strip() in ("[", "{"):
            raise TsedgeError(f"{path} spreads its JSON over several lines; write one sample a line")
        if 2 * sum(map(is_message, head)) > len(head):
            file, first = _as_table(head, file, request)
            head = _head(file)
        layout = _layout([line.rstrip("\n") for line in head], request)
        parser, table = RowParser(layout), Table(request, layout.names, layout.columns)
        line = layout.skip + first
        for text, rest in _blocks("".join(head[layout.skip :]), file):
            table.add(_parse(text, parser, path, line))
            line += text.count("\n")
            if len(rest) > limits.LINE:
                raise TsedgeError(f"{path}, line {line}: is longer than the limit of {limits.LINE:,} characters")
            if len(head) == HEAD:
                _check_end(text, layout, path)
    last = parser.parse([rest])
    is_cut = bool(last.faults) or _has_cut_label(last, table.labels.values())
    if not is_cut:
        table.add(Block.of(last))
    recordings = finish(table, request, layout.names, layout.columns)
    return with_note(recordings, cut_short(request, line)) if is_cut else recordings


def _layout(lines: list[str], request: Request) -> Layout:
    try:
        layout = detect(lines, request.reading, request.expected)
    except TsedgeError as error:
        raise type(error)(f"{request.path}: {error}") from None
    above = [cells.split(line, layout.delimiter) for line in lines[: layout.skip] if not is_blank(line)]
    widths = Counter(len(row) for row in above if all(map(cells.is_number, row)))
    for width, count in widths.most_common(1):
        if count > _LONGEST_PREAMBLE:
            raise TsedgeError(
                f"{request.path}: has {count} rows of {width} numbers above its table of {len(layout.names)} columns, "
                f"which starts at line {layout.skip + 1}; keep one table in a file"
            )
    return layout


def _parse(text: str, parser: RowParser, path: Path, first_line: int) -> Block:
    if len(text) > _LARGE and find_spec("pyarrow"):  # the base install has no Arrow
        from tsedge_plugins.readers.arrow import parse_text

        if block := parse_text(text, parser.layout):
            return block
    rows = parser.parse(text.split("\n"))
    for fault in rows.faults:
        raise TsedgeError(f"{path}, line {first_line + fault.line}: {fault.reason}")
    return Block.of(rows)


def _check_end(text: str, layout: Layout, path: Path) -> None:
    """The last lines of each block must bear out the roles that the first lines of the file gave."""
    if layout.columns.sources or layout.columns.without_numbers:
        try:
            check_later_lines(text.rsplit("\n", HEAD)[1:], layout)
        except TsedgeError as error:
            raise TsedgeError(f"{path}: {error}") from None


def _has_cut_label(last: Rows, earlier: Collection[str]) -> bool:
    """Whether a line without its end has a label that is only the start of an earlier one."""
    if last.labels is None or not len(last.labels):
        return False
    label = last.labels[0].strip()
    return label not in earlier and any(name.startswith(label) for name in earlier)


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
