"""Every command and call, on a small input and on one ten times its size. Commands are whole processes."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import TSEDGE, chosen_parts, seconds, table

import tsedge

RATE = 100  # Hz
CHANNELS = 6
CLASSES = 5
NEW_CLASS = 9  # the one that is enrolled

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
    "export --c fcn --int8 --max-loss 100",
    "export --c run --build",
    "inspect run",
    "inspect run/model.onnx",
    "evaluate run data",
    "evaluate run/model.onnx data",
    "evaluate run/model.onnx data --events",
    "evaluate run/c/model.so data",
    "predict run new.csv",
    "predict run/model.onnx new.csv -o out.csv",
    "predict run/c/model.so new.csv -o out.csv",
    "stream run/model.stream.onnx new.csv",
    "stream run/model.stream.onnx new.csv --events",
    "stream run/c/model.so new.csv",
    "enroll embedder/model.onnx new example.csv",
    "bench run/model.stream.onnx --seconds 0.1",
]


def recording(label, length_seconds, seed):
    """Noisy harmonics of a frequency that wanders about a mean, which rises with the label."""
    random = np.random.default_rng([label, seed])
    hertz = random.normal(1 + label / 2, 4, (length_seconds * RATE, 1))
    cycles = np.cumsum(hertz, axis=0) / RATE
    harmonics = np.arange(1, CHANNELS + 1) / 2
    noise = random.normal(0, 0.5, (len(cycles), CHANNELS))
    return (np.sin(2 * np.pi * cycles * harmonics) + noise).astype(np.float32)


def write_csv(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([np.arange(len(samples)) * 1000 // RATE, samples])
    formats = ["%d"] + ["%.4f"] * CHANNELS
    np.savetxt(path, rows, formats, delimiter=",", header="time_ms,ax,ay,az,gx,gy,gz", comments="")


def write_input(folder, scale):
    """5 classes of 4 recordings of 30 s, a new one of 10 minutes and an example of 10 s, all `scale` times over."""
    for label in range(CLASSES):
        for number in range(4 * scale):
            write_csv(folder / f"data/{label}/{number}.csv", recording(label, length_seconds=30, seed=number))
    write_csv(folder / "new.csv", recording(label=0, length_seconds=600 * scale, seed=999))
    write_csv(folder / "example.csv", recording(NEW_CLASS, length_seconds=10 * scale, seed=0))


def commands(folder, scale):
    write_input(folder, scale)
    taken = {}
    for line in COMMANDS:
        command = [*TSEDGE, *line.split()]
        taken[f"`tsedge {line}`"] = seconds(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    return taken


def calls(folder, scale):
    y = np.arange(400 * scale) % CLASSES
    x = np.stack([recording(label, length_seconds=2, seed=seed).T for seed, label in enumerate(y)])
    samples = recording(label=0, length_seconds=600 * scale, seed=0)
    path = folder / "model.onnx"
    estimator = tsedge.TsedgeClassifier()
    taken = {
        "`train((X, y), run)`": seconds(tsedge.train, (x, y), folder / "api"),
        "`TsedgeClassifier.fit`": seconds(estimator.fit, x, y),
        "`TsedgeClassifier.predict`": seconds(estimator.predict, x),
        "`load_run`": seconds(tsedge.load_run, folder / "api"),
        "`export`": seconds(tsedge.export, folder / "api", path),
        "`load`": seconds(tsedge.load, path),
        "`evaluate(model, (X, y))`": seconds(tsedge.evaluate, path, (x, y)),
    }
    model = tsedge.load(path)
    step = tsedge.load(path.with_suffix(".stream.onnx"))
    taken["`export` as C, with `build`"] = seconds(tsedge.export, folder / "api", folder, target="c", build=True)
    library = tsedge.load(folder / "model.so")
    return taken | {
        "`predict_proba`": seconds(model.predict_proba, x),
        "`predict_proba` of the step file": seconds(step.predict_proba, x),
        "`Stream.push`, all at once": seconds(model.stream().push, samples),
        "`Streams.push`, 10 sensors": seconds(model.streams(10).push, samples.reshape(10, -1, CHANNELS)),
        "`predict_proba` of the library": seconds(library.predict_proba, x),
        "`Stream.push` of the library": seconds(library.stream().push, samples),
        "`Streams.push` of the library": seconds(library.streams(10).push, samples.reshape(10, -1, CHANNELS)),
    }


if __name__ == "__main__":
    for part in chosen_parts(__doc__, [commands, calls]):
        with tempfile.TemporaryDirectory() as scratch:
            small = part(Path(scratch), scale=1)
        with tempfile.TemporaryDirectory() as scratch:
            large = part(Path(scratch), scale=10)
        rows = [[name, f"{small[name]:.2f}", f"{large[name]:.2f}"] for name in small]
        table(["Seconds", "small", "ten times"], rows)
