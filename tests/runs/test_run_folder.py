"""Training replaces only the run's own files, one training at a time, and a failure leaves the earlier run."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, fails, succeeds, write

import tsedge
from tsedge.runs import folder as run_folders
from tsedge.storage import files
from tsedge.training import api

FAST = ["--set", "kernels=66", "--window", "32"]
OTHER = ROOT / "tests/stored/format-1"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.fixture
def run(run_folder, tmp_path):
    return shutil.copytree(run_folder, tmp_path / "run")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(api, "load_data", lambda *_: pytest.fail("the refusal must come before the data is read"))


def test_the_folder_an_open_log_and_links_stay(run, recordings, tmp_path, monkeypatch):
    links = {"data": recordings, "dangling": Path("absent"), "deployed.onnx": OTHER / "rocket/model.onnx"}
    for name, target in links.items():
        (run / name).symlink_to(target)
    theirs = write(run / "theirs.onnx", "another program's")
    baseline = shutil.copy(OTHER / "rocket/model.onnx", run / "baseline.onnx")
    shutil.copy(run / "model.onnx", run / "copy.onnx")
    (run / "weights.safetensors").chmod(0o600)
    inode, earlier = run.stat().st_ino, tsedge.load_run(run).card.model_id
    monkeypatch.chdir(run)
    with (run / "log.jsonl").open("w", buffering=1) as log:
        log.write("before\n")
        succeeds("train", recordings, "-o", ".", "--force", *FAST)
        log.write("after\n")
    assert (run / "log.jsonl").read_text() == "before\nafter\n"
    assert run.stat().st_ino == inode and tsedge.load_run(".").card.model_id != earlier
    assert {name: (run / name).readlink() for name in links} == links
    assert theirs.exists() and baseline.exists()
    assert sorted(path.name for path in (run / "earlier-1").iterdir()) == [
        "copy.onnx",
        "model.onnx",
        "model.stream.onnx",
    ]
    assert (run / "weights.safetensors").stat().st_mode & 0o777 == 0o600
    assert not list(run.glob(".*"))


def test_nothing_is_written_beside_the_folder(recordings, tmp_path, monkeypatch):
    """A mount point cannot be renamed, and its parent may be read-only."""
    (tmp_path / "volume/lost+found").mkdir(parents=True)
    monkeypatch.setattr("tsedge.fitting.checkpoint.MIN_SECONDS_BETWEEN_SAVES", 0)
    os.utime(tmp_path, ns=(0, 0))
    succeeds("train", recordings, "-o", tmp_path / "volume", "--model", "t-cnn", "--set", "epochs=1", "--window", 32)
    assert tmp_path.stat().st_mtime_ns == 0 and tsedge.load_run(tmp_path / "volume").card.model == "t-cnn"


def test_weights_that_are_a_link_are_set_aside_and_their_target_is_spared(run, recordings, tmp_path):
    stored = (run / "weights.safetensors").rename(tmp_path / "stored")
    (run / "weights.safetensors").symlink_to("../stored")
    before = stored.read_bytes()
    succeeds("train", recordings, "-o", run, "--force", *FAST)
    assert stored.read_bytes() == before and (run / "earlier-1/weights.safetensors").samefile(stored)
    assert tsedge.load_run(run).record.config.settings == {"kernels": "66"}


def test_enrolments_move_with_their_model(recordings, tmp_path):
    run = shutil.copytree(OTHER / "embedder", tmp_path / "run")
    succeeds("train", recordings, "-o", run, "--force", *FAST)
    assert "other" in tsedge.load(run / "earlier-1/model.onnx").labels


def test_a_bad_output_is_refused_before_training(run, recordings, tmp_path, no_training):
    write(tmp_path / "sacred/run.json", '{"status": "COMPLETED"}')
    (run / "search.html").mkdir()
    before = contents(tmp_path)
    for output, message in {
        run / "run.json": "is no run folder",
        run / "run.json/inner": "cannot write in",
        tmp_path / "sacred": "is no run folder",
        run: "search.html is in the way",
    }.items():
        assert message in fails("train", recordings, "-o", output, "--force")
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_is_refused_before_training(recordings, tmp_path, no_training):
    (tmp_path / "locked").mkdir(mode=0o555)
    for output in (tmp_path / "locked", tmp_path / "locked/run"):
        assert "cannot write in" in fails("train", recordings, "-o", output)


def test_a_search_spares_another_programs_model_before_it_starts(run, recordings):
    write(run / "model.onnx", "another program's")
    assert "tsedge did not export" in fails("search", recordings, "-o", run, "--force")


@pytest.mark.parametrize("failing", range(5))
def test_a_failure_at_any_file_leaves_the_earlier_run(run, failing, monkeypatch):
    before, moves, move_over = contents(run), [], files.move_over

    def move_or_fail(new, path):
        moves.append(path)
        if len(moves) == failing + 1:
            raise OSError("no space left")
        move_over(new, path)

    monkeypatch.setattr(files, "move_over", move_or_fail)
    with pytest.raises(OSError, match="no space"), run_folders.claim(run, True), run_folders.replace_run(run) as staged:
        shutil.copytree(OTHER / "rocket", staged, dirs_exist_ok=True)
        write(staged / "search.json", "{}")
    assert contents(run) == before


KILLED = """
import os, shutil, signal, sys
from pathlib import Path
from tsedge.storage import files
from tsedge.runs.folder import claim, replace_run

