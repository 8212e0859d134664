"""Stores what the installed tsedge writes, with its decisions, in the folder named on the command line.

Run it once for each released format, on the commit of that release. What it wrote is never written again.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
from helpers import TSEDGE, signal, write_csv

RUNS = {
    "rocket": "--set kernels=24",
    "embedder": "--model edge-embedder --set kernels=24",
    "network": "--model disjoint-cnn --set filters=4 --set epochs=10",
    "neighbour": "--model grid-1nn --set m=5 --set n=4",
    "attention": "--model attention --set epochs=3 --set layers=1 --set heads=1 --set head_size=4 "
    "--set feed_forward=8 --set width=8 --set sample_hashes=4 --set patch_hashes=8",
}


def tsedge(arguments):
    return subprocess.run([*TSEDGE, *arguments.split()], check=True, stdout=subprocess.PIPE).stdout


def make():
    for label in ("slow", "fast", "still"):
        for number in range(3):
            write_csv(Path("recordings", label, f"sub_{number}.csv"), signal(label, 64, seed=number))
    write_csv(Path("other.csv"), signal("other", 64))
    write_csv(Path("stored/new.csv"), np.concatenate([signal(name, 48, seed=9) for name in ("slow", "fast", "other")]))
    for name, options in RUNS.items():
        tsedge(f"train recordings -o stored/{name} --window 32 --hop 8 --stride 16 {options}")
        tsedge(f"export --onnx stored/{name}")
        Path("stored", name, "report.html").unlink()  # nothing reads it
    tsedge("export --onnx stored/network --int8 --max-loss 100 -o stored/network/int8.onnx")
    tsedge("enroll stored/embedder/model.onnx other other.csv")
    models = [*(Path("stored", name) for name in RUNS), *sorted(Path("stored").glob("*/*.onnx"))]
    for model in models:
        decisions = Path("stored/decisions", f"{'-'.join(model.parts[1:])}.jsonl")
        decisions.parent.mkdir(exist_ok=True)
        decisions.write_bytes(tsedge(f"predict {model} stored/new.csv"))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make()
        shutil.copytree("stored", target)
