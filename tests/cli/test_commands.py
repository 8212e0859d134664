"""The commands as a user meets them."""

import csv
import json
import os
import pty
import shutil
import signal as signals
import subprocess

import numpy as np
import onnx
import pytest
from helpers import TSEDGE, Process, csv_text, fails, json_lines, signal, succeeds, write, write_csv

import tsedge
from tsedge.storage import files

FAST = ["--set", "kernels=66", "--window", "32"]
SAMPLES = np.concatenate([signal(label, 100, seed=9) for label in ("slow", "fast", "still")])


def test_plugins_lists_every_kind_with_its_settings():
    items = {(item["kind"], item["name"]): item for item in json.loads(succeeds("plugins", "--json").stdout)}
    assert {kind for kind, _ in items} >= {"reader", "representation", "model", "task", "streaming rule", "source"}
    settings = {one["name"]: (one["type"], one["default"]) for one in items["model", "disjoint-cnn"]["settings"]}
    assert settings["depth"] == ("2|3|4", 2)
    assert "depth=2" in succeeds("plugins").stdout


def test_train_says_what_it_understood_and_how_it_split(recordings, tmp_path):
    result = succeeds(
        "train", recordings, "-o", tmp_path / "run", "--pattern", "{label}/sub_{group}.csv", "--folds", 4, *FAST
    )
    assert "50 Hz" in result.stderr
    assert "validation, split by group in 4 folds: accuracy 1.000" in result.stdout
    record = json.loads(succeeds("inspect", tmp_path / "run", "--json").stdout)
    assert sorted(record["split"]["held_out"]) == [["0"], ["1"], ["2"], ["3"]]
    assert list(record["validation"]["groups"]) == ["0", "1", "2", "3"]
    assert (
        json.loads(succeeds("inspect", recordings, "--window", 32, "--json").stdout)["windows"]
        == record["data"]["windows"]
    )


def test_test_data_changes_nothing_in_the_model(recordings, tmp_path):
    def weights(folder):
        options = {
            "pattern": "{label}/sub_{group}.csv",
            "test_groups": ["3"],
            "window": 32,
            "settings": {"kernels": 66},
        }
        run = tsedge.train(folder, **options)
        assert list(run.record.test.groups) == ["3"]
        assert run.record.validation is run.record.test.events is None  # no label changes within a recording
        return run.card.model_id

    changed = shutil.copytree(recordings, tmp_path / "data")
    write_csv(changed / "slow" / "sub_3.csv", 1000 * signal("other", 300))
    assert weights(changed) == weights(recordings)
    assert "lies within the training data" in fails(
        "train", recordings, "--test", recordings / "slow", "-o", tmp_path / "run"
    )


def test_evaluate_and_predict_agree_for_runs_files_and_streams(run_folder, recordings, tmp_path):
    data = write_csv(tmp_path / "new.csv", SAMPLES)
    streamed = json_lines(succeeds("stream", run_folder / "model.onnx", data).stdout)
    assert [(one["index"], one["time"]) for one in streamed] == [
        (at, round((at - 1) / 50, 2)) for at in range(32, 301, 4)
    ]
    for model in (run_folder, run_folder / "model.onnx", run_folder / "model.stream.onnx"):
        scores = json.loads(succeeds("evaluate", model, recordings, "--json").stdout)
        assert (scores["accuracy"], scores["macro_f1"], scores["windows"]) == (1, 1, 12 * 68)
        for ours, theirs in zip(json_lines(succeeds("predict", model, data).stdout), streamed, strict=True):
            assert ours == theirs | {
                "recording": "new.csv",
                "probabilities": pytest.approx(theirs["probabilities"], abs=1e-4),
            }
    assert "accuracy 1.000" in succeeds("evaluate", run_folder, recordings / "fast").stdout


