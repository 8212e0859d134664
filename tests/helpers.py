import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from tsedge.cli.main import cli, show_messages

ROOT = Path(__file__).parent.parent
TSEDGE = [sys.executable, "-m", "tsedge"]
_HERTZ = {"slow": 2, "fast": 7, "still": 0, "other": 15}


def signal(label, length, seed=0, rate=50):
    random, seconds = np.random.default_rng([seed, _HERTZ[label]]), np.arange(length)[:, None] / rate
    waves = np.sin(2 * np.pi * _HERTZ[label] * seconds + [0, 1, 2]) + random.normal(0, 0.1, (length, 3))
    return (waves + np.array([0, 5, -3])).round(3).astype(np.float32)


def csv_text(values, rate=50, header="time_s,x,y,z"):
    rows = [([f"{at / rate:.3f}"] if rate else []) + [f"{value:.3f}" for value in row] for at, row in enumerate(values)]
    return "".join(f"{line}\n" for line in [header] * bool(header) + [",".join(row) for row in rows])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_csv(path, values, **layout):
    return write(path, csv_text(values, **layout))


def command(*arguments, input=None):
    """Run `tsedge` in this process. An exception that a user would see as a traceback fails the test."""
    show_messages()
    return CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)


def succeeds(*arguments, input=None):
    result = command(*arguments, input=input)
    assert result.exit_code == 0, result.stderr
    return result


def fails(*arguments, input=None):
    """The one error message of a command."""
    result = command(*arguments, input=input)
    assert result.exit_code != 0, result.output
    (message,) = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    return message


def json_lines(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def windows_at(samples, indices, window):
    return np.stack([samples[index - window : index].T for index in indices])


def needs(found, what):
    """Skip where a program is missing, except in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def install(source, target):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", target, source], check=True)


def add_plugin(folder, name, code):
    """Make a module an installed plugin for whoever has `folder` on their path."""
    write(folder / f"{name}.py", f"import click, tsedge\n{code}\n")
    write(folder / f"{name}-1.dist-info" / "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    write(folder / f"{name}-1.dist-info" / "entry_points.txt", f"[tsedge]\n{name} = {name}\n")
    return folder


class Process:
    """A running `tsedge`, whose output lines can be waited for."""

    def __init__(self, *arguments, env=None):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen([*TSEDGE, *map(str, arguments)], env=os.environ | (env or {}), **pipes)
        self.out, self.err = queue.Queue(), queue.Queue()
        for pipe, lines in ((self.process.stdout, self.out), (self.process.stderr, self.err)):
            threading.Thread(target=self._pump, args=(pipe, lines), daemon=True).start()

    @staticmethod
    def _pump(pipe, lines):
        for line in pipe:
            lines.put(line.decode())
        lines.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def send(self, text):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def results(self, count=1):
        return [json.loads(self.out.get(timeout=60)) for _ in range(count)]

    def says(self, text, timeout=60):
        heard = []
        while text not in (line := self.err.get(timeout=timeout) or pytest.fail(f"ended without {text!r}: {heard}")):
            heard.append(line)
        return line
