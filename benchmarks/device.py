"""What a device feels: start-up, memory, CPU share and a long run. And reading a large file. Linux only."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, table

import tsedge

TSEDGE = [sys.executable, "-m", "tsedge"]


def default_model(folder):
    x = np.random.default_rng(0).standard_normal((60, 6, 128), np.float32)
    tsedge.export(tsedge.train((x, np.arange(60) % 6), hop=8), folder / "model.onnx")
    return folder / "model.stream.onnx"


def lines(count):
    return [
        (",".join(f"{value:.4f}" for value in row) + "\n").encode()
        for row in np.random.default_rng(0).normal(size=(count, 6))
    ]


def megabytes(process, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024 / 1e6


def cpu_seconds(process):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process}/task").glob("*/schedstat")) / 1e9


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def live(folder):
    model, samples, starts = default_model(folder), lines(2128), []
    for _ in range(5):
        start = time.perf_counter()
        process = subprocess.Popen([*TSEDGE, "stream", model], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        process.stdin.write(b"".join(samples[:128]))
        process.stdout.readline()
        starts.append(time.perf_counter() - start)
        if len(starts) < 5:
            process.communicate()
    start, before = time.perf_counter(), cpu_seconds(process.pid)
    for number, line in enumerate(samples[128:], 1):  # one line at a time, at 100 Hz
        process.stdin.write(line)
        time.sleep(max(0, start + number / 100 - time.perf_counter()))
    share, memory = (cpu_seconds(process.pid) - before) / (time.perf_counter() - start), megabytes(process.pid, "VmHWM")
    process.communicate()
    rows = [
        ["process start to first decision", f"{np.median(starts):.2f} s"],
        ["peak memory", f"{memory:.0f} MB"],
        ["share of a core at 100 Hz", f"{share:.1%}"],
        ["`tsedge --help`", f"{np.median([seconds([*TSEDGE, '--help']) for _ in range(21)]):.2f} s"],
    ]
    table(["`tsedge stream`, default model at 128 / 8", ""], rows)


def long_run(folder):
    model = tsedge.load(default_model(folder).with_name("model.onnx"))
    stream, random = model.stream(), np.random.default_rng(0)
    for turn in range(10_100):
        samples = random.standard_normal((1000, 6), np.float32)
        last = stream.push(samples)[-1]
        if turn == 99:
            before = megabytes(os.getpid(), "VmRSS")
    growth = megabytes(os.getpid(), "VmRSS") - before
    difference = np.abs(last.probabilities - model.predict_proba(samples[-128:].T[None])).max()
    table(
        [f"After {last.index:,} samples", ""],
        [["growth of memory", f"{growth:.2f} MB"], ["difference from the windowed model", f"{difference:.1e}"]],
    )


READER = """
import re, sys, time
{imports}
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before, start = peak(), time.perf_counter()
{work}
print(time.perf_counter() - start, peak() - before)
"""


def reading(folder):
    count, block, rows = 10_000_000, [line.decode().strip() for line in lines(100_000)], []
    ours = "from tsedge.data.dataset import for_training; from tsedge.samples.reading import ReadOptions"
    for kind, lost in {"clean": 0, "a sample lost in every 100,000": 1}.items():
        with (folder / "large.csv").open("w") as file:
            file.write("time,a,b,c,d,e,f,label\n")
            for number in range(count // len(block)):
                first, label = number * (len(block) + lost), ("walk", "run")[number % 2]
                file.writelines(f"{10 * at},{line},{label}\n" for at, line in enumerate(block, first))
        readers = {
            "pandas": ("import pandas", "pandas.read_csv(sys.argv[1])"),
            "ours": (ours, "for_training(sys.argv[1], ReadOptions(), 128, 1, 1).check()"),
        }
        found = {
            name: np.median(
                [
                    np.array(
                        subprocess.check_output(
                            [sys.executable, "-c", READER.format(imports=imports, work=work), folder / "large.csv"]
                        ).split(),
                        float,
                    )
                    for _ in range(2)
                ],
                axis=0,
            )
            for name, (imports, work) in readers.items()
        }
        (theirs, _), (taken, memory) = found.values()
        rows.append([kind, f"{taken:.1f}", f"{theirs:.1f}", f"{theirs / taken:.0%}", f"{memory / (count * 24):.2f}×"])
    table(
        ["10 million rows, stride 1", "read and windowed, s", "pandas.read_csv, s", "speed", "peak memory / samples"],
        rows,
    )


if __name__ == "__main__":
    for part in arguments(__doc__, {part.__name__: part for part in (live, long_run, reading)}, data=False)[1]:
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
