"""Logs in the forms that loggers really give them."""

import json

import loading
import numpy as np
import pytest
from helpers import fails, write
from pasting import inspected, suggested
from small_data import (
    LINES,
    VALUES,
    XYZ,
    table,
)

from tsedge import TsedgeError
from tsedge.read_options import ReadOptions
from tsedge.tables.live_table import LiveTable
from tsedge.tables.rows import Rows


def streamed(text, lines_in_chunk, **reading):
    live, lines = LiveTable("the stream", ReadOptions(**reading), XYZ, 64), text.splitlines(True)
    chunks = ["".join(lines[at : at + lines_in_chunk]).encode() for at in range(0, len(lines), lines_in_chunk)]
    return [item for chunk in [*chunks, b""] for item in live.push(chunk, final=not chunk) if isinstance(item, Rows)]


@pytest.mark.parametrize("name", ["no2", "T1", "s2", "temperature", "step_count"])
def test_a_channel_that_rises_in_some_clips_stays_a_channel(tmp_path, name):
    for label, slope in {"heating": 3, "cooling": -3}.items():
        for take in range(2):
            rows = (f"{500 + take + slope * at},{line}" for at, line in enumerate(LINES[:100]))
            write(
                tmp_path / label / f"{take}.csv", table(f"time_s,{name},x,y,z", map("{},{}".format, range(100), rows))
            )
    assert inspected(tmp_path)["channels"] == [name, "x", "y", "z"]


def test_channels_named_like_units_of_time_are_channels(tmp_path):
    rows = (f"{at},{20 + at / 10},{30 + at / 5}" for at in range(100))
    assert inspected(write(tmp_path / "a.csv", table("time_s,T1,s2", rows)))["channels"] == ["T1", "s2"]


def test_the_stamp_of_a_logged_line_is_no_lost_measurement(tmp_path):
    rows = (f"I ({300 + 10 * at}) imu: {line.replace(',', ' ')}" for at, line in enumerate(LINES))
    assert inspected(write(tmp_path / "a.txt", table("", rows)))["channels"] == ["#4", "#5", "#6"]


def test_columns_named_as_channels_are_no_series(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 1)) + 0.4 * random.normal(size=(300, 32))
    names = [f"ch{at}" for at in range(32)]
    path = write(tmp_path / "a.csv", table(",".join(names), (",".join(map(str, row)) for row in values.round(3))))
    assert inspected(path)["channels"] == names


def test_a_slow_sensor_among_fast_ones_stops_and_the_suggestion_works(tmp_path):
    rows = (f"{'NaN' if at % 11 else 90 + at % 7},{line}" for at, line in enumerate(LINES))
    path = write(tmp_path / "a.csv", table("", rows))
    message = fails("inspect", path)
    assert "'#1' has a value in fewer than 1 of 5 rows" in message
    found = inspected(path, *suggested(message, "--channels")[0])
    assert (found["channels"], found["samples"]) == (["#2", "#3", "#4"], 400)


def test_a_sensor_whose_holes_can_be_filled_stays(tmp_path):
    rows = (f"{'' if at % 5 else 90 + at % 7},{line}" for at, line in enumerate(LINES[:396]))
    found = inspected(write(tmp_path / "a.csv", table("pulse,x,y,z", rows)))
    assert (len(found["channels"]), found["samples"]) == (4, 396)


def test_the_time_does_not_stand_in_for_a_missing_channel(tmp_path):
    rows = (f"{at / 50},{x},{y}" for at, (x, y, _) in enumerate(VALUES))
    with pytest.raises(TsedgeError, match=r"has 2 channels .* but the model takes 3"):
        loading.read(write(tmp_path / "a.csv", table("", rows)), ReadOptions(), XYZ, labelled=False)


@pytest.mark.parametrize("devices", [("#1", "#2"), ("#1", "B")])
@pytest.mark.parametrize("header", ["device,x,y,z", ""])
def test_a_device_named_with_a_hash_is_no_comment(tmp_path, devices, header):
    rows = [f"{device},{line}" for line in LINES for device in devices]
    text = table(header, [*rows[:100], "#2 was moved here", *rows[100:]])
    found = loading.read(write(tmp_path / "a.csv", text), ReadOptions(group="1"), labelled=False)
    assert [(one.group, len(one.values)) for one in found] == [(device, 400) for device in devices]
    for lines_in_chunk in (1, 1000):
        groups = np.concatenate([rows.groups for rows in streamed(text, lines_in_chunk, group="1")])
        assert groups.tolist() == list(devices) * 400


def test_samples_that_are_commented_out_stay_out(tmp_path):
    rows = (f"{'#' * (at < 40)}{20 * at},{line}" for at, line in enumerate(LINES))
    assert inspected(write(tmp_path / "a.csv", table("time_ms,x,y,z", rows)))["samples"] == 360


def test_a_stream_that_renames_its_keys_goes_on_however_it_arrives():
    samples = np.resize(VALUES, (1000, 3)).tolist()
    names = [("x", "y", "z")] * 100 + [("X_", "Y_", "Z_")] * 900
    text = table("", (json.dumps(dict(zip(*pair, strict=True))) for pair in zip(names, samples, strict=True)))
    by_line, at_once = (np.concatenate([rows.values for rows in streamed(text, count)]) for count in (1, 1000))
    np.testing.assert_array_equal(by_line, at_once)
    np.testing.assert_allclose(at_once[-600:], samples[-600:])


def test_json_over_several_lines_is_named(tmp_path):
    text = json.dumps([dict(zip("xyz", row, strict=True)) for row in VALUES.tolist()], indent=2)
    assert "one sample a line" in fails("inspect", write(tmp_path / "a.jsonl", text))


def test_messages_show_names_as_typed(tmp_path):
    path = write(tmp_path / "a.csv", table("x,y,z", LINES))
    assert "'歩く\u3000人'" in fails("inspect", path, "--group", "歩く\u3000人")


def test_samples_in_a_nested_list_do_not_become_channels(tmp_path):
    packets = VALUES.reshape(-1, 4, 3).tolist()
    lines = (json.dumps({"acc": [dict(zip("xyz", row, strict=True)) for row in packet]}) for packet in packets)
    path = write(tmp_path / "a.jsonl", table("", lines))
    assert "several samples in each message, in the list 'acc'" in fails("inspect", path)
    assert inspected(path, "--channels", "acc.0.x,acc.2.x")["channels"] == ["acc.0.x", "acc.2.x"]
