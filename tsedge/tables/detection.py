"""Works out a table's layout from its first entries, for files and live sources alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from tsedge import limits
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions, numbered
from tsedge.tables import cells, dialect, headers, objects, roles
from tsedge.tables.headers import Body, Row
from tsedge.tables.layout import Layout, NoTable
from tsedge.tables.messages import BadMessage, Entry, Message, are_text, as_text
from tsedge.tables.punctuation import CLOSERS, NO_PUNCTUATION, OPENERS, Punctuation, guess_punctuation

_MAX_COLUMNS = 2 * limits.CHANNELS
_BEFORE_HEADER = "#%/ "  # a header may be written as a comment
_STARTS_WITH_NUMBER = re.compile(r'[ "]*[+-]?[\d.]+"?([,;|\t :/-]|$)')
_LINES_FOR_FIRST_COLUMN = 20  # the last lines of the head, which show whether the first column holds names


@dataclass(frozen=True)
class _Head:
    """The first rows of a table, split into cells."""

    header: Row | None
    body: Body
    delimiter: str = ","  # for messages, that of any rows of text among them
    punctuation: Punctuation = NO_PUNCTUATION
    keys: tuple[str, ...] = ()


def detect(entries: Sequence[Entry], options: ReadOptions, expected: Inputs | None = None) -> Layout:
    """The layout of the table that starts with `entries`. With `expected`, channels come in a model's order."""
    lines = [entry if isinstance(entry, str) else "" for entry in entries]
    limits.check("characters in a line", max(map(len, lines), default=0), limits.LINE)
    if are_text(entries):
        return _layout(_split_text(lines, options, expected), options, expected)

    # Boot noise may lie among messages, and status messages among rows. The samples are of the most common kind.
    object_count = sum(isinstance(entry, Message) and isinstance(entry.values, dict) for entry in entries)
    list_count = sum(isinstance(entry, Message) for entry in entries) - object_count
    text_count = sum(has_values(line) for line in lines if line)
    if object_count > max(list_count, text_count):
        head = _split_objects(entries, options, expected)
    elif list_count > text_count:
        head = _split_lists(entries)
    else:
        head = _split_text(lines, options, expected)
    return _layout(head, options, expected)


def has_values(entry: Entry) -> bool:
    """A quick guess at whether an entry is a sample, while the layout is not known."""
    if isinstance(entry, BadMessage):
        return False
    if isinstance(entry, Message):
        values = entry.values.values() if isinstance(entry.values, dict) else entry.values
        return any(cells.is_value(as_text(value)) for value in values)
    if dialect.is_blank(entry) and not dialect.numbered_name(entry):
        return False
    line = entry.strip().lstrip(OPENERS).rstrip(CLOSERS)
    return any(cells.is_value(cell) for delimiter in dialect.DELIMITERS for cell in cells.split(line, delimiter))


def _layout(head: _Head, options: ReadOptions, expected: Inputs | None) -> Layout:
    rows = head.body.rows
    width = head.body.width
    if width > _MAX_COLUMNS and not options.row_channels:
        raise TsedgeError(
            f"{width:,} columns are more than the limit of {_MAX_COLUMNS:,}; "
            "if each row is a whole series, give --row-channels N"
        )
    names = tuple(name or numbered(position) for position, name in enumerate(head.header or [""] * width))
    all_cells = list(chain.from_iterable(rows))
    decimal = dialect.guess_decimal(all_cells, head.delimiter, options.decimal)
    decimal_is_settled = head.delimiter == "," or options.decimal or any(map(dialect.shows_decimal, all_cells))
    first_cell = rows[-1][0]
    return Layout(
        delimiter=head.delimiter,
        decimal=decimal,
        skip=head.body.start,
        names=names,
        columns=roles.assign(names, list(zip(*rows, strict=True)), decimal, options, expected),
        punctuation=head.punctuation,
        decimal_open=not decimal_is_settled,
        starts_with_name=not cells.is_value(first_cell) and not cells.is_missing(first_cell),
        keys=head.keys,
    )


