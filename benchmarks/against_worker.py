"""What against.py has each version of tsedge do, in a process of its own. It uses only the public API."""

import itertools
import json
import logging
import statistics
import sys
import time
from pathlib import Path

import numpy as np

import tsedge

HOPS = 7  # that take turns, since one that came again and again would look like a stuck sensor


def train(name, settings, data_file, folder):
    arrays = np.load(data_file)
    data = arrays["X"], arrays["y"]
    tsedge.train(data, folder, test=data, model=name, settings=settings)


def export(run, output, hop):
    tsedge.export(run, output, hop=hop)


def time_pushes(step_file):
    """For each number of seconds on standard input, push that long and print the median microseconds."""
    model = tsedge.load(step_file)
    shape = (model.window + HOPS * model.hop, len(model.channels))
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    stream = model.stream()
    stream.push(noise[: model.window])
    hops = itertools.cycle(np.split(noise[model.window :], HOPS))

    def push():
        return stream.push(next(hops))

    for line in sys.stdin:
        (decision,) = push()
        assert decision.label is not None, "the noise is taken for a failed sensor"
        print(median_us(push, float(line)), flush=True)


def median_us(call, seconds):
    times = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


if __name__ == "__main__":
    site, job, arguments = sys.argv[1:]
    if not Path(tsedge.__file__).is_relative_to(site):
        sys.exit(f"tsedge is imported from {tsedge.__file__}, not from {site}")
    logging.disable(logging.WARNING)  # that the test data is the training data, which spares a validation
    jobs = {"train": train, "export": export, "time_pushes": time_pushes}
    jobs[job](**json.loads(arguments))
