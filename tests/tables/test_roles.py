"""What each column and row of a table is taken for, in files and in streams."""

import loading
import numpy as np
import pandas
import pytest
from helpers import csv_text, fails, json_lines, signal, succeeds, write, write_csv
from pasting import inspected, suggested

import tsedge
from tsedge import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables import clock_names
from tsedge.tables.live_table import LiveTable
from tsedge.tables.mixed_sources import MixedSources
from tsedge.tables.rows import Rows

VALUES = signal("slow", 400)
LINES = csv_text(VALUES, rate=0, header="").splitlines()
NAMED, UNNAMED = Inputs(("x", "y", "z")), Inputs(("#1", "#2", "#3"))
EPOCH = 1_714_991_988_136
JITTER = np.random.default_rng(0).integers(0, 9, 400)


def table(header, row, lines=LINES):
    return (header and header + "\n") + "".join(row(at, line) + "\n" for at, line in enumerate(lines))


def read(tmp_path, text, expected=None, **reading):
    (recording,) = loading.read(write(tmp_path / "a.csv", text), ReadOptions(**reading), expected, labelled=False)
    return recording


def streamed(text, expected, lines_in_chunk, **reading):
    """The rows of a stream, and the error that ended it."""
    live, lines, rows = LiveTable("the stream", ReadOptions(**reading), expected, 64), text.splitlines(True), []
    chunks = ["".join(lines[at : at + lines_in_chunk]).encode() for at in range(0, len(lines), lines_in_chunk)]
    try:
        for chunk in [*chunks, b""]:
            for item in live.push(chunk, final=not chunk):
                rows += [item] * isinstance(item, Rows)
    except TsedgeError as error:
        return rows, error
    return rows, None


def values_of(rows):
    return np.concatenate([one.values for one in rows])


@pytest.fixture(params=["by numpy", "by arrow"])
def any_parser(request, monkeypatch):
    if request.param == "by arrow":
        monkeypatch.setattr("tsedge.tables.parser._MIN_TEXT_FOR_ARROW", 0)


@pytest.mark.parametrize("name", ["echo_time_us", "Rise time (ms)", "time_of_flight", "reactionTime", "count", "us"])
def test_a_measurement_that_is_named_like_a_clock_is_a_channel(name, tmp_path):
    recording = read(tmp_path, table(f"time_ms,{name},x,y,z", lambda at, line: f"{20 * at},{2400 + JITTER[at]},{line}"))
    assert recording.channels == (name, "x", "y", "z")
    assert recording.times.ticks[:2].tolist() == [0, 20]


def test_a_count_of_steps_and_a_distance_are_channels(tmp_path):
    steps, metres = np.cumsum((JITTER > 4) * (np.arange(400) > 200)), np.cumsum(JITTER + 1) / 7
    text = table("time_ms,count,distance,x,y,z", lambda at, line: f"{20 * at},{steps[at]},{metres[at]:.2f},{line}")
    assert read(tmp_path, text).channels == ("count", "distance", "x", "y", "z")


@pytest.mark.parametrize(
    "clock",
    [
        lambda at: EPOCH + 20 * at + JITTER[at],
        lambda at: EPOCH + 20 * at - 50 * (at == 290),
        lambda at: f"{EPOCH / 1000 + at // 10 / 5:.3f}",
        lambda at: 5000 + 20 * at + JITTER[at],
        lambda at: at % 16,
    ],
    ids=["epoch with jitter", "a step back", "packets", "uptime with jitter", "a counter that wraps"],
)
def test_a_clock_without_a_name_is_no_channel(clock, tmp_path):
    text = table("", lambda at, line: f"{at},{line},10:39:{at / 50:06.3f},{clock(at)}")
    np.testing.assert_array_equal(read(tmp_path, text).values, VALUES)
    np.testing.assert_array_equal(read(tmp_path, text, UNNAMED).values, VALUES)
    for lines_in_chunk in (1, 1000):
        np.testing.assert_array_equal(values_of(streamed(text, UNNAMED, lines_in_chunk)[0]), VALUES)


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        *[(name, 1.0) for name in ("Time (s)", "t/s", "seconds_elapsed", "time [sec.]", "Zeit in Sekunden")],
        *[(name, 1e-3) for name in ("timestampMs", "millis()", "ms_since_boot", "time_boot_ms", "Time (millisec)")],
        *[(name, 1e-6) for name in ("time (µs)", "timestamp_usec", "micros", "tMicros")],
        *[(name, None) for name in ("timestamps", "times", "ts", "t", "min_time", "accel_time_list", "time (01:00)")],
        ("Time (hr)", 3600),
        ("time (10 ms)", 1e-2),
        ("time [1/100 s]", 1e-2),
    ],
)
def test_the_unit_that_a_header_states(name, scale):
    assert clock_names.stated_scale(name) == (scale and pytest.approx(scale))
    assert clock_names.is_named(name)


