"""What a device feels: start-up, memory, CPU share and a long run. And reading a large file. Linux only."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import TSEDGE, chosen_parts, seconds, table

import tsedge

CHANNELS = 6
CLASSES = 6
WINDOW = 128
HOP = 8
RATE = 100  # Hz
LIVE_SECONDS = 20
AUDIO_RATE = 48_000  # Hz
AUDIO_CHUNK_SECONDS = (0.001, 0.01, 0.125)  # a USB packet, a short period of a sound card, and arecord's own
AUDIO_SECONDS = 5
LARGE_FILE_ROWS = 10_000_000
BLOCK_ROWS = 100_000  # that a large file has of one label


def export_default_model(folder):
    """Writes model.onnx and model.stream.onnx."""
    x = np.random.default_rng(0).standard_normal((60, CHANNELS, WINDOW), np.float32)
    run = tsedge.train((x, np.arange(len(x)) % CLASSES), hop=HOP)
    tsedge.export(run, folder / "model.onnx")


def noise_lines(count):
    rows = np.random.default_rng(0).normal(size=(count, CHANNELS))
    return [",".join(f"{value:.4f}" for value in row) for row in rows]


def megabytes(process_id, field):
    status = Path(f"/proc/{process_id}/status").read_text()
    kibibytes = int(re.search(rf"{field}:\s*(\d+)", status)[1])
    return kibibytes * 1024 / 1e6


def cpu_seconds(process_id):
    threads = Path(f"/proc/{process_id}/task").glob("*/schedstat")
    nanoseconds = sum(int(thread.read_text().split()[0]) for thread in threads)
    return nanoseconds / 1e9


def start_streaming(step_file, first_window, *options):
    """A `tsedge stream` that has made its first decision, and the seconds that it took."""
    start = time.perf_counter()
    command = [*TSEDGE, "stream", step_file, *options]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    process.stdin.write(first_window)
    process.stdout.readline()
    return process, time.perf_counter() - start


def share_of_a_core(process, chunks, rate):
    """While the chunks come one at a time, `rate` of them in a second."""
    start = time.perf_counter()
    used_before = cpu_seconds(process.pid)
    for number, chunk in enumerate(chunks, 1):
        process.stdin.write(chunk)
        time.sleep(max(0, start + number / rate - time.perf_counter()))
    return (cpu_seconds(process.pid) - used_before) / (time.perf_counter() - start)


def live(folder):
    export_default_model(folder)
    step_file = folder / "model.stream.onnx"
    lines = [f"{line}\n".encode() for line in noise_lines(WINDOW + LIVE_SECONDS * RATE)]
    first_window = b"".join(lines[:WINDOW])

    start_times = []
    for _ in range(5):
        process, taken = start_streaming(step_file, first_window)
        process.communicate()
        start_times.append(taken)

    process, _ = start_streaming(step_file, first_window)
    share = share_of_a_core(process, lines[WINDOW:], RATE)
    peak_memory = megabytes(process.pid, "VmHWM")
    process.communicate()

    help_times = [seconds(subprocess.check_output, [*TSEDGE, "--help"]) for _ in range(21)]
    rows = [
        ["process start to first decision", f"{np.median(start_times):.2f} s"],
        ["peak memory", f"{peak_memory:.0f} MB"],
        [f"share of a core at {RATE} Hz", f"{share:.1%}"],
        ["`tsedge --help`", f"{np.median(help_times):.2f} s"],
    ]
    table([f"`tsedge stream`, default model at {WINDOW} / {HOP}", ""], rows)


def export_idle_model(folder, rate):
    """A model of one channel that costs next to nothing: the mean of its window, with 8 decisions a second."""
    import onnx

    window = rate // 8
    text = f"""
        <ir_version: 9, opset_import: ["" : 18]>
        mean (float[batch, 1, {window}] samples) => (float[batch, 2] logits)
        <float[1, 2] weights = {{1, -1}}> {{
            pooled = GlobalAveragePool(samples)
            flat = Flatten(pooled)
            logits = MatMul(flat, weights)
        }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "mean.onnx")
    path = folder / f"idle_{rate}.onnx"
    options = ["--hop", str(window), "--rate", str(rate), "-o", path]
    subprocess.run([*TSEDGE, "export", "--onnx", folder / "mean.onnx", *options], check=True, capture_output=True)
    return path