def _split_text(lines: Sequence[str], options: ReadOptions, expected: Inputs | None) -> _Head:
    punctuation = guess_punctuation(lines)
    lines = punctuation.remove_from_all(lines)
    filled = _filled_lines(lines)
    if not filled:
        raise NoTable("is empty")
    delimiter = dialect.guess_delimiter(list(filled.values()))
    rows = {position: cells.split(line, delimiter) for position, line in filled.items()}
    body = headers.find_body(rows, len(lines))
    above = [cells.split(line.lstrip(_BEFORE_HEADER), delimiter) for line in lines[: body.start]]
    head = replace(_with_header(above, body), delimiter=delimiter, punctuation=punctuation)

    if _is_one_column_with_decimal_commas(head, rows.get(head.body.start - 1), options, expected):
        body = Body(head.body.start, [[",".join(row)] for row in head.body.rows])
        header = headers.find_header([[line.strip()] for line in lines[: body.start]], body.rows[0])
        return _Head(header, body, delimiter=";", punctuation=punctuation)
    return head


def _split_lists(entries: Sequence[Entry]) -> _Head:
    """Lists of values may have a header above them, as a list or as text."""
    rows: dict[int, Row] = {}
    for position, entry in enumerate(entries):
        if isinstance(entry, Message) and isinstance(entry.values, tuple):
            rows[position] = list(map(as_text, entry.values))
        elif isinstance(entry, str) and not has_values(entry):
            rows[position] = cells.split(entry.lstrip(_BEFORE_HEADER), ",")
    body = headers.find_body(rows, len(entries))
    return _with_header([row for position, row in rows.items() if position < body.start], body)


def _split_objects(entries: Sequence[Entry], options: ReadOptions, expected: Inputs | None) -> _Head:
    found = {
        position: entry.values
        for position, entry in enumerate(entries)
        if isinstance(entry, Message) and isinstance(entry.values, dict)
    }
    usual = objects.usual_object(found.values())
    keys = tuple(usual)
    needed = objects.needed_keys(usual, options, expected)
    samples = {position: one for position, one in found.items() if one.keys() >= needed}
    rows = [[as_text(sample.get(key)) for key in keys] for sample in samples.values()]
    if not any(map(cells.is_value, chain.from_iterable(rows))):
        raise NoTable("has no rows of numbers")
    return _Head(header=keys, body=Body(start=min(samples), rows=rows), keys=keys)


def _with_header(above: Sequence[Row], body: Body) -> _Head:
    header = headers.find_header(above, body.rows[0])
    if header is None and headers.starts_with_column_numbers(body):
        return _Head(header=[""] * body.width, body=Body(body.start + 1, body.rows[1:]))
    return _Head(header, body)


def _filled_lines(lines: Sequence[str]) -> dict[int, str]:
    """The lines that are neither empty nor comments, by their positions."""
    filled = {position: line for position, line in enumerate(lines) if not dialect.is_blank(line)}
    blank = {position: line for position, line in enumerate(lines) if position not in filled}
    named = {position: line for position, line in blank.items() if dialect.numbered_name(line)}
    if not named:
        return filled
    # A name such as `#1` comes again and again. The time of a sample that is commented out comes once.
    names_repeat = len(set(map(dialect.numbered_name, named.values()))) <= len(named) / 2
    last_lines = list(filled.values())[-_LINES_FOR_FIRST_COLUMN:]
    if names_repeat and not any(map(_STARTS_WITH_NUMBER.match, last_lines)):
        return dict(sorted((filled | named).items()))
    return filled


def _is_one_column_with_decimal_commas(
    head: _Head, row_above: Row | None, options: ReadOptions, expected: Inputs | None
) -> bool:
    """Whether "1,5" is one number and not two: a single name above it says so, or the user does."""
    if head.header is not None or head.delimiter != "," or head.body.width != 2:
        return False
    has_single_name = row_above is not None and len(row_above) == 1 and " " not in row_above[0]
    suits_the_model = expected is None or len(expected.channels) == 1
    if options.decimal == "," or (has_single_name and suits_the_model):
        return all(cells.is_number(",".join(row)) for row in head.body.rows)
    return False