@pytest.mark.parametrize("form", ["{};", "<{}>", "({})", "${}*", "[{}];", "{},;"])
@pytest.mark.parametrize("header", ["", "x,y,z"])
def test_punctuation_around_the_lines_costs_no_channel(form, header, any_parser, tmp_path):
    text = table(header and form.format(header), lambda _, line: form.format(line))
    if form == "[{}];":  # as MATLAB writes a row
        text = text.replace(",", " ")
    np.testing.assert_array_equal(read(tmp_path, text).values, VALUES)
    for lines_in_chunk in (1, 1000):
        np.testing.assert_array_equal(values_of(streamed(text, NAMED, lines_in_chunk)[0]), VALUES)


def test_a_time_in_the_third_column_of_lines_that_end_in_a_semicolon(tmp_path):
    def row(at, line):
        return (
            f"{1 + at // 200},{'ab'[at // 100 % 2]},{4_910_596_232_600 + 20_000_000 * at + 1000 * JITTER[at]},{line};"
        )

    found = inspected(write(tmp_path / "raw.txt", table("", row)), "--label", 2, "--group", 1)
    assert (found["channels"], found["rate"]) == (["#4", "#5", "#6"], 50)


@pytest.mark.parametrize(
    "last",
    [
        lambda at: f"{VALUES[at, 0]:.1f} g",
        lambda at: f"w={VALUES[at, 0]:.2f}",
        lambda at: "ERR" if at % 7 < 5 else at % 37 / 4,
    ],
    ids=["units", "names", "errors"],
)
def test_numbers_in_text_are_not_left_out(last, tmp_path):
    text = table("x,y,z,w", lambda at, line: f"{line},{last(at)}")
    with pytest.raises(TsedgeError, match=r"numbers in column 'w'.*--channels"):
        read(tmp_path, text)
    np.testing.assert_array_equal(read(tmp_path, text, channels=("1-3",)).values, VALUES)


def test_a_column_that_starts_late_is_not_left_out(tmp_path):
    with pytest.raises(TsedgeError, match="numbers in column '#4'"):
        read(tmp_path, table("", lambda at, line: f"{line},{at % 37 / 4 if at > 1100 else ''}", LINES * 4))


@pytest.mark.parametrize("mark", ["#", "%", "//", " //"])
@pytest.mark.parametrize("first", [lambda at: at, lambda _: "ok"], ids=["a counter", "text"])
def test_a_row_that_is_commented_out_is_no_sample(mark, first, any_parser, tmp_path):
    text = table("n,x,y,z", lambda at, line: f"{mark if at in (100, 101) else ''}{first(at)},{line}")
    wanted = np.delete(VALUES, [100, 101], axis=0)
    np.testing.assert_array_equal(read(tmp_path, text).values, wanted)
    np.testing.assert_array_equal(values_of(streamed(text, NAMED, 50)[0]), wanted)


def test_a_row_of_means_is_no_sample(any_parser, tmp_path):
    with pytest.raises(TsedgeError, match="line 402: 'Mean' is not a number"):
        read(tmp_path, table("idx,x,y,z", lambda at, line: f"{at},{line}") + "Mean,0.1,5.0,-3.0\n")


@pytest.mark.parametrize(
    ("above", "channels"),
    [
        ("1714992000.000000, 1714992000.000000, 1714992000.000000\n32.000000, 32.000000, 32.000000\n", 3),
        ("2024-05-06 10:40:00,2024-05-06 10:40:00,2024-05-06 10:40:00\n32.0,32.0,32.0\n", 3),
        ("1714992000.000000\n4.000000\n", 1),
        ("1714992000123,50,3\n", 3),
    ],
)
def test_a_start_time_and_a_rate_above_the_samples_are_none(above, channels, tmp_path):
    wanted = VALUES[:, :channels]
    text = above + csv_text(wanted, rate=0, header="")
    np.testing.assert_array_equal(read(tmp_path, text).values, wanted)
    for lines_in_chunk in (1, 1000):
        rows, _ = streamed(text, Inputs(UNNAMED.channels[:channels]), lines_in_chunk)
        np.testing.assert_array_equal(values_of(rows), wanted)


