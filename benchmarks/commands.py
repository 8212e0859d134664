"""Every command and call, on a small input and on one ten times its size. Commands are whole processes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, table

import tsedge

RATE, CLASSES = 100, 5


def recording(label, seconds, seed):
    random = np.random.default_rng([label, seed])
    phase = np.cumsum(random.normal(1 + label / 2, 4, (seconds * RATE, 1)), axis=0) / RATE
    return (np.sin(2 * np.pi * phase * np.arange(1, 7) / 2) + random.normal(0, 0.5, (len(phase), 6))).astype(np.float32)


def write(folder, times):
    """Five classes of 4 recordings of 30 s, and a new one of 10 minutes; each `times` over."""
    files = {f"data/{label}/{n}.csv": (label, 30, n) for label in range(CLASSES) for n in range(4 * times)}
    for name, what in (files | {"new.csv": (0, 600 * times, 999), "example.csv": (9, 10 * times, 0)}).items():
        values = recording(*what)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        rows = np.c_[np.arange(len(values)) * 1000 // RATE, values]
        np.savetxt(folder / name, rows, ["%d"] + ["%.4f"] * 6, ",", header="time_ms,ax,ay,az,gx,gy,gz", comments="")


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


COMMANDS = [
    "--help",
    "plugins",
    "inspect data",
    "train data -o run",
    "train data -o fcn --model fcn --set epochs=1",
    "train data -o embedder --model edge-embedder",
    "export run",
    "export fcn --int8 --max-loss 100",
    "export embedder",
    "inspect run",
    "inspect run/model.onnx",
    "evaluate run data",
    "evaluate run/model.onnx data",
    "evaluate run/model.onnx data --events",
    "predict run new.csv",
    "predict run/model.onnx new.csv -o out.csv",
    "stream run/model.stream.onnx new.csv",
    "stream run/model.stream.onnx new.csv --events",
    "enroll embedder/model.onnx new example.csv",
    "bench run/model.stream.onnx --seconds 0.1",
]


def commands(folder, times):
    write(folder, times)
    quiet = {"cwd": folder, "check": True, "capture_output": True}
    return {
        f"`tsedge {line}`": seconds(subprocess.run, [sys.executable, "-m", "tsedge", *line.split()], **quiet)
        for line in COMMANDS
    }


def calls(folder, times):
    y = np.arange(400 * times) % CLASSES
    x = np.stack([recording(label, 2, seed).T for seed, label in enumerate(y)])
    samples, path, estimator = recording(0, 600 * times, 0), folder / "model.onnx", tsedge.TsedgeClassifier()
    taken = {
        "`train((X, y), run)`": seconds(tsedge.train, (x, y), folder / "api"),
        "`TsedgeClassifier.fit`": seconds(estimator.fit, x, y),
        "`TsedgeClassifier.predict`": seconds(estimator.predict, x),
        "`load_run`": seconds(tsedge.load_run, folder / "api"),
        "`export`": seconds(tsedge.export, folder / "api", path),
        "`load`": seconds(tsedge.load, path),
        "`evaluate(model, (X, y))`": seconds(tsedge.evaluate, path, (x, y)),
    }
    model, step = tsedge.load(path), tsedge.load(path.with_suffix(".stream.onnx"))
    return taken | {
        "`predict_proba`": seconds(model.predict_proba, x),
        "`predict_proba` of the step file": seconds(step.predict_proba, x),
        "`Stream.push`, all at once": seconds(model.stream().push, samples),
        "`Streams.push`, 10 sensors": seconds(model.streams(10).push, samples.reshape(10, -1, 6)),
    }


if __name__ == "__main__":
    for part in arguments(__doc__, {"commands": commands, "calls": calls}, data=False)[1]:
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            first, second = part(Path(small), 1), part(Path(large), 10)
        table(
            ["Seconds", "small", "ten times"], [[name, f"{first[name]:.2f}", f"{second[name]:.2f}"] for name in first]
        )