def pcm(folder):
    """The whole process is measured, so what its model costs counts too."""
    samples = np.random.default_rng(0).normal(0, 3000, AUDIO_SECONDS * AUDIO_RATE).astype("<i2")
    first_window = samples[: AUDIO_RATE // 4].tobytes()
    rows = []
    for model_rate in (AUDIO_RATE, 16_000):
        model_file = export_idle_model(folder, model_rate)
        row = [f"model at {model_rate:,} Hz"]
        for chunk_seconds in AUDIO_CHUNK_SECONDS:
            chunks = [chunk.tobytes() for chunk in samples.reshape(-1, round(chunk_seconds * AUDIO_RATE))]
            process, _ = start_streaming(model_file, first_window, "--pcm", "s16le", "--rate", str(AUDIO_RATE))
            row.append(f"{share_of_a_core(process, chunks, 1 / chunk_seconds):.1%}")
            process.communicate()
        rows.append(row)
    sizes = [f"chunks of {1000 * chunk_seconds:g} ms" for chunk_seconds in AUDIO_CHUNK_SECONDS]
    table([f"Share of a core for `--pcm s16le --rate {AUDIO_RATE}`", *sizes], rows)


def long_run(folder):
    export_default_model(folder)
    model = tsedge.load(folder / "model.onnx")
    stream = model.stream()
    random = np.random.default_rng(0)

    def push_thousands(count):
        """The last window, and the decision on it."""
        for _ in range(count):
            samples = random.standard_normal((1000, CHANNELS), np.float32)
            decisions = stream.push(samples)
        return samples[-WINDOW:].T, decisions[-1]

    push_thousands(100)  # to warm up
    memory_before = megabytes(os.getpid(), "VmRSS")
    window, decision = push_thousands(10_000)
    growth = megabytes(os.getpid(), "VmRSS") - memory_before
    difference = np.abs(decision.probabilities - model.predict_proba(window[None])).max()
    rows = [["growth of memory", f"{growth:.2f} MB"], ["difference from the windowed model", f"{difference:.1e}"]]
    table([f"After {decision.index:,} samples", ""], rows)


READER = """
import re, sys, time
{imports}
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before, start = peak(), time.perf_counter()
{work}
print(time.perf_counter() - start, peak() - before)
"""
PANDAS_READER = READER.format(imports="import pandas", work="pandas.read_csv(sys.argv[1])")
OUR_READER = READER.format(
    imports="from tsedge.training.api import configure, load_data",
    work="load_data(configure(sys.argv[1], None, None, {'window': 128, 'hop': 1, 'stride': 1}))",
)


def write_large_file(path, lost_after_each_block):
    block = noise_lines(BLOCK_ROWS)
    step_ms = 1000 // RATE
    with path.open("w") as file:
        file.write("time,a,b,c,d,e,f,label\n")
        for number in range(LARGE_FILE_ROWS // BLOCK_ROWS):
            first = number * (BLOCK_ROWS + lost_after_each_block)
            label = "run" if number % 2 else "walk"
            file.writelines(f"{step_ms * at},{line},{label}\n" for at, line in enumerate(block, first))


def cost_of_reading(program, path):
    """Seconds, and bytes of memory above start-up. The mean of two processes."""
    printed = [subprocess.check_output([sys.executable, "-c", program, path]).split() for _ in range(2)]
    return np.array(printed, float).mean(axis=0)


def reading(folder):
    path = folder / "large.csv"
    sample_bytes = LARGE_FILE_ROWS * CHANNELS * np.dtype(np.float32).itemsize
    rows = []
    for kind, lost in {"clean": 0, f"a sample lost in every {BLOCK_ROWS:,}": 1}.items():
        write_large_file(path, lost)
        theirs, _ = cost_of_reading(PANDAS_READER, path)
        ours, memory = cost_of_reading(OUR_READER, path)
        rows.append([kind, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.0%}", f"{memory / sample_bytes:.2f}×"])
    header = ["10 million rows, stride 1", "read and windowed, s", "pandas.read_csv, s", "speed"]
    table([*header, "peak memory / samples"], rows)


if __name__ == "__main__":
    for part in chosen_parts(__doc__, [live, pcm, long_run, reading]):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
