"""The reference parser gives the right rows, and every fast path gives the same rows or declines."""

import math
from random import Random

import numpy as np
import pytest

from tsedge import limits
from tsedge.tables import arrow_parser, cells
from tsedge.tables.columns import Columns
from tsedge.tables.layout import Layout
from tsedge.tables.lines import has_long_line
from tsedge.tables.numpy_parser import NumpyParser
from tsedge.tables.parser import RowParser
from tsedge.tables.punctuation import Punctuation
from tsedge.tables.reference_parser import ReferenceParser

FAST_PATHS = {
    "numpy": lambda lines, layout: NumpyParser(layout).parse(lines),
    "arrow": lambda lines, layout: arrow_parser.parse("".join(f"{line}\n" for line in lines), layout),
}
BAD = None


def layout_of(width, columns, delimiter=";", decimal=".", **more):
    return Layout(delimiter, decimal, 0, tuple(f"c{number}" for number in range(width)), columns, **more)


def assert_same(found, wanted, case):
    assert found.bad_entries == wanted.bad_entries, case
    assert found.values.dtype == np.float32
    for name in ("values", "ticks", "labels", "groups"):
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name), ascii(case), strict=True)


def parse_in_every_way(lines, layout):
    wanted = ReferenceParser(layout).parse(lines)
    for parse in FAST_PATHS.values():
        found = parse(lines, layout)
        if found is not None:
            assert_same(found, wanted, lines)
    return wanted


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("-nan", ".", math.nan),
        ("-nan(ind)", ".", math.nan),
        ("N/A", ".", math.nan),
        ("1e400", ".", math.inf),
        ("1e39", ".", math.inf),
        ("１２", ".", 12),
        ("−1.5", ".", -1.5),
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
        ("1\u202f234,5", ",", 1234.5),
        ("1.00000005960464478", ".", 1),  # float32 by way of float64, as for a number in Python or JSON
        ("5,", ",", 5),
        ("1.5", ",", BAD),
        ("1,5", ".", BAD),
        ("1.2.3", ".", BAD),
        ("1_000", ".", BAD),
        ("0x10", ".", BAD),
        ("\ufeff1", ".", BAD),
    ],
)
def test_the_value_of_a_cell(cell, decimal, value):
    rows = parse_in_every_way([f"{cell};2024-03-01 10:00:00"], layout_of(2, Columns((0,), 1, "iso"), decimal=decimal))
    if value is BAD:
        assert "is not a number" in rows.bad_entries[0].reason
        with pytest.raises(ValueError, match="is not a number"):
            cells.to_values([cell], decimal)
    else:
        np.testing.assert_array_equal(rows.values, np.float32([[value]]))
        np.testing.assert_array_equal(cells.to_values([cell], decimal), np.float32([value]))


@pytest.mark.parametrize("stamp", ["1700000000", "2024-03-01T10", "2024-03-01 10:00+02:00", "2024-13-01 10:00:00", ""])
def test_what_is_not_a_date_of_the_columns_form_is_no_time(stamp):
    rows = parse_in_every_way(["1970-01-01 00:01:00.5;1", f"{stamp};2"], layout_of(2, Columns((1,), 0, "iso")))
    assert (rows.ticks.tolist(), [bad.position for bad in rows.bad_entries]) == ([60.5], [1])


def test_a_stray_quote_swallows_no_line():
    rows = parse_in_every_way(['1;"a', "2;b", '3;c"'], layout_of(2, Columns((0,), label=1)))
    assert (rows.values.ravel().tolist(), rows.labels.tolist()) == ([1, 2, 3], ["a", "b", 'c"'])


def test_quotes_after_a_space_are_no_part_of_a_label():
    rows = parse_in_every_way(['1; "a"', "2; a "], layout_of(2, Columns((0,), label=1)))
    assert rows.labels.tolist() == ["a", "a"]


def test_a_line_of_any_white_space_is_blank():
    rows = parse_in_every_way(["1 2", "\x0c", "\u3000", "3 4"], layout_of(2, Columns((0, 1)), delimiter=" "))
    assert (rows.values.tolist(), rows.bad_entries) == ([[1, 2], [3, 4]], ())


