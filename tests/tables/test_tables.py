"""A table as people save it reads as the clean one does, from a file and as a stream."""

import re

import loading
import numpy as np
import pandas
import pytest
from helpers import csv_text, fails, json_lines, signal, succeeds, write
from loading import for_training

from tsedge import TsedgeError, limits
from tsedge.read_options import Inputs, ReadOptions

VALUES = signal("slow", 60)
CLEAN = csv_text(VALUES)


def cells(change, text=CLEAN):
    return re.sub(r"[^,\n]+", lambda found: change(found[0]), text)


def european(text, delimiter=";"):
    return text.replace(",", delimiter).replace(".", ",")


def keyed(text, template):
    return "".join(template.format(*line.split(",")) + "\n" for line in text.splitlines()[1:])


FORMS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "decimal commas": european,
    "decimal commas and tabs": lambda text: european(text, "\t"),
    "quoted decimal commas": lambda text: cells(lambda cell: f'"{cell.replace(".", ",")}"', text),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "quotes": lambda text: cells(lambda cell: f'"{cell}"', text),
    "stray spaces and case": lambda text: cells(lambda cell: f" {cell.upper()} ", text),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n", 9),
    "title": lambda text: "Bench test 7, left wrist\nRate,50,,\n\n" + text,
    "comments": lambda text: "# logger 2.1\n# " + text + "# end\n",
    "units row": lambda text: text.replace("\n", "\ns,g,g,g\n", 1),
    "units row with dashes": lambda text: text.replace("\n", "\ns,-,-,-\n", 1),
    "trailing delimiter": lambda text: text.replace("\n", ",\n"),
    "header again": lambda text: text.replace("0.400,", "time_s,x,y,z\n0.400,", 1),
    "last line cut": lambda text: text + "1.200,0.3",
    "no last line end": str.rstrip,
    "row numbers": lambda text: "".join(
        f"{at - 1 if at else ''},{line}\n" for at, line in enumerate(text.splitlines())
    ),
    "text column": lambda text: text.replace("\n", ",ok\n").replace("z,ok", "z,état"),
    "serial monitor": lambda text: re.sub("(?m)^(?=.)", "23:59:50.020 -> ", text),
    "serial plotter": lambda text: "baud:9600\n" + keyed(text, "time_s:{},x:{}, y:{} z={}"),
    "json": lambda text: (
        '{"rssi": 1, "heap": 2, "uptime": 3}\n'
        + keyed(text, '{{"time_s": {}, "x": {}, "y": {}, "z": {}}}').replace("}\n", ', "battery": 90}\n', 1)
    ),
    "exponents": lambda text: cells(lambda cell: cell if cell[0].isalpha() else f"{float(cell):.6E}", text),
}


def read(tmp_path, text, expected=None, **reading):
    (recording,) = loading.read(
        write(tmp_path / "données 数据.csv", text), ReadOptions(**reading), expected, labelled=False
    )
    return recording


@pytest.mark.parametrize("form", FORMS)
def test_a_file(form, tmp_path):
    recording = read(tmp_path, FORMS[form](CLEAN))
    np.testing.assert_array_equal(recording.values, VALUES)
    assert [name.lower() for name in recording.channels] == ["x", "y", "z"]
    np.testing.assert_allclose(recording.times.ticks * recording.times.scale, np.arange(60) / 50)


@pytest.mark.parametrize("form", FORMS)
def test_a_stream(form, model_file):
    wanted = succeeds("stream", model_file, input=CLEAN).stdout
    assert len(json_lines(wanted)) == 8
    assert succeeds("stream", model_file, input=FORMS[form](CLEAN).encode()).stdout == wanted


@pytest.mark.parametrize("seed", range(40))
def test_random_tables(seed, tmp_path):
    random = np.random.default_rng(seed)
    channels, length = int(random.integers(2, 9)), int(random.integers(20, 200))
    values = (random.normal(size=(length, channels)) * 10.0 ** random.integers(-1, 3)).round(3).astype(np.float32)
    values[random.integers(1, length), random.integers(channels)] = np.nan
    timed, headed = random.integers(2, size=2)
    header = ",".join(["time_s"] * timed + [f"c{at}" for at in range(channels)]) * headed
    text = csv_text(values, rate=50 * timed, header=header)
    text = FORMS[random.choice(["semicolons", "tabs", "spaces", "decimal commas", "quotes"])](text)
    recording = read(tmp_path, FORMS[random.choice(["bom and crlf", "cr", "no last line end"])](text))
    np.testing.assert_array_equal(recording.values, values)
    assert (recording.times is not None) == timed


