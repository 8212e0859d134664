"""JSON and name:value messages give the same rows in a file and live, whatever their values hold."""

import io
import json

import numpy as np
import pytest
from helpers import signal

from tsedge import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables.live_table import Break, LiveTable, Skipped
from tsedge.tables.rows import Rows
from tsedge.tables.text_file import TextFile

VALUES = signal("slow", 80)
XYZ = Inputs(("x", "y", "z"))
OBJECTS = [dict(zip("xyz", row, strict=True)) for row in VALUES.tolist()]


def log(messages):
    return "".join(f"{message if isinstance(message, str) else json.dumps(message)}\n" for message in messages)


def from_file(text, expected=XYZ, **options):
    return list(TextFile(io.StringIO(text), "log", ReadOptions(**options), expected).blocks())


def live_items(text, expected=XYZ, **options):
    table = LiveTable("log", ReadOptions(**options), expected, window=64)
    chunks = [*text.encode().splitlines(keepends=True), b""]
    return [item for chunk in chunks for item in table.push(chunk, final=not chunk)]


def from_stream(text, expected=XYZ, **options):
    return [item for item in live_items(text, expected, **options) if isinstance(item, Rows)]


@pytest.fixture(params=[from_file, from_stream])
def read(request):
    return request.param


def column(blocks, name):
    return np.concatenate([getattr(rows, name) for rows in blocks])


@pytest.mark.parametrize(
    "name",
    ["a,b", 'say "hi"', "two\nlines", "two  spaces", "a\tb;c", "#7", "// x", "a\0b", "", 2**64 + 1, -(10**30), 1.5],
)
def test_a_label_or_a_group_comes_through_as_it_is(name, read):
    blocks = read(log({"device": name, **one, "label": name} for one in OBJECTS), group="device", label="label")
    np.testing.assert_array_equal(column(blocks, "values"), VALUES)
    assert set(column(blocks, "labels")) == set(column(blocks, "groups")) == {str(name)}


def test_keys_may_hold_anything(read):
    names = ("a,b", 'c "d"', "7")
    blocks = read(log(dict(zip(names[::-1], row[::-1], strict=True)) for row in VALUES.tolist()), Inputs(names))
    np.testing.assert_array_equal(column(blocks, "values"), VALUES)


def test_values_of_every_type(read):
    odd = [{"x": 10**400, "y": None, "z": True}, {"x": " 1.5", "y": "n/a", "z": 2**53 + 1}]
    values = column(read(log([*OBJECTS, *odd])), "values")
    np.testing.assert_array_equal(values[-2:], np.float32([[np.inf, np.nan, 1], [1.5, np.nan, 2**53]]))


def test_times_in_nanoseconds_keep_their_digits(read):
    stamps = [1_700_000_000_000_000_000 + 20_000_256 * number for number in range(80)]
    blocks = read(log({"time_ns": stamp, **one} for stamp, one in zip(stamps, OBJECTS, strict=True)))
    assert list(map(int, column(blocks, "ticks"))) == stamps


@pytest.mark.parametrize(
    "messages",
    [
        VALUES.tolist(),
        VALUES.reshape(-1, 10, 3).tolist(),
        [OBJECTS[:50], OBJECTS[50:]],
        ["z,y,x", *VALUES[:, ::-1].tolist()],
        [["z", "y", "x"], *VALUES[:, ::-1].tolist()],
        [f"z:{one['z']}, x:{one['x']} y={one['y']}" for one in OBJECTS],
        ["boot 1.2.0", "rst:0x1 (POWERON)", *OBJECTS[:9], [], *OBJECTS[9:]],
    ],
    ids=["lists", "lists of lists", "lists of objects", "a header", "a list as header", "pairs", "boot noise"],
)
def test_the_forms_of_messages(messages, read):
    np.testing.assert_array_equal(column(read(log(messages)), "values"), VALUES)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ({"x": 1, "z": 3}, "lacks a channel: 'y'"),
        ({"x": 1, "y": "1,5,", "z": 3}, "'1,5,' is not a number"),
        ({"x": 1, "y": 2, "Y": 5, "z": 3}, "two values named 'y'"),
        ('{"x": 1, "y": 2, "z": 3} 4', "has JSON that is no sample"),
        ([1, [2], 3], "has JSON that is no sample"),
        ([1, 2], "has 2 fields"),
    ],
)
def test_a_bad_message_is_named_by_its_own_line(bad, reason):
    text = log([OBJECTS[:40], OBJECTS[40:70], bad, OBJECTS[70:]])
    with pytest.raises(TsedgeError, match=f"log, line 3: .*{reason}"):
        from_file(text)
    (skipped,) = [item for item in live_items(text) if isinstance(item, Skipped) and item.count]
    assert skipped.detail.startswith("log, line 3: ") and reason in skipped.detail
    np.testing.assert_array_equal(column(from_stream(text), "values"), VALUES)


def test_a_first_status_message_with_as_many_numbers_does_not_name_the_columns(read):
    blocks = read(log([{"rssi": -60, "heap": 1, "uptime": 2}, *OBJECTS]), Inputs(("#1", "#2", "#3")))
    np.testing.assert_array_equal(column(blocks, "values"), VALUES)


def test_messages_among_rows_do_not_turn_their_columns_round():
    rows = [",".join(map(str, row)) for row in VALUES[:, ::-1]]
    offsets = ["x:0.01,y:0.02,z:0.03"] * 2
    np.testing.assert_array_equal(
        column(from_stream(log(["z,y,x", *rows[:40], *offsets, *rows[40:]])), "values"), VALUES
    )


def test_a_source_may_change_from_rows_to_objects():
    text = log(["x,y,z", *(",".join(map(str, row)) for row in VALUES), *OBJECTS])
    assert sum(item is Break.RESTART for item in live_items(text)) == 1
    np.testing.assert_array_equal(column(from_stream(text), "values"), np.r_[VALUES, VALUES[1:]])


def test_a_second_device_shows_in_later_messages(read):
    devices = ["A"] * 1100 + ["B", "A"] * 500
    with pytest.raises(TsedgeError, match="--group 'device'"):
        read(log({"device": device, **OBJECTS[number % 80]} for number, device in enumerate(devices)))


def test_json_that_is_spread_over_lines_is_named_as_that(read):
    with pytest.raises(TsedgeError, match="log spreads its JSON over several lines"):
        read(json.dumps(OBJECTS, indent=2))