def test_data_at_another_rate_is_resampled_everywhere(model_file, tmp_path):
    timed = write_csv(tmp_path / "timed.csv", signal("fast", 800, rate=200), rate=200)
    bare = write_csv(tmp_path / "bare.csv", signal("fast", 800, rate=200), rate=0, header="")
    for arguments in (
        ["stream", timed],
        ["predict", timed],
        ["stream", bare, "--rate", 200],
        ["predict", bare, "--rate", 200],
    ):
        found = json_lines(succeeds(arguments[0], model_file, *arguments[1:]).stdout)
        assert [(one["index"], one["label"]) for one in found] == [(at, "fast") for at in range(125, 800, 16)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "fnc"], "unknown model 'fnc' (did you mean 'fcn'?)"),
        (["--set", "kernel=3"], "unknown edge-rocket setting 'kernel'"),
        (["--model", "disjoint-cnn", "--set", "depth=5"], "depth must be 2|3|4"),
        (["--set", "kernels=0"], "kernels must be from 12"),
        (["--model", "cnn", "--representation", "lsh"], "cnn takes image, but lsh yields tokens"),
        (["--window", "400"], "gets no windows"),
        (["--folds", "40"], "--folds 40 is too many"),
        (["--test-groups", "1"], "needs groups"),
        (["--pattern", "{label}.txt"], "fits no file"),
        (["--config", "absent.toml"], "absent.toml"),
    ],
)
def test_a_bad_request_gets_one_message_and_writes_nothing(arguments, message, recordings, tmp_path):
    assert message in fails("train", recordings, "-o", tmp_path / "run", *arguments)
    assert not list(tmp_path.iterdir())


def test_bad_files_get_one_message(model_file, run_folder, tmp_path):
    text = csv_text(SAMPLES)
    for name, content, message in [
        ("absent.csv", None, "o such file"),
        ("empty.csv", "", "is empty"),
        ("narrow.csv", csv_text(SAMPLES[:, :2], rate=0, header=""), "has 2 channels"),
        ("broken.csv", text.replace("1.000,", "1.000,x", 1), "line "),
        ("short.csv", csv_text(SAMPLES[:20]), "32"),
    ]:
        path = tmp_path / name if content is None else write(tmp_path / name, content)
        for verb in ("stream", "predict"):
            said = fails(verb, model_file, path)
            assert name in said and message in said
    run = shutil.copytree(run_folder, tmp_path / "run")
    write(run / "weights.safetensors", b"junk")
    assert "weights.safetensors is damaged" in fails("export", "--onnx", run)
    write(run / "run.json", '{"format": 99}')
    assert "newer" in fails("export", "--onnx", run)
    assert "is no run folder" in fails("export", "--onnx", tmp_path)


def interrupt(*_):
    raise KeyboardInterrupt


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_is_replaced_only_on_request_and_only_whole(run_folder, recordings, tmp_path, monkeypatch):
    run = shutil.copytree(run_folder, tmp_path / "run")
    write(run / "notes.txt", "mine")
    before = contents(tmp_path)
    assert "--force" in fails("train", recordings, "-o", run, *FAST)
    assert "is no run folder" in fails("train", recordings, "-o", tmp_path, "--force", *FAST)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tsedge.training.saving.write_report", interrupt)
        tsedge.train(recordings, run, force=True, settings={"kernels": 66})
    assert contents(tmp_path) == before
    succeeds("train", recordings, "-o", run, "--force", *FAST)
    assert (run / "notes.txt").read_text() == "mine"
    assert not list(run.glob("*.onnx")) and (run / "earlier-1/model.onnx").read_bytes() == before[run / "model.onnx"]
    assert (run / "weights.safetensors").read_bytes() != before[run / "weights.safetensors"]


def test_a_pair_of_files_is_replaced_together_or_not_at_all(tmp_path, monkeypatch):
    first, second = write(tmp_path / "a", "old"), write(tmp_path / "b", "old")
    real = type(first).replace

    def replace(source, target):
        return real(source, target) if source.name != "new1" else interrupt()

    monkeypatch.setattr(type(first), "replace", replace)
    for update in (
        {first: b"new", second: b"new"},
        {first: None, second: b"new"},
        {tmp_path / "c": b"new", second: b"new"},
    ):
        with pytest.raises(KeyboardInterrupt):
            files.replace_files(update)
        assert contents(tmp_path) == {first: b"old", second: b"old"}


def test_exported_files_are_plain_and_no_stale_step_file_survives(run_folder, recordings, tmp_path):
    for name in ("model.onnx", "model.stream.onnx"):
        content = shutil.copy(run_folder / name, tmp_path)
        model = onnx.load(content)
        onnx.checker.check_model(model, full_check=True)
        assert (model.ir_version, [(one.domain, one.version) for one in model.opset_import]) == (9, [("", 18)])
        assert b"site-packages" not in model.SerializeToString()
        assert model.graph.output[0].name == "probabilities"
    succeeds("train", recordings, "-o", tmp_path / "grid", "--model", "grid-1nn", "--set", "m=4", "--set", "n=4")
    said = succeeds("export", "--onnx", tmp_path / "grid", "-o", tmp_path / "model.onnx").stdout
    assert "µs per decision" in said and "no step file" in said and "ReduceMin works across time" in said
    assert not (tmp_path / "model.stream.onnx").exists()