def test_samples_above_a_wider_table_are_not_passed_over(tmp_path):
    with pytest.raises(TsedgeError, match="100 rows of 3 numbers above its table of 4 columns"):
        read(tmp_path, table("", lambda at, line: line + ",1.5" * (at >= 100)))


def in_turns(name, ids, packet, start=0):
    def row(at, line):
        turn = max(0, at - start) // packet
        own = turn // len(ids) * packet + max(0, at - start) % packet + min(at, start)
        return f"{20 * own},{ids[turn % len(ids)]},{line}"

    return table(f"time_ms,{name},x,y,z", row, LINES * 5)


@pytest.mark.parametrize(("packet", "start"), [(1, 0), (5, 0), (64, 0), (8, 1300)])
@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("device", "AB"),
        ("sensor_id", (7, 8, 9)),
        ("mac", ("c4:27:32", "0e:11:5c")),
        ("wrist", "LR"),
        ("node", range(9)),
    ],
)
def test_devices_in_turn_stop_a_file_and_a_stream(name, ids, packet, start, tmp_path):
    text = in_turns(name, ids, packet, start)
    with pytest.raises(TsedgeError, match=f"--group '{name}'"):
        read(tmp_path, text, NAMED)
    given = []
    for lines_in_chunk in (1, 37, 5000):
        rows, error = streamed(text, NAMED, lines_in_chunk)
        assert f"--group '{name}'" in str(error)
        assert isinstance(error, MixedSources) or not rows
        given.append(sum(len(one.values) for one in rows))
    assert len(set(given)) == 1
    rows, error = streamed(text.replace(",", " , "), NAMED, 37, group=name)
    assert (error, set(np.concatenate([one.groups for one in rows]))) == (None, set(map(str, ids)))


def test_devices_without_a_header_show_in_their_clocks(tmp_path):
    with pytest.raises(TsedgeError, match="--group '#2'"):
        read(tmp_path, in_turns("n", (1, 2), 1).partition("\n")[2])


def test_naming_the_channels_does_not_blend_devices(model_file, tmp_path):
    path = write(tmp_path / "a.csv", in_turns("device", "AB", 20))
    message = fails("predict", model_file, path, "--channels", "x,y,z")
    decisions = json_lines(succeeds("predict", model_file, path, *suggested(message, "--group")[0]).stdout)
    assert {one["recording"] for one in decisions} == {"a.csv (A)", "a.csv (B)"}


def test_a_state_and_a_garbled_id_are_no_second_device(tmp_path):
    states = np.cumsum(JITTER == 0) % 2
    text = table(
        "time_ms,device,state,x,y,z",
        lambda at, line: f"{20 * at},{'?A' if at == 9 else 'A'},{('on', 'off')[states[at]]},{line}",
    )
    np.testing.assert_array_equal(read(tmp_path, text, NAMED).values, VALUES)
    assert streamed(text, NAMED, 10)[1] is None


@pytest.mark.parametrize(("delimiter", "decimal"), [(";", "."), (";", ","), ("\t", ","), (" ", ".")])
def test_a_decimal_mark_that_shows_late(delimiter, decimal, any_parser, tmp_path):
    text = "0,0,0\n" * 1100 + table("", lambda _, line: line)
    text, wanted = text.replace(",", delimiter).replace(".", decimal), np.r_[np.zeros((1100, 3)), VALUES]
    np.testing.assert_array_equal(read(tmp_path, text).values, wanted)
    for lines_in_chunk in (1, 33, 2000):
        np.testing.assert_array_equal(values_of(streamed(text, UNNAMED, lines_in_chunk)[0]), wanted)


def test_a_stream_is_read_alike_whatever_its_first_chunk_holds():
    text = table("", lambda at, line: f"{line},{20 * at if at < 40 else JITTER[at]}")  # rises only at first
    results = [streamed(text, UNNAMED, size) for size in (1, 33, 100, 1000)]
    assert len({(sum(len(one.values) for one in rows), str(error)) for rows, error in results}) == 1


def series_in_rows(label, count, channels=3, steps=32):
    random = np.random.default_rng(len(label))
    phases = random.uniform(0, 2 * np.pi, (count, 1, channels))
    waves = np.sin({"walk": 0.25, "shake": 0.7}[label] * np.arange(steps)[:, None] + phases)
    return (waves + random.normal(0, 0.1, waves.shape)).round(3).reshape(count, -1)


def save_rows(path, rows, delimiter=" "):
    return write(path, "".join(delimiter.join(map(str, row)) + "\n" for row in rows))