def test_large_blocks_read_as_small_ones_do(tmp_path, monkeypatch):
    text = "time,x,y,label\n" + "".join(
        f"2024-03-01 10:00:{at / 10:04.1f},{at}.5,{'' if at == 7 else at * at},{'ab'[at // 200]}\n" for at in range(400)
    )
    wanted = read(tmp_path, text)
    monkeypatch.setattr("tsedge.tables.text_file.HEAD", 20)
    monkeypatch.setattr("tsedge.tables.text_file._BLOCK", 999)
    monkeypatch.setattr("tsedge.tables.parser._MIN_TEXT_FOR_ARROW", 0)
    found = read(tmp_path, text)
    np.testing.assert_array_equal(found.values, wanted.values)
    np.testing.assert_array_equal(found.times.ticks, wanted.times.ticks)
    assert found.labels == wanted.labels
    with pytest.raises(TsedgeError, match="line 352: 'oops' is not a number"):
        read(tmp_path, text.replace(",350.5,", ",oops,"))


@pytest.mark.parametrize(
    ("name", "stamp"),
    [
        ("t", lambda at: f"{at / 50:.2f}"),
        ("timestamp", lambda at: 20 * at),
        ("Time (us)", lambda at: 20_000 * at),
        ("time", lambda at: f"{1.7e9 + at / 50:.2f}"),
        ("epoch", lambda at: 1_700_000_000_000 + 20 * at),
        ("stamp", lambda at: 1_700_000_000_000_000_000 + 20_000_000 * at),
        ("when", lambda at: f"2024-03-01T10:00:{at / 50:06.3f}Z"),
        ("when", lambda at: f"2024-03-01 10:00:{at / 50:06.3f}+02:00"),
        ("date", lambda at: f"25/03/2024 10:00:{at / 50:06.3f}"),
        ("datetime", lambda at: f"{45352.4 + at / 50 / 86400:.12f}"),
        ("date", lambda at: f"9 Mar 2024 10:00:{at / 50:06.3f}"),
        ("clock", lambda at: f"10:00:{at / 50:05.2f}"),
        ("millis", lambda at: 100 * (at // 5)),  # packets of five samples
        ("time_ms", lambda at: 200 * (at // 10) + at % 10),  # of ten, stamped as they are unpacked
        ("Time (min)", lambda at: at / 3000),
        ("index", lambda at: f"0 days 00:00:{at / 50:09.6f}"),
        ("index", lambda at: f"{at / 50:.2f}"),
        ("timestamp", lambda at: 1_700_000_000_000 - 20 * at),
    ],
)
def test_the_rate_is_measured_from_any_kind_of_time(name, stamp, tmp_path):
    rows = "".join(f"{stamp(at)},{np.sin(at):.2f},{'ab'[at // 100]}\n" for at in range(200))
    corpus = for_training(write(tmp_path / "a.csv", f"{name},x,label\n{rows}"), ReadOptions()).corpus
    assert corpus.inputs == Inputs(("x",), pytest.approx(50, rel=1e-3))
    assert (len(corpus.samples), corpus.gaps) == (200, 0)


@pytest.mark.parametrize(
    ("text", "message", "option"),
    [
        (
            "when,x\n01/02/2024 10:00:00,1\n01/02/2024 10:00:01,5\n",
            "day first or month first",
            {"time_format": "%d/%m/%Y %H:%M:%S"},
        ),
        ('x,y\n"1,234",5\n"2,345",2\n', "decimal mark or a thousands separator", {"decimal": ","}),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(text, message, option, tmp_path):
    with pytest.raises(TsedgeError, match=f"{message}.*--{next(iter(option)).replace('_', '-')}"):
        read(tmp_path, text)
    assert len(read(tmp_path, text, **option).values) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows of numbers"),
        ("x,y\n1,2\n3,4,5\n6,1\n", "line 3: has 3 fields where the table has 2"),
        ("x,y,z\n1,2x,3\n3,4,5\n6,1,1\n", "line 2: '2x' is not a number"),
        ("x,y\n1,2\n#DIV/0!,4\n6,1\n", "line 3: '#DIV/0!' is not a number"),
        ('{"x": 1, "y": 2}\n{"x": 5, "y": 1}\n{"x": 3}\n', "line 3: is no valid JSON, or lacks a channel"),
        ('x,y,note\n1,2,"two\nlines"\n3,4,a\n6,1,b\n', "line 3: has 1 field .* no cell may hold a line break"),
        ("x,X\n1,2\n", "two columns named"),
        ("x,é\n1,2\n".encode("cp1252"), "not UTF-8"),
        ("x,y\n1,2\n" + "1" * 100_000 + "\n", "more than the limit of 65,536"),
        (",".join(["1.5", "2"] * limits.CHANNELS) + "\n", "more than the limit of 1,024"),
    ],
    ids=range(11),
)
def test_a_bad_table_gets_a_message(text, message, tmp_path):
    with pytest.raises(TsedgeError, match=f"数据.csv.*{message}"):
        read(tmp_path, text)


def test_channels_are_matched_by_name(tmp_path):
    model = Inputs(("x", "y", "z"))
    text = csv_text(np.c_[VALUES[:, ::-1], VALUES[:, 0]], header="time_s,Z,y,x,battery")
    np.testing.assert_array_equal(read(tmp_path, text, model).values, VALUES)
    with pytest.raises(TsedgeError, match="lacks the model's channel 'y'"):
        read(tmp_path, CLEAN.replace(",y,", ",w,"), model)
    renamed = csv_text(VALUES, header="time_s,z,w,x")
    np.testing.assert_array_equal(read(tmp_path, renamed, model, channels=("z", "w", "x")).values, VALUES)
    with pytest.raises(TsedgeError, match=r"has 2 channels .* takes 3"):
        read(tmp_path, csv_text(VALUES[:, :2], rate=0, header=""), model)


def test_a_temperature_named_t_and_a_slow_wave_stay_channels(tmp_path):
    assert read(tmp_path, csv_text(VALUES, rate=0, header="T,n,z")).channels == ("T", "n", "z")
    rising = np.c_[np.sin(np.arange(60) / 40), VALUES[:, 0]]
    assert read(tmp_path, csv_text(rising, rate=0, header="")).values.shape == (60, 2)


@pytest.mark.parametrize(
    ("names", "row"),
    [
        ("timestamp,ticks", lambda at: f"{1_700_000_000_000 + 20 * at},{7 + 655 * at}"),
        ("sec,nanosec", lambda at: f"{1_700_000_000 + at // 50},{at % 50 * 20_000_000}"),
        (
            "time_s,year,month,day,hour,minute,second,ms",
            lambda at: f"{at / 50},2024,3,1,12,0,{at // 50},{at % 50 * 20}",
        ),
    ],
)
def test_no_clock_is_a_channel(names, row, tmp_path):
    rows = "".join(f"{np.sin(at):.2f},{np.cos(at):.2f},{row(at)}\n" for at in range(400))
    corpus = for_training(write(tmp_path / "a.csv", f"x,y,{names}\n{rows}"), ReadOptions(), labelled=False).corpus
    assert (corpus.inputs, corpus.gaps) == (Inputs(("x", "y"), pytest.approx(50)), 0)


def test_newest_first_is_turned_round_in_a_file_and_refused_in_a_stream(model_file, tmp_path):
    header, *lines = CLEAN.splitlines(keepends=True)
    text = header + "".join(reversed(lines))
    np.testing.assert_array_equal(read(tmp_path, text).values, VALUES)
    assert "newest samples first" in fails("stream", model_file, input=text)


def test_rows_of_several_subjects_in_turn(tmp_path):
    rows = [f"{at / 50},{who}{at}.5,{'ab'[at // 30]},{who}\n" for at in range(60) for who in (7, 8)]
    path = write(tmp_path / "a.csv", "time,x,label,user\n" + "".join(rows))
    with pytest.raises(TsedgeError, match="--group 'user'"):
        loading.read(path, ReadOptions())
    for who, one in zip("78", loading.read(path, ReadOptions(group="user")), strict=True):
        assert (one.group, one.labels.starts, one.labels.names) == (who, (0, 30), ("a", "b"))
        assert one.values[:, 0].tolist() == [float(f"{who}{at}.5") for at in range(60)]


@pytest.mark.parametrize("start", [np.datetime64("2024-03-01"), np.timedelta64(0, "s")])
def test_the_unnamed_time_index_of_a_data_frame_gives_the_rate(start, tmp_path):
    frame = pandas.DataFrame(VALUES, start + np.arange(60) * np.timedelta64(20, "ms"), list("xyz"))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv")
    for path in tmp_path.iterdir():
        assert for_training(path, ReadOptions(), labelled=False).corpus.inputs == Inputs(tuple("xyz"), 50)