def test_users_text_stays_text(tmp_path):
    labels = ["=cmd|' C calc'!A0", "<img src=x onerror=alert(1)>", "\x1b[31mred 100%s"]
    for label, kind in zip(labels, ("slow", "fast", "fast"), strict=True):
        for name in ("<script>.csv", "@b.csv"):
            write_csv(tmp_path / "data" / label / name, signal(kind, 200, seed=len(name)))
    trained = succeeds("train", tmp_path / "data", "-o", tmp_path / "run", *FAST)
    page = (tmp_path / "run" / "report.html").read_text()
    assert (
        "&lt;img src=x" in page
        and "<img" not in page
        and "<script" not in page
        and "http" not in page.replace("http-equiv", "")
    )
    assert all(heading in page for heading in ("Confusion matrix", "Worst mistakes", "over time", "baseline"))
    assert "\x1b" not in trained.stderr + succeeds("evaluate", tmp_path / "run", tmp_path / "data").stdout
    succeeds("predict", tmp_path / "run", tmp_path / "data", "-o", tmp_path / "out.csv")
    cells = {cell for row in csv.reader((tmp_path / "out.csv").read_text().splitlines()) for cell in row}
    assert f"'{labels[0]}" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert set(json_lines(succeeds("predict", tmp_path / "run", tmp_path / "data").stdout)[0]["probabilities"]) == set(
        labels
    )


def test_garbage_never_ends_a_stream_or_poisons_it(model_file):
    lines = [line.encode() for line in csv_text(SAMPLES, rate=0, header="x,y,z").splitlines(keepends=True)]
    wanted = json_lines(succeeds("stream", model_file, input=b"".join(lines)).stdout)
    junk = [
        b"hello\n",
        b"\xff\xfe\x00\x01\n",
        b"1,2\n",
        b"1,2,3,4\n",
        b"9" * 300_000 + b"\n",
        b'"1,2\n',
        b'{"a": [}\n',
        b"[" * 5000 + b"\n",
    ]
    for at, line in enumerate(junk * 3):
        lines.insert(290 - 11 * at, line)
    result = succeeds(
        "stream", model_file, input=b"rst:0x1 (POWERON_RESET),boot:0x13\nmode:DIO, clock div:1\n42\n" + b"".join(lines)
    )
    assert json_lines(result.stdout) == wanted
    assert "bad lines: 24" in result.stderr and len(result.stderr.splitlines()) < 8
    clean = csv_text(SAMPLES, rate=0, header="").splitlines(keepends=True)
    clean[50:53] = ["nan,1,2\n", "inf,-inf,1\n", "1e300,1e38,1\n"]
    result = succeeds("stream", model_file, input="".join(clean))
    assert json_lines(result.stdout)[14:] == wanted[14:] and "filled samples: 3" in result.stderr


def test_a_restart_with_other_columns_or_another_rate_is_followed(model_file):
    again = csv_text(signal("fast", 100)[:, ::-1], header="time_s,z,y,x")
    found = json_lines(succeeds("stream", model_file, input=csv_text(signal("slow", 100)) + "booting\n" + again).stdout)
    assert [(one["index"], one["label"]) for one in found] == [(at, "slow") for at in range(32, 101, 4)] + [
        (at, "fast") for at in range(132, 201, 4)
    ]
    faster = csv_text(signal("fast", 9000, rate=200), rate=200, header="")
    result = succeeds("stream", model_file, input=csv_text(signal("fast", 3000)) + faster)
    assert "rate has changed" in result.stderr
    assert {one["label"] for one in json_lines(result.stdout)[-200:]} == {"fast"}


def test_a_source_without_a_valid_sample_says_why(model_file):
    assert "no rows of numbers" in fails("stream", model_file, input="hello\n" * 50)
    with Process("stream", model_file) as running:
        running.send("1,2\n" * 40)
        running.send("3,4\n" * 1000)
        assert "has 2 channels" in running.says("Error")


@pytest.mark.parametrize("stop", [signals.SIGTERM, signals.SIGINT])
def test_a_signal_closes_the_open_event(model_file, stop):
    with Process("stream", model_file, "--events") as running:
        running.send(csv_text(signal("fast", 60)))
        assert running.results()[0].items() >= {"event": "start", "label": "fast", "index": 32, "time": 0.62}.items()
        running.process.send_signal(stop)
        assert running.results()[0]["event"] == "end"
        assert (running.process.wait(30), running.err.get(timeout=30)) == (0, None)


