"""Search on a real Ray, started by the command and as a cluster of two nodes, all on loopback."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import Process, add_plugin, needs, until

import tsedge
from tsedge.training import cluster
from tsedge.training.trials import candidates

PLUGIN = """
import os, time, tsedge
from pathlib import Path

def __getattr__(name):  # `slow` is edge-rocket, but it hangs on the marked node
    if name != "slow":
        raise AttributeError(name)
    if mark := os.environ.get("MARKED_NODE"):
        Path(mark).touch()
        time.sleep(600)
    from tsedge_plugins.models.edge_rocket import EdgeRocket
    return EdgeRocket

@tsedge.hookimpl
def tsedge_models():
    from tsedge_plugins.models import RocketSettings
    return [tsedge.ModelSpec("broken", "", "extra:absent"), tsedge.ModelSpec("slow", "", "extra:slow", RocketSettings)]
"""


@pytest.fixture
def plugin_path(tmp_path):
    return add_plugin(tmp_path / "site", "extra", PLUGIN)


def test_other_peoples_models_are_tried_early(plugin_path, monkeypatch):
    monkeypatch.syspath_prepend(plugin_path)
    found = candidates([], [64, 32], seed=0)
    assert {one.model for one in found[:3]} == {"edge-rocket", "broken", "slow"}
    assert len({one.name for one in found}) == len(found)
    assert {one.window for one in found} == {32, 64} and any(one.settings == {"depth": 3} for one in found)


def listening():
    lines = subprocess.check_output([needs(shutil.which("ss"), "ss"), "-Hltn"], text=True).splitlines()
    return {line.split()[3] for line in lines}


def test_a_search_stays_on_loopback_survives_a_failure_and_resumes(recordings, plugin_path, tmp_path):
    run, before = tmp_path / "best", listening()
    arguments = ["search", recordings, "-o", run, "--model", "broken,edge-rocket", "--window", 32, "--max-size-kb", 150]
    arguments += ["--pattern", "{label}/sub_{group}.csv", "--test-groups", 3, "--max-latency-us", 1e6]
    with Process(*arguments, env={"PYTHONPATH": str(plugin_path)}) as running:
        running.says("macro F1", timeout=200)
        opened = {address.rpartition(":")[0] for address in listening() - before}
        assert opened and opened <= {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}
        running.process.terminate()
        assert running.process.wait(60) != 0 and not run.exists()
    with Process(*arguments, env={"PYTHONPATH": str(plugin_path)}) as running:
        running.says("resuming after")
        assert running.process.wait(300) == 0
    results = json.loads((run / "search.json").read_text())
    assert [trial["candidate"]["model"] for trial in results["trials"] if trial["error"]] == ["broken"]
    assert len(results["trials"]) == 5 and results["winner"]["size_kb"] <= 150 < max(
        one["size_kb"] for one in results["trials"]
    )
    assert (run / "model.stream.onnx").stat().st_size <= 150_000 and "over budget" in (run / "search.html").read_text()
    record = tsedge.load_run(run).record
    assert (
        list(record.test.groups) == ["3"] and record.method.model.settings == results["winner"]["candidate"]["settings"]
    )


@contextlib.contextmanager
def node(env, *arguments):
    """`ray start` in a process group of its own, which is killed whole."""
    command = [
        Path(sys.executable).with_name("ray"),
        "start",
        "--block",
        "--node-ip-address=127.0.0.1",
        "--num-cpus=1",
        *arguments,
    ]
    env = os.environ | cluster.LOOPBACK | cluster.NO_STATISTICS | env | {"PYTHONUNBUFFERED": "1"}
    process = subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    try:
        assert any("Ray runtime started" in line for line in process.stdout)
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_cluster_search_outlives_a_worker_node(recordings, plugin_path, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env, mark = {"PYTHONPATH": str(plugin_path)}, tmp_path / "working"
    arguments = ["search", recordings, "-o", tmp_path / "best", "--model", "slow", "--window", 32, "--trials", 2]
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as worker:
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        )  # socket paths must be short
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={scratch}"]
        stack.enter_context(node(env | cluster.quiet_home(Path(scratch)), *head))
        worker.enter_context(node(env | {"MARKED_NODE": str(mark)}, f"--address=127.0.0.1:{port}"))
        running = stack.enter_context(Process(*arguments, "--address", f"127.0.0.1:{port}", env=env))
        until(mark.exists)
        worker.close()
        assert running.process.wait(300) == 0
    assert [trial["error"] for trial in json.loads((tmp_path / "best/search.json").read_text())["trials"]] == [
        None,
        None,
    ]