def test_only_a_column_of_numbers_settles_the_decimal_mark():
    parser = RowParser(layout_of(2, Columns((0,)), delimiter="\t", decimal_open=True))
    rows = parser.parse(["1\tfirmware 2.1", "2,5\tok", "1.250\tok"])
    assert (rows.values.ravel().tolist(), parser.layout.decimal) == ([1, 2.5, 1250], ",")


@pytest.mark.parametrize("excess", [0, 1])
@pytest.mark.parametrize("lines_before", [0, 1, 40_000])
def test_the_limit_on_a_line_holds_exactly(excess, lines_before):
    lines = ["1;a"] * lines_before + ["2;".ljust(limits.LINE + excess, "b")]
    assert has_long_line("\n".join(lines)) == has_long_line("\n".join([*lines, "3;c"])) == bool(excess)
    assert len(parse_in_every_way(lines[-2:], layout_of(2, Columns((0,)))).bad_entries) == excess


ODD_NUMBERS = [
    *sorted(cells.MISSING),
    *["NaN", "NA", "NULL", "-NaN", "nan(ind)", "nan()", "nan(", "inf", "-Infinity", "+inf", "infinit"],
    *["+1", "-0", "007", ".5", "5.", ",5", "5,", ".", "--1", "+-1", "- 1"],
    *["1e5", "1E+5", "1.e2", "5,e2", "1e", "e5", "1d3", "1f", "1e400", "1e-400"],
    *["1.5", "1,5", "1.234", "1,234", "1.234,5", "1,234.5", "1.2.3", "1'234", "1 234", "1\u00a0234", "1_000"],
    *["１２", "١٢٫٥", "٣.٥", "²", "−2", "1.00000005960464478", "16777217", "9" * 45],
    *["0x1F", "1j", "(1)", "1%", "true", "#DIV/0!"],
]
ODD_DATES = [
    *["2024-03-01", "2024-03-01T10", "2024-03-01 10:00", "2024-03-01T10:00:00Z", "2024-03-01 10:00:00,5", "20240301"],
    *["2024-03-01 10:00:00.123456789", "2024-03-01 10:00:00.", "2024-03-01 10:00+02:00", "2024-03-01T10:00:00+02"],
    *["2024-02-30 10:00:00", "2024-03-01 24:00:00", "2024-03-01 23:59:60", "2024-03-01T100000", "2024-03-01t10:00:00"],
    *["٢٠٢٤-03-01 10:00:00", "0001-01-01 00:00:00", "1700000000", "NaT", "now", "", "10:00:00", "10:00:00,25"],
]
ODD_NAMES = ["", "NA", "nan", "a b", "a.b", "1,5", "1.0", "a#b", "#1", "50%", "a//b", "é", "走る", 'a"b', "a\\", "'a'"]
SPACES = [" ", "  ", "\t", "\u00a0", "\u3000", "\u2028", "\x0b", "\x0c", "\x1c", "\x85", "\0", "\ufeff", "\u200b"]
QUOTINGS = ['"{}"', '"{}"', ' "{}"', '"{}" ', '" {}"', '"{}', '{}"', '"{}"x', '""{}', '"{}"""', '"{};,|"']


def random_layout(random):
    roles = ["channel"] * random.randint(1, 3)
    roles += [role for role in ("time", "label", "group", "counter", "unread") if random.random() < 0.4]
    random.shuffle(roles)
    columns = Columns(
        channels=tuple(position for position, role in enumerate(roles) if role == "channel"),
        time_format=random.choice([None, "iso", "iso", "%H:%M:%S"]) if "time" in roles else None,
        **{role: roles.index(role) for role in ("time", "label", "group", "counter") if role in roles},
    )
    layout = layout_of(
        len(roles),
        columns,
        delimiter=random.choice(",,;;\t| "),
        decimal=random.choice("..,"),
        decimal_open=random.random() < 0.15,
        starts_with_name=roles[0] in ("label", "group", "unread"),
        punctuation=random.choice([Punctuation()] * 5 + [Punctuation("<", ">"), Punctuation("", ";")]),
    )
    return layout, roles


