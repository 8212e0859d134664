"""Reads a text file that holds a table or a log of messages, block by block."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TextIO

from tsedge import limits
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables import cells, messages
from tsedge.tables.detection import detect
from tsedge.tables.later_rows import check_later_entries
from tsedge.tables.layout import HEAD, Layout
from tsedge.tables.messages import BadMessage, Entry, count_lines
from tsedge.tables.parser import RowParser
from tsedge.tables.rows import Rows

_BLOCK = 1 << 22  # characters that are read at once
_BATCH = 4096  # lines that are parsed at once. An odd line sends only so many to the slow reference parser.
_LONGEST_READ = limits.LINE + 2  # characters of one line: enough to see that it is too long
_LONGEST_PREAMBLE = 16  # rows of nothing but numbers above the table, such as a calibration matrix


@dataclass(frozen=True)
class LastSample:
    """What stands after the last line end. The file may have been cut there."""

    rows: Rows
    line: int


class TextFile:
    """Errors name the file as `name`. Bad lines stop the reading."""

    def __init__(self, file: TextIO, name: str, options: ReadOptions, expected: Inputs | None) -> None:
        self._file = file
        self._name = name
        head = _read_head(file)
        if head and head[0].strip() in ("[", "{"):
            raise TsedgeError(f"{name} {messages.SPREAD_JSON}")
        self._is_log = sum(map(messages.is_message, head)) > len(head) / 2
        lines = "".join(head).split("\n")
        ends_in_whole_line = lines[-1] == ""
        entries = self._entries(lines[:-1] if ends_in_whole_line else lines)[:HEAD]
        try:
            self.layout = _detect(entries, options, expected)
        except TsedgeError as error:
            raise type(error)(f"{name}: {error}") from None

        self._parser = RowParser(self.layout)
        self._goes_past_head = HEAD in (len(head), len(entries))
        self._lines_read = count_lines(entries[: self.layout.skip])
        # A small file is read to its end, and its entries need not be made again.
        is_complete = ends_in_whole_line and not self._goes_past_head
        self._all_entries = entries[self.layout.skip :] if is_complete else None
        self._unread = "" if is_complete else "\n".join(lines[self._lines_read :])
        self.last_sample: LastSample | None = None  # known once `blocks` has ended

    def blocks(self) -> Iterator[Rows]:
        """All samples but the `last_sample`."""
        if self._all_entries is not None:
            yield self._parse(self._all_entries)
            return
        rest = self._unread
        while True:
            more = self._file.read(_BLOCK)
            text = rest + more
            end_of_whole_lines = text.rfind("\n") + 1
            yield from self._parse_block(text[:end_of_whole_lines])
            rest = text[end_of_whole_lines:]
            if len(rest) > limits.LINE:
                raise self._error(self._lines_read, f"is longer than the limit of {limits.LINE:,} characters")
            if len(more) < _BLOCK:
                break
        if rest:
            *before, last = self._entries([rest])
            yield self._parse(before)
            self.last_sample = LastSample(self._parser.parse([last]), line=self._lines_read + 1)

    def _entries(self, lines: Sequence[str]) -> Sequence[Entry]:
        return messages.decode(lines) if self._is_log else lines

    def _parse_block(self, text: str) -> Iterator[Rows]:
        rows = None if self._is_log else self._parser.try_large_text(text)
        if rows is not None:
            yield rows
            self._lines_read += text.count("\n")
        else:
            lines = text.split("\n")[:-1]
            for start in range(0, len(lines), _BATCH):
                batch = lines[start : start + _BATCH]
                yield self._parse(self._entries(batch))
                self._lines_read += len(batch)
        if self._goes_past_head and self.layout.columns.watched:
            self._check_end(text)

    def _parse(self, entries: Sequence[Entry]) -> Rows:
        rows = self._parser.parse(entries)
        if rows.bad_entries:
            first = rows.bad_entries[0]
            raise self._error(self._lines_read + count_lines(entries[: first.position]), first.reason)
        return rows

    def _check_end(self, text: str) -> None:
        """The last lines of each block must bear out the roles that the first lines of the file gave."""
        last_lines = text.rsplit("\n", HEAD)[1:-1]
        try:
            check_later_entries(self._entries(last_lines)[-HEAD:], self.layout)
        except TsedgeError as error:
            raise TsedgeError(f"{self._name}: {error}") from None

    def _error(self, lines_before: int, reason: str) -> TsedgeError:
        return TsedgeError(f"{self._name}, line {lines_before + 1}: {reason}")


def _read_head(file: TextIO) -> list[str]:
    """The first lines, with their line ends. An overlong line comes in pieces."""
    pieces = iter(partial(file.readline, _LONGEST_READ), "")
    return list(islice(pieces, HEAD))


def _detect(entries: Sequence[Entry], options: ReadOptions, expected: Inputs | None) -> Layout:
    bad_messages = [entry for entry in entries if isinstance(entry, BadMessage)]
    if len(bad_messages) > len(entries) / 2:
        raise TsedgeError(bad_messages[len(bad_messages) // 2].problem)
    layout = detect(entries, options, expected)
    _refuse_table_above(entries[: layout.skip], layout)
    return layout


def _refuse_table_above(above: Sequence[Entry], layout: Layout) -> None:
    """Many rows of numbers above the first sample are a table of their own, which would be lost."""
    widths: Counter[int] = Counter()
    for entry in above:
        row = messages.unnamed_cells(entry, layout.delimiter)
        if row and all(map(cells.is_number, row)):
            widths[len(row)] += 1
    if not widths:
        return
    width, count = widths.most_common(1)[0]
    if count > _LONGEST_PREAMBLE:
        raise TsedgeError(
            f"has {count} rows of {width} numbers above its table of {len(layout.names)} columns, "
            f"which starts at line {count_lines(above) + 1}; keep one table in a file"
        )