run, source, last = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
move_over = files.move_over

def move_and_die(new, path):
    move_over(new, path)
    if path.name == last:
        os.kill(os.getpid(), signal.SIGKILL)

files.move_over = move_and_die
with claim(run, True), replace_run(run) as staged:
    shutil.copytree(source, staged, dirs_exist_ok=True)
"""


def kill_while_saving(run, after):
    killed = subprocess.run([sys.executable, "-c", KILLED, run, OTHER / "rocket", after])
    assert killed.returncode == -signal.SIGKILL


def test_after_a_kill_the_earlier_run_is_named_and_put_back(run, recordings):
    earlier = tsedge.load_run(run).card
    kill_while_saving(run, after="weights.safetensors")
    assert f"The earlier run is whole in {run / '.tsedge/earlier-run'}" in fails("export", run)
    assert tsedge.load_run(run / ".tsedge/earlier-run").card == earlier
    assert "already holds a run" in fails("train", recordings, "-o", run)
    assert tsedge.load_run(run).card == earlier


def test_a_run_that_was_complete_at_the_kill_is_kept(run, recordings):
    kill_while_saving(run, after="run.json")
    assert "already holds a run" in fails("train", recordings, "-o", run)
    assert tsedge.load_run(run).card == tsedge.load_run(OTHER / "rocket").card


def test_a_first_run_that_was_killed_while_saving_is_trained_again(recordings, tmp_path):
    kill_while_saving(tmp_path / "run", after="weights.safetensors")
    succeeds("train", recordings, "-o", tmp_path / "run", *FAST)
    assert not list((tmp_path / "run").glob(".*"))


def test_a_second_training_is_refused_at_the_start(recordings, tmp_path, no_training):
    (tmp_path / "alias").symlink_to("run")
    with run_folders.claim(tmp_path / "run", force=False):
        for verb, name in (("train", "run"), ("train", "alias"), ("search", "run")):
            assert "another training or search" in fails(verb, recordings, "-o", tmp_path / name, "--force")


def test_a_replaced_run_is_not_exported_into_its_successors_folder(run, recordings):
    earlier = tsedge.load_run(run)
    succeeds("train", recordings, "-o", run, "--force", *FAST)
    with pytest.raises(tsedge.TsedgeError, match="another training has replaced the run"):
        tsedge.export(earlier)
    assert not list(run.glob("*.onnx"))
