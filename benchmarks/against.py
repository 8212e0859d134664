"""The gain from streaming in this tree beside that of another commit, measured side by side.

Each trains and exports the same networks. This tree also exports the runs that the other commit trained, which takes
the very same graph through this tree's compiler and runtime. A gain is the time of the faster whole-window peer over
that of `Stream.push`. A quotient is a gain over the other commit's: above 1, this tree is the faster.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cache
import networks
import numpy as np
import speed
from against_worker import median_us
from common import require_this_tree, table

NETWORKS = ("edge-rocket", "fcn", "disjoint-cnn")
WINDOW = 512
HOP = 8
TURN_SECONDS = 0.05  # for each contender in a round
WORKER = Path(__file__).with_name("against_worker.py")


@dataclass(frozen=True)
class Version:
    """A tsedge that is installed in a folder of its own."""

    site: Path

    def start(self, job, **arguments):
        command = [sys.executable, WORKER, self.site, job, json.dumps(arguments, default=str)]
        environment = os.environ | {"PYTHONPATH": str(self.site)}
        return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, job, **arguments):
        worker = self.start(job, **arguments)
        worker.communicate()
        if worker.returncode:
            sys.exit(f"the tsedge in {self.site} failed to {job}")


@dataclass(frozen=True)
class Contender:
    title: str
    version: Version
    step_file: Path


def install(source, site):
    """With pip, so that each version finds the plugins that its own pyproject.toml lists."""
    subprocess.run([sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--target", site, source], check=True)
    return Version(site)


def unpack(commit, folder):
    try:
        archive = cache.git(cache.ROOT, "archive", commit)
    except subprocess.CalledProcessError as error:
        sys.exit(f"git cannot unpack {commit}: {error.stderr.decode().strip()}")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def contenders_for(name, commit, other, this, folder):
    """The other commit comes first."""
    folder.mkdir()
    x, y = networks.noise(WINDOW)
    np.savez(folder / "data.npz", X=x, y=y)
    training = {"name": name, "settings": networks.quick_settings(name), "data_file": folder / "data.npz"}
    other.run("train", folder=folder / "other-run", **training)
    this.run("train", folder=folder / "this-run", **training)

    exports = [
        (commit, other, "other-run"),
        ("this tree", this, "this-run"),
        (f"this tree, on the run of {commit}", this, "other-run"),
    ]
    contenders = []
    for number, (title, version, run) in enumerate(exports):
        version.run("export", run=folder / run, output=folder / f"{number}.onnx", hop=HOP)
        contenders.append(Contender(title, version, folder / f"{number}.stream.onnx"))
    return contenders


def time_in_turns(contenders, peers, rounds):
    """Microseconds in each round, of the contenders (rounds, contenders) and of the peers (rounds, peers)."""
    pushes = np.zeros((rounds, len(contenders)))
    whole_windows = np.zeros((rounds, len(peers)))
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(one.version.start("time_pushes", step_file=one.step_file)) for one in contenders]
        for worker in workers:  # none is timed while another is still starting
            take_turn(worker)
        for round_ in range(rounds):
            for at in np.roll(np.arange(len(workers)), round_):  # each has every place in the order
                pushes[round_, at] = take_turn(workers[at])
            whole_windows[round_] = [median_us(peer, TURN_SECONDS) for peer in peers]
    return pushes, whole_windows


def take_turn(worker):
    print(TURN_SECONDS, file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    if not answer:
        sys.exit("a process that times Stream.push has failed")
    return float(answer)


def rows_for(name, contenders, processes, rounds):
    """Where its memory happens to lie makes a process a little faster or slower, so each is started several times."""
    peers = speed.whole_window_peers(speed.files(name, WINDOW, HOP), WINDOW).values()
    timings = [time_in_turns(contenders, peers, rounds) for _ in range(processes)]
    pushes = np.concatenate([pushes for pushes, _ in timings])
    peer_us = np.median(np.concatenate([whole_windows for _, whole_windows in timings]), axis=0)

    rows = []
    for contender, push_us in zip(contenders, pushes.T, strict=True):
        gain = peer_us.min() / np.median(push_us)
        # The peer's time cancels out. Rounds are paired, since the machine drifts by more than the versions differ.
        low, quotient, high = np.percentile(pushes[:, 0] / push_us, [25, 50, 75])
        times = [f"{np.median(push_us):.1f}", *map(round, peer_us)]
        rows.append([name, contender.title, *times, f"{gain:.1f}×", f"{quotient:.3f}", f"{low:.3f} to {high:.3f}"])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--network", action="append", choices=NETWORKS, help="may be repeated; all by default")
    parser.add_argument("--processes", type=int, default=5, help="how often each contender is started")
    parser.add_argument("--rounds", type=int, default=15, help="after each start")
    options = parser.parse_args()
    require_this_tree()
    if hasattr(os, "sched_setaffinity"):  # all on one core, since those of a virtual machine differ in speed
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    rows = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        other = install(unpack(options.commit, scratch / "source"), scratch / "other")
        this = install(cache.ROOT, scratch / "this")
        for network in options.network or NETWORKS:
            contenders = contenders_for(network, options.commit, other, this, scratch / network)
            rows += rows_for(network, contenders, options.processes, options.rounds)
    header = [f"{WINDOW} / {HOP}", "tsedge", "push, µs", "onnxruntime", "OpenVINO", "gain", "quotient", "its quartiles"]
    table(header, rows)


if __name__ == "__main__":
    main()
