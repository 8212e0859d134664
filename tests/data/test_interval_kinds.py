"""The kinds of file that hold intervals."""

import csv
import io
import json

import loading
import pytest
from helpers import fails, signal, succeeds, write, write_csv
from pasting import suggested
from small_data import classes, files, load, plain_files, samples_by_class

import tsedge
from tsedge import TsedgeError
from tsedge.read_options import ReadOptions

# At 50 Hz: walk from 0.1 to 0.3 s, and "sit, still" from there to 1.5 s.
RUNS = ((0, 5, 15, 75), ("", "walk", "sit, still", ""))


def runs(data, table, **options):
    found = loading.read(data, ReadOptions(intervals=str(table), **options))
    return {one.name: (one.labels.starts, one.labels.names) for one in found}


def recording(path, first=0.0, step=0.02, clock="time"):
    rows = [f"{first + at * step:.2f},{x},{y},{z}\n" for at, (x, y, z) in enumerate(signal("slow", 100))]
    return write(path, f"{clock},x,y,z\n" + "".join(rows))


@pytest.fixture
def rec(tmp_path):
    return recording(tmp_path / "data/rec.csv")


@pytest.mark.parametrize(
    "text",
    [
        "onset\tduration\ttrial_type\n0.1\t0.2\twalk\n0.3\t1.2\tsit, still\n",
        "Activity;Begin;Stop;Duration\nwalk;0,1;0,3;0,2\nsit, still;0,3;1,5;1,2\n",
        "audio_file|t_start|t_end|event_label\nrec|0.1|0.3|walk\nrec|0.3|1.5|sit, still\n",
        'start_s,duration_ms,name\n0.1,200,walk\n0.3,1200,"sit, still"\n',
        'Notes from start to end\nstart end label\n0.1 0.3 walk\n0.3 1.5 "sit, still"\n',
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tAnnotation\n"
        "1\t0.1\t0.3\trec.csv\twalk\n2\t0.3\t1.5\trec.csv\tsit, still\n",
        '0.1,0.3,walk,\n0.3,1.5,"sit, still",\n',
        "0.100000\t0.300000\twalk\n\\\t-1.000000\t20.500000\n0.300000\t1.500000\tsit, still\n",
        "0,100000\t0,300000\twalk\r\n0,300000\t1,500000\tsit, still\r\n",
    ],
)
def test_tables(text, rec, tmp_path):
    assert runs(rec, write(tmp_path / "table.txt", text)) == {"rec.csv": RUNS}


def test_a_label_track_counts_seconds_from_the_first_sample(tmp_path, caplog):
    lines = "0.100000\t0.300000\twalk\n0.200000\t0.200000\tbump\n0.300000\t1.500000\tsit, still\n"
    track = write(tmp_path / "track.txt", lines)
    assert runs(recording(tmp_path / "rec.csv", 90_000, 20, "time_ms"), track) == {"rec.csv": RUNS}
    assert "mark a point in time" in caplog.text and "line 2" in caplog.text


def test_a_duration_beside_dates(tmp_path):
    rows = "".join(f"2024-03-01 10:00:{at:02},{at % 7}.5\n" for at in range(60))
    data = write(tmp_path / "rec.csv", "time,x\n" + rows)
    table = write(tmp_path / "table.csv", "start,duration (min),label\n2024-03-01 10:00:10,0.5,on\n")
    assert runs(data, table) == {"rec.csv": ((0, 10, 40), ("", "on", ""))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,exercise\n0,1,walk\n", "no column named label, but has 'exercise'"),
        ("start,duration_ms,label\n0,1000,walk\n", "may be in different units"),
        ("start,end,label\n0,1,1,5,walk\n", "line 2: has 5 fields"),
        ("start,end,label\n", "holds no intervals"),
        ("0.500000\t0.500000\tbump\n", "marks a point in time"),
        ("0,1,2,3\n", "needs a header"),
        ('[{"id": 1, "text": "Hello"}]', "no labelled regions"),
        ('[{"id": 1', "no valid JSON"),
        (json.dumps([{"a": [{"start": 0, "end": 1, "labels": ["a"]}]}] * 2), "task 1: names no file"),
        ('[{"id": 7, "a": [{"start": 0, "end": 1, "labels": ["a", "b"]}]}]', "task 7: a region has the labels"),
    ],
)
def test_files_that_stop(text, message, rec, tmp_path):
    with pytest.raises(TsedgeError, match=message):
        runs(rec, write(tmp_path / "table.txt", text))