def plain_and_odd_cell(random, role, layout):
    if role in ("label", "group", "unread"):
        return random.choice(["walk", "run"]), random.choice(ODD_NAMES)
    if role == "time" and layout.columns.time_format:
        day = "2024-03-01T" if layout.columns.time_format == "iso" else ""
        return f"{day}10:00:{random.uniform(0, 59):06.3f}", random.choice(ODD_DATES)
    digits = 0 if layout.decimal_open else random.choice([0, 3, 17])
    return f"{random.uniform(-999, 999):.{digits}f}".replace(".", layout.decimal), random.choice(ODD_NUMBERS)


def random_cell(random, role, layout, oddness):
    plain, odd = plain_and_odd_cell(random, role, layout)
    cell = odd if random.random() < oddness else plain
    if random.random() < oddness / 2:
        cell = random.choice([cell + random.choice(SPACES), random.choice(SPACES) + cell])
    if random.random() < oddness / 2:
        cell = random.choice(QUOTINGS).format(cell)
    return cell


def random_line(random, layout, roles, oddness):
    delimiter = layout.delimiter
    line = delimiter.join(random_cell(random, role, layout, oddness) for role in roles)
    if random.random() < oddness:
        comments = [f"{mark}{line}" for mark in ("#", "%", "//", " #", '"#', f"{delimiter}%")]
        ragged = [line + delimiter, f"{line}{delimiter}1", line.rpartition(delimiter)[0]]
        blank = ["", random.choice(SPACES), delimiter * (len(roles) - 1), delimiter.join(['""'] * len(roles))]
        line = random.choice([*comments, *ragged, *blank, delimiter.join(layout.names)])
    return layout.punctuation.start + line + layout.punctuation.end


def compare_on_random_tables(path, seed, count):
    """How many of the tables the fast path took."""
    random, taken = Random(seed), 0
    for _ in range(count):
        layout, roles = random_layout(random)
        oddness = random.choice([0.03, 0.1, 0.3])
        lines = [random_line(random, layout, roles, oddness) for _ in range(random.randint(1, 3))]
        found = FAST_PATHS[path](lines, layout)
        if found is not None:
            reference = ReferenceParser(layout)
            assert_same(found, reference.parse(lines), (lines, layout))
            assert reference.layout == layout, "only the reference may settle the decimal mark"
            taken += 1
    return taken


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", FAST_PATHS)
def test_a_fast_path_gives_the_rows_of_the_reference_or_declines(path):
    assert compare_on_random_tables(path, seed=0, count=4000) > 800


@pytest.mark.parametrize("decimal", ".,")
def test_the_fast_path_for_a_series_gives_the_value_of_each_cell_or_declines(decimal):
    taken = 0
    for cell in [f"{space}{number}{space}" for number in ODD_NUMBERS for space in ["", *SPACES]]:
        found = cells.plain_numbers([cell], decimal)
        if found is not None:
            np.testing.assert_array_equal(found, [cells.number(cell.strip(), decimal)])
            taken += 1
    assert taken > 100


@pytest.mark.parametrize("path", FAST_PATHS)
@pytest.mark.parametrize(
    ("line", "layout"),
    [
        ("0.02,1.5,-2e-3,walk", layout_of(4, Columns((1, 2), 0, label=3), delimiter=",")),
        ("2024-03-01 10:00:00.5;1,5;no. 1", layout_of(3, Columns((1,), 0, "iso", label=2), decimal=",")),
        ("2024-03-01 10:00:00.5;7", layout_of(2, Columns((1,), 0, "iso"), decimal_open=True)),
        ("<1;2>", layout_of(2, Columns((0, 1)), punctuation=Punctuation("<", ">"))),
    ],
)
def test_ordinary_tables_take_the_fast_paths(path, line, layout):
    assert len(FAST_PATHS[path]([line] * 3, layout).values) == 3
