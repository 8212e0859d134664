"""`predict`, `export`, `enroll` and `demo` replace nothing of the user's, and lose nothing of each other's."""

import os
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from helpers import ROOT, TSEDGE, fails, json_lines, signal, succeeds, write, write_csv

import tsedge
from tsedge.data.demo_motors import write_demo
from tsedge.storage import enrolment, files, locks


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def link(path, target):
    path.symlink_to(target)
    return path


@pytest.fixture
def run(run_folder, tmp_path):
    return shutil.copytree(run_folder, tmp_path / "run")


@pytest.fixture
def data(tmp_path):
    write_csv(tmp_path / "data/slow/a.csv", signal("slow", 60))
    write_csv(tmp_path / "data/fast/b.csv", signal("fast", 60))
    return tmp_path / "data"


@pytest.fixture
def embedder(tmp_path):
    return shutil.copytree(ROOT / "tests/stored/format-1/embedder", tmp_path / "embedder") / "model.onnx"


def test_predict_overwrites_no_file_of_the_users(run, data, embedder, tmp_path):
    os.link(data / "slow/a.csv", tmp_path / "hard.csv")
    outputs = [
        data / "slow/a.csv",
        tmp_path / "hard.csv",
        link(tmp_path / "soft.csv", data / "slow/a.csv"),
        link(tmp_path / "step.csv", run / "model.stream.onnx"),
        run / "run.json",
        next(embedder.parent.glob("*.enrolled.json")),
        write_csv(tmp_path / "unread.csv", signal("slow", 60)),
        write(tmp_path / "intervals.csv", "file,start,end,label\na.csv,0,1,slow\n"),
        write(tmp_path / "alike.csv", "recording,index,time,label,x,y,z\na,1,0,slow,1,2,3\n"),
        write(tmp_path / "annotated.csv", "recording,index,time,label,p(slow),truth\na,32,0,slow,1,fast\n"),
        write(tmp_path / "log.jsonl", succeeds("stream", run / "model.onnx", data / "slow/a.csv").stdout),
        write(tmp_path / "binary", b"\x00\xff\n"),
    ]
    loop = link(tmp_path / "loop.csv", "loop.csv")
    before = contents(tmp_path)
    assert "leads back to itself" in fails("predict", run, data, "-o", loop)
    for output in outputs:
        assert f"would overwrite {output}" in fails("predict", run / "model.onnx", data, "-o", output)
    assert "is a folder" in fails("predict", run, data, "-o", run)
    for name in ("search.json", "model.0123456789ab.enrolled.json"):
        assert "a file of its own" in fails("predict", run, data, "-o", run / name)
    assert contents(tmp_path) == before


def test_predict_adds_nothing_to_the_recordings(model_file, data, tmp_path):
    link(data / "still", write_csv(tmp_path / "elsewhere/c.csv", signal("still", 60)).parent)
    outputs = [
        data / "out.csv",
        data / "new/out.jsonl",
        link(tmp_path / "alias", data) / "out.csv",
        link(tmp_path / "inwards.csv", data / "out.csv"),
        tmp_path / "elsewhere/out.csv",
    ]
    before = contents(tmp_path)
    for output in outputs:
        assert "read as a recording" in fails("predict", model_file, data, "-o", output)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_predict_replaces_its_own_output_through_a_link_and_keeps_its_permissions(model_file, data, tmp_path, name):
    output = tmp_path / "results" / name
    succeeds("predict", model_file, data / "slow/a.csv", "-o", output)
    output.chmod(0o640)
    assert "b.csv" not in output.read_text()
    succeeds("predict", model_file, data, "-o", link(tmp_path / name, output))
    assert "b.csv" in output.read_text() and (tmp_path / name).is_symlink()
    assert stat.S_IMODE(output.stat().st_mode) == 0o640
    assert list(output.parent.iterdir()) == [output]
    assert "being read" in fails("predict", model_file, output, "-o", output)


def test_predict_writes_through_a_pipe_an_empty_file_and_standard_output(model_file, data, tmp_path):
    wanted = succeeds("predict", model_file, data).stdout
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", tmp_path / "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        succeeds("predict", model_file, data, "-o", tmp_path / "pipe")
        assert reader.communicate(timeout=60)[0] == wanted and (tmp_path / "pipe").is_fifo()
    with write(tmp_path / "empty.jsonl", "").open() as opened:
        succeeds("predict", model_file, data, "-o", tmp_path / "empty.jsonl")
        assert opened.read() == wanted
    log = write(tmp_path / "log", "earlier\n")
    with log.open("a") as redirected:
        subprocess.run([*TSEDGE, "predict", model_file, data, "-o", "/dev/stdout"], stdout=redirected, check=True)
    earlier, _, printed = log.read_text().partition("\n")
    assert earlier == "earlier" and json_lines(printed) == json_lines(wanted)