def test_a_comma_that_may_mark_thousands(rec, tmp_path):
    table = write(tmp_path / "table.txt", "start\tend\tlabel\n0\t1,500\twalk\n")
    assert "--decimal ," in fails("inspect", rec, "--intervals", table)
    assert runs(rec, table, decimal=",") == {"rec.csv": ((0, 75), ("walk", ""))}


def test_a_table_without_labels(tmp_path):
    names = [f"{kind}/U1_{sensor}.csv" for kind in ("D1", "F1", "F2") for sensor in ("accel", "gyro")]
    data = files(tmp_path / "data", *names, length=200)
    table = write(data / "times.csv", "filename,start_time,end_time\nF1/U1,1,3\nF2/U1.csv,2,4\n")

    def counts(**options):
        return samples_by_class(load(data, intervals=str(table), background="none", **options)[0].corpus)

    assert counts(pattern="*_accel.csv") == {"event": 200, "none": 400}
    assert counts(pattern="{label}/*_accel.csv") == {"F1": 100, "F2": 100, "none": 400}

    run = tmp_path / "run"
    options = ["--intervals", table, "--background", "none", "--rename", "F*=fall", "--window", 32]
    succeeds("train", data, "--pattern", "{label}/*_accel.csv", *options, "--set", "kernels=24", "-o", run)
    all_three, quiet = (tsedge.evaluate(run, folder, intervals=table) for folder in (data, data / "D1"))
    assert all_three.windows == 3 * quiet.windows
    assert list(all_three.labels) == list(quiet.labels) == ["fall", "none"]


def regions(key, scale=1):
    spans = {"walk": (0.1, 0.3), "sit, still": (0.3, 1.5)}
    return [{"start": start * scale, "end": end * scale, key: [label]} for label, (start, end) in spans.items()]


def as_json(address, found):
    results = [{"value": region} for region in [*found, {"start": 0, "end": 1, "text": ["A transcript"]}]]
    cancelled = {"was_cancelled": True, "result": [{"value": {"start": 0, "end": 2, "labels": ["wrong"]}}]}
    data = {"source": address, "video": "/data/upload/1/0badcafe-rec.mp4"}
    return json.dumps([{"id": 1, "data": data, "annotations": [{"result": results}, cancelled]}], indent=1)


def as_json_min(address, found):
    return json.dumps([{"source": address, "id": 1, "moves": found, "annotator": "ann@example.org"}])


def as_csv(address, found):
    text = io.StringIO()
    rows = [["annotator", "source", "moves"], ["ann@example.org", address, json.dumps(found)]]
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("form", [as_json, as_json_min, as_csv])
@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("/data/upload/3/1a2b3c4d-my_take.csv", "timeserieslabels"),
        ("/data/local-files/?d=study/ann/my%20take.csv", "labels"),
        ("s3://bucket/study/ann/my take.csv", "timeserieslabels"),
    ],
)
def test_label_studio(form, address, key, tmp_path):
    recording(tmp_path / "data/ann/my take.csv")
    export = write(tmp_path / "export.txt", form(address, regions(key)))
    assert runs(tmp_path / "data", export) == {"ann/my take.csv": RUNS}


def test_label_studio_counts_rows_where_it_has_no_time_column(rec, tmp_path):
    export = write(tmp_path / "export.json", as_json_min("rec.csv", regions("timeserieslabels", scale=50)))
    assert runs(plain_files(tmp_path / "plain", "rec.csv"), export, rate=50) == {"rec.csv": RUNS}
    advice = suggested(fails("inspect", rec, "--intervals", export), "--time")[0]
    assert classes(rec, "--intervals", export, "--window", 8, *advice) == ["sit, still", "walk"]


def test_files_of_one_name_keep_their_own_regions(tmp_path):
    tasks = []
    for part in ("train", "test"):
        write_csv(tmp_path / part / "1.csv", signal("slow", 100))
        tasks.append({"csv": f"s3://bucket/{part}/1.csv", "label": [{"start": 0, "end": 2, "labels": [part]}]})
    export = write(tmp_path / "export.json", json.dumps(tasks))
    assert runs(tmp_path / "train", export) == {"1.csv": ((0,), ("train",))}
    with pytest.raises(TsedgeError, match=r"may be '/train/1\.csv' or '/test/1\.csv'"):
        runs((tmp_path / "train").rename(tmp_path / "other"), export)


def test_intervals_without_labels_are_named_as_suggested(rec, tmp_path):
    options = ["--intervals", write(tmp_path / "table.csv", "start,end\n0,1\n"), "--background", "none", "--window", 8]
    advice = suggested(succeeds("inspect", rec, *options).stderr, "--rename")[0]
    assert classes(rec, *options, *advice) == ["NAME", "none"]
