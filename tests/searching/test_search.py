"""Search on a real Ray, started by the command and as a cluster of two nodes, all on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys

import pytest
from helpers import Process, add_plugin, fails, needs, until

import tsedge
from tsedge.searching import ray_setup

PLUGIN = """
import os, time, tsedge
from pathlib import Path

def __getattr__(name):  # `slow` is edge-rocket, but it hangs on the marked node
    if name != "slow":
        raise AttributeError(name)
    if mark := os.environ.get("MARKED_NODE"):
        Path(mark).touch()
        time.sleep(600)
    from tsedge_plugins.models.rocket.edge_rocket import EdgeRocket
    return EdgeRocket

@tsedge.hookimpl
def tsedge_models():
    from tsedge_plugins.models.rocket.settings import RocketSettings
    return [tsedge.ModelSpec("broken", "", "extra:absent"), tsedge.ModelSpec("slow", "", "extra:slow", RocketSettings)]
"""


@pytest.fixture
def plugin_path(tmp_path):
    return add_plugin(tmp_path / "site", "extra", PLUGIN)


def python_path(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


def listening():
    lines = subprocess.check_output([needs(shutil.which("ss"), "ss"), "-Hltn"], text=True).splitlines()
    return {line.split()[3] for line in lines}


def test_a_search_stays_on_loopback_survives_a_failure_and_resumes(recordings, plugin_path, tmp_path):
    run, before = tmp_path / "best", listening()
    arguments = ["search", recordings, "-o", run, "--model", "broken,edge-rocket", "--window", 32, "--max-size-kb", 150]
    arguments += ["--pattern", "{label}/sub_{group}.csv", "--test-groups", 3, "--max-latency-us", 1e6, "--trials", 4]
    with Process(*arguments, env={"PYTHONPATH": python_path(plugin_path)}) as running:
        running.says("macro F1", timeout=200)
        opened = {address.rpartition(":")[0] for address in listening() - before}
        assert opened and opened <= {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}
        assert "another training or search" in fails("train", recordings, "-o", run)
        running.process.terminate()
        assert running.process.wait(60) != 0 and not (run / "run.json").exists()
    with Process(*arguments, env={"PYTHONPATH": python_path(plugin_path)}) as running:
        running.says("resuming after")
        assert running.process.wait(300) == 0
    assert not list(run.glob(".*"))
    results = json.loads((run / "search.json").read_text())
    assert [trial["candidate"]["model"] for trial in results["trials"] if trial["error"]] == ["broken"]
    assert list(results["winner"]) == ["candidate", "error", "accuracy", "macro_f1", "size_kb", "latency_us"]
    assert len(results["trials"]) == 4 and results["winner"]["size_kb"] <= 150 < max(
        one["size_kb"] for one in results["trials"]
    )
    assert (run / "model.stream.onnx").stat().st_size <= 150_000 and "over budget" in (run / "search.html").read_text()
    record = tsedge.load_run(run).record
    assert (
        list(record.test.groups) == ["3"] and record.method.model.settings == results["winner"]["candidate"]["settings"]
    )


TWO_SEARCHES = """
import os, sys, numpy as np, tsedge

data = np.random.default_rng(0).normal(size=(40, 2, 32)), np.arange(40) % 2
tsedge.train(data)  # since torch and its like set variables of their own when they are imported
before = dict(os.environ)
for name in ("first", "second"):
    tsedge.search(data, f"{sys.argv[1]}/{name}", trials=1)
    assert not {name for name in os.environ if name.startswith(("RAY_", "TUNE_"))} - set(before)
    assert before.items() <= os.environ.items()
"""


def test_a_process_searches_twice_and_keeps_its_environment(tmp_path):
    subprocess.run([sys.executable, "-c", TWO_SEARCHES, tmp_path], check=True, timeout=300)
    assert (tmp_path / "second" / "search.html").exists()


NODES = """
import os, sys
from ray.cluster_utils import Cluster

nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
os.environ["MARKED_NODE"] = sys.argv[1]
worker = nodes.add_node(num_cpus=1)
print(nodes.address, flush=True)
input()
nodes.remove_node(worker, allow_graceful=False)
sys.stdin.read()
nodes.shutdown()
"""


def test_a_cluster_search_outlives_a_worker_node(recordings, plugin_path, tmp_path):
    env = {"PYTHONPATH": python_path(plugin_path), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    private = ray_setup.LOOPBACK | ray_setup.NO_STATISTICS | ray_setup.quiet_home(tmp_path)
    mark = tmp_path / "working"
    arguments = ["search", recordings, "-o", tmp_path / "best", "--model", "slow", "--window", 32, "--trials", 2]
    start = [sys.executable, "-c", NODES, mark]
    with subprocess.Popen(start, env=os.environ | env | private, stdin=-1, stdout=-1, text=True) as nodes:
        address = nodes.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        with Process(*arguments, "--address", address, env=env) as running:
            until(mark.exists)
            print("kill the worker", file=nodes.stdin, flush=True)
            assert running.process.wait(240) == 0
    trials = json.loads((tmp_path / "best/search.json").read_text())["trials"]
    assert [trial["error"] for trial in trials] == [None, None]