def test_a_series_in_each_row(tmp_path):
    for label in ("walk", "shake"):
        save_rows(tmp_path / "data" / f"{label}.csv", series_in_rows(label, 40))
    message = fails("inspect", tmp_path / "data")
    (option,) = suggested(message, "--row-channels")
    found = inspected(tmp_path / "data", *option)
    assert (len(found["channels"]), found["window"], found["windows"]) == (3, 32, {"shake": 40, "walk": 40})
    assert len(inspected(tmp_path / "data", *suggested(message, "--channels")[0])["channels"]) == 96

    run, walk = tmp_path / "run", series_in_rows("walk", 40)
    succeeds("train", tmp_path / "data", *option, "-o", run)
    assert tsedge.evaluate(run, tmp_path / "data").accuracy == 1
    for path in (save_rows(tmp_path / "new.csv", walk[:1]), save_rows(tmp_path / "long.csv", walk[0].reshape(-1, 3))):
        assert [one["label"] for one in json_lines(succeeds("predict", run, path).stdout)] == ["walk"]
    _, error = streamed((tmp_path / "data/walk.csv").read_text(), UNNAMED, 100, row_channels=3)
    assert "a whole series in each row, which `tsedge predict` reads" in str(error)


@pytest.mark.parametrize("label_first", [True, False])
def test_rows_of_one_channel_with_their_label(label_first, tmp_path):
    values = np.r_[series_in_rows("walk", 20, 1, 50), series_in_rows("shake", 20, 1, 50)]
    labels = np.repeat([[0.0], [1.0]], 20, axis=0)
    path = save_rows(tmp_path / "a.csv", np.c_[labels, values] if label_first else np.c_[values, labels], ",")
    message = fails("inspect", path)
    options = suggested(message, "--row-channels")[0] + suggested(message, "--label")[0]
    found = inspected(path, *options)
    assert (found["window"], list(found["windows"].values())) == (50, [20, 20])
    assert "seems to have labels" in fails("inspect", path, "--row-channels", 1)


def test_windows_cut_from_one_slow_signal_are_series_too(tmp_path):
    slow = np.cumsum(np.random.default_rng(0).normal(size=(3200, 3)), axis=0).round(2) + np.array([0, 500, -500])
    assert "--row-channels 3" in fails("inspect", save_rows(tmp_path / "a.csv", slow.reshape(100, 96)))


@pytest.mark.parametrize("kind", ["smooth", "one wave", "noise"])
def test_many_real_channels_need_no_option(kind, tmp_path, random):
    noise = random.normal(size=(300, 64))
    values = {"smooth": noise.cumsum(axis=0), "one wave": signal("fast", 300)[:, :1] + noise / 9, "noise": noise}[kind]
    assert len(inspected(write_csv(tmp_path / "a.csv", values, rate=0, header=""))["channels"]) == 64


def test_a_recording_with_tabs_is_not_taken_for_the_archives_series(tmp_path):
    (recording,) = loading.read(
        save_rows(tmp_path / "a.tsv", (20 * VALUES).astype(int), "\t"), ReadOptions(), labelled=False
    )
    assert recording.values.shape == (400, 3)


def test_parquet_has_the_same_checks(tmp_path):
    pandas.read_csv(write(tmp_path / "a.csv", in_turns("device", "AB", 8, 1300))).to_parquet(tmp_path / "a.parquet")
    assert "--group 'device'" in fails("inspect", tmp_path / "a.parquet")
    pandas.DataFrame(series_in_rows("walk", 9)).rename(columns=str).to_parquet(tmp_path / "a.parquet")
    assert inspected(tmp_path / "a.parquet", "--row-channels", 3)["windows"] == {"no label": 9}


def test_a_notice_is_given_once_for_data_without_labels(tmp_path):
    path = write(tmp_path / "a.csv", table("x,y,z,status", lambda _, line: f"{line},ok") + "0.1,")
    notices = succeeds("inspect", path).stderr
    assert (notices.count("'status' is left out"), notices.count("cut short")) == (1, 1)


def test_the_time_column_that_training_was_given_holds_for_later_data(tmp_path):
    text = table("x,y,z,arrived", lambda at, line: f"{line},{at * 0.02 + JITTER[at] / 1000:.3f}")
    assert read(tmp_path, text, NAMED, time="arrived").times.ticks[0] == JITTER[0] / 1000
    assert read(tmp_path, table("", lambda _, line: line), UNNAMED, time="1").times is None