def test_each_decision_comes_as_it_happens_and_a_closed_pipe_ends_quietly(model_file):
    lines = csv_text(SAMPLES).splitlines(keepends=True)
    with subprocess.Popen([*TSEDGE, "stream", model_file], stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        for start, stop in ((0, 33), (33, 37)):
            print(*lines[start:stop], sep="", end="", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["index"] == stop - 1
        process.stdout.close()
        assert (process.communicate("".join(lines[37:]))[1], process.returncode) == ("", 0)


def test_a_terminal_gets_a_live_view(model_file, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([*TSEDGE, "stream", model_file, write_csv(tmp_path / "a.csv", SAMPLES)], stdout=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode()
    assert "0.62  slow" in shown and "sample 300" in shown and "%" in shown and "{" not in shown


def test_events_are_tuned_stored_and_scored(tmp_path):
    for number in range(4):
        kinds = ["still", "slow", "still", "still", "slow", "still"]
        rows = csv_text(
            np.concatenate([signal(kind, 150, seed=10 * number + at) for at, kind in enumerate(kinds)]), header=""
        )
        labelled = "".join(f"{row},{kinds[at // 150]}\n" for at, row in enumerate(rows.splitlines()))
        write(tmp_path / "data" / f"{number}.csv", f"time_s,x,y,z,state\n{labelled}")
    assert (
        "events: 8 of 8 found, 0 false alarms"
        in succeeds("train", tmp_path / "data", "-o", tmp_path / "run", "--label", "state", *FAST).stdout
    )
    assert "8 of 8 found" in (tmp_path / "run" / "report.html").read_text()
    succeeds("export", "--onnx", tmp_path / "run", "--hop", "40ms")
    model = tmp_path / "run" / "model.onnx"
    assert (tsedge.load(model).hop, tsedge.load(model).card.events.background) == (2, "still")
    scores = json.loads(succeeds("evaluate", model, tmp_path / "data", "--events", "--json").stdout)["events"]
    assert (scores["events"], scores["recall"], scores["false_alarms_per_hour"], scores["hours"]) == (
        8,
        1,
        0,
        pytest.approx(0.02),
    )
    assert 0 < scores["delay_seconds"] < 1.5
    found = json_lines(succeeds("stream", model, tmp_path / "data" / "0.csv", "--events").stdout)
    assert [one["event"] for one in found] == ["start", "end"] * 2
    np.testing.assert_allclose([one["time"] for one in found], [3.3, 6.3, 12.3, 15.3], atol=0.5)


def test_the_demo_runs_and_says_that_it_is_simulated(tmp_path):
    said = succeeds("demo", "-o", tmp_path / "demo").stdout
    assert "simulated" in said and all(f"$ tsedge {verb} " in said for verb in ("train", "export", "stream"))
    assert 0.6 < tsedge.load_run(tmp_path / "demo" / "run").record.validation.accuracy < 1
    assert "not empty" in fails("demo", "-o", tmp_path)
    assert "$ tsedge stream " in succeeds("demo", "-o", tmp_path / "demo").stdout


def test_mistakes_in_options_are_named_before_any_work(run_folder, recordings, tmp_path):
    data = write_csv(tmp_path / "new.csv", SAMPLES)
    assert "above 0" in fails("export", run_folder, "--hop", 0)
    assert "knows its labels" in fails("export", run_folder / "model.onnx", "-o", tmp_path / "a.onnx", "--std", 2)
    assert "cannot write .xlsx" in fails("predict", run_folder, data, "-o", tmp_path / "a.xlsx")
    assert "`tsedge predict` reads" in fails("stream", run_folder / "model.onnx", tmp_path / "a.parquet")
    assert f"use {run_folder / 'model.onnx'}" in fails("bench", run_folder)
    for call, message in [
        (lambda: tsedge.train(np.zeros((4, 3, 8)), np.arange(4)), r"a tuple \(X, y\)"),
        (lambda: tsedge.train((np.zeros((4, 100, 6)), np.arange(4) % 2)), "looks like .cases, time, channels"),
        (lambda: tsedge.export(run_folder, rat=50), "did you mean 'rate'"),
        (lambda: tsedge.evaluate(run_folder, recordings, ignore_label="a"), "did you mean 'ignore_labels'"),
    ]:
        with pytest.raises(tsedge.TsedgeError, match=message):
            call()


def test_numpy_numbers_serve_as_settings(recordings, tmp_path):
    tsedge.train(recordings, tmp_path / "run", window=16, settings={"kernels": np.int64(48)})
    assert tsedge.load_run(tmp_path / "run").record.config.settings == {"kernels": 48}