def test_a_second_predict_to_one_file_is_refused(model_file, data, tmp_path):
    from tsedge.cli.predict_output import reserved

    with reserved(tmp_path / "out.csv", data):
        assert "another tsedge predict" in fails("predict", model_file, data, "-o", tmp_path / "out.csv")
        succeeds("predict", model_file, data, "-o", tmp_path / "other.csv")


@pytest.mark.parametrize("name", ["theirs.onnx", "theirs.stream.onnx"])
def test_export_spares_other_programs_files(run, tmp_path, name):
    model = onnx.load(run / "model.onnx")
    del model.metadata_props[:]
    onnx.save(model, tmp_path / name)
    before = contents(tmp_path)
    assert f"{name}, which tsedge did not export" in fails("export", run, "-o", tmp_path / "theirs.onnx")
    with pytest.raises(tsedge.TsedgeError, match="did not export"):
        tsedge.export(tsedge.load_run(run), tmp_path / "theirs.onnx")
    assert contents(tmp_path) == before


def test_export_spares_its_source(run, tmp_path):
    source = run / "model.onnx"
    os.link(source, tmp_path / "hard.onnx")
    link(tmp_path / "other.stream.onnx", run / "model.stream.onnx")
    before = contents(tmp_path)
    for output in (source, link(run / "soft.onnx", source), tmp_path / "hard.onnx", tmp_path / "other.onnx"):
        assert "overwrite the source" in fails("export", source, "--hop", 2, "-o", output)
    assert contents(tmp_path).items() >= before.items()


def test_export_through_a_link_replaces_the_pair_that_it_leads_to(run, run_folder, tmp_path):
    current = link(tmp_path / "current.onnx", run / "model.onnx")
    (run / "model.onnx").chmod(0o600)
    tsedge.export(run_folder / "model.onnx", current, hop=2)
    assert current.is_symlink() and stat.S_IMODE(current.stat().st_mode) == 0o600
    for path in (current, run / "model.onnx"):
        assert tsedge.load(path).hop == 2 and tsedge.load(path).incremental


def test_two_exports_leave_one_pair(run_folder, tmp_path, monkeypatch):
    """The first is held up between its two files until the second has finished, or is seen to wait."""
    halfway, carry_on = threading.Event(), threading.Event()
    move_over, try_lock = files.move_over, locks._try_lock

    def slow_move(new, path):
        move_over(new, path)
        if not halfway.is_set():
            halfway.set()
            carry_on.wait(120)

    def watched_lock(descriptor):
        is_free = try_lock(descriptor)
        if not is_free:
            carry_on.set()
        return is_free

    monkeypatch.setattr(files, "move_over", slow_move)
    monkeypatch.setattr(locks, "_try_lock", watched_lock)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(tsedge.export, run_folder / "model.onnx", tmp_path / "model.onnx", hop=2)
        assert halfway.wait(120)
        tsedge.export(run_folder / "model.onnx", tmp_path / "model.onnx", hop=8)
        carry_on.set()
        first.result()
    assert {path.name: tsedge.load(path).hop for path in tmp_path.iterdir()} == {
        "model.onnx": 8,
        "model.stream.onnx": 8,
    }


def test_enrolments_at_the_same_time_are_all_kept(embedder):
    card, together = tsedge.load(embedder).card, threading.Barrier(4)

    def enrol(name):
        together.wait()
        for _ in range(5):
            enrolment.add(embedder, card, name, np.array(card.prototypes[:1], np.float32))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(enrol, "abcd"))
    enrolled = enrolment.read(embedder, card)
    assert [len(enrolled[name].embeddings) for name in "abcd"] == [5] * 4 and "other" in enrolled
    assert not list(embedder.parent.glob(".*"))


def test_an_enrolment_is_written_through_its_link(embedder, tmp_path):
    path = next(embedder.parent.glob("*.enrolled.json"))
    shared = path.rename(tmp_path / "shared.json")
    link(path, shared)
    succeeds("enroll", embedder, "other", "--remove")
    assert path.is_symlink() and "other" not in shared.read_text()


WINDOWS = """
import sys, types
import tempfile, shutil, numpy, onnxruntime
sys.platform = "win32"
sys.modules["fcntl"] = None
sys.modules["msvcrt"] = types.ModuleType("msvcrt")
import tsedge.storage.locks, tsedge.runtime.model
"""


def test_importing_needs_no_fcntl_on_windows():
    assert subprocess.run([sys.executable, "-c", WINDOWS]).returncode == 0


def test_the_demo_spares_what_the_user_changed(run_folder, tmp_path):
    demo = tmp_path / "demo"
    write_demo(demo)
    for source, name, message in [
        (run_folder / "model.onnx", "model.onnx", "is not the export of"),
        (run_folder / "run.json", "run/run.json", "is not the run of the demo"),
        (run_folder / "run.json", "unseen.csv", "is not as the demo writes it"),
    ]:
        write(demo / name, source.read_bytes())
        before = contents(demo)
        assert message in fails("demo", "-o", demo)
        assert contents(demo) == before
