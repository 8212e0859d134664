"""Times a model as it is used: through `Stream.push`, one hop at a time, on one thread."""

import itertools
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.runtime.model import ExportedModel

_HOPS = 7  # that take turns, since a short one that came again and again would look like a stuck sensor


@dataclass(frozen=True)
class Latency:
    median_us: float
    p99_us: float
    mean_us: float


def decider(model: ExportedModel) -> Callable[[], object]:
    """A function that makes one decision of a warmed-up stream on noise, of a size that is no fault of a sensor."""
    shape = (model.window + _HOPS * model.hop, len(model.channels))
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    if scale := model.card.scale:
        middle, span = np.add(scale.high, scale.low) / 2, np.subtract(scale.high, scale.low)
        noise = (middle + noise * span / 8).astype(np.float32)
    stream = model.stream()
    stream.push(noise[: model.window])
    hops = itertools.cycle(np.split(noise[model.window :], _HOPS))
    return lambda: stream.push(next(hops))


def race(calls: Mapping[str, Callable[[], object]], seconds: float = 1.0, rounds: int = 5) -> dict[str, Latency]:
    """Time calls for about `seconds` each. They take turns, so that a busy moment hits them all."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            call()
            end = time.perf_counter() + seconds / rounds
            while (start := time.perf_counter()) < end or not times[name]:
                call()
                times[name].append(time.perf_counter() - start)
    return {name: _summary(np.array(taken) * 1e6) for name, taken in times.items()}


def _summary(micros: Array) -> Latency:
    return Latency(float(np.median(micros)), float(np.percentile(micros, 99)), float(micros.mean()))


def peak_memory_mb() -> float | None:
    """The most that this process has held, on Linux. getrusage would count what its parent held too."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else None


@dataclass(frozen=True)
class Benchmark(Latency):
    window: int
    hop: int
    incremental: bool
    max_sample_rate_hz: float  # at which the mean decision takes a whole hop
    memory_mb: float | None

    def lines(self) -> list[str]:
        return [
            f"window {self.window}, hop {self.hop}, {'incremental' if self.incremental else 'whole window'}",
            f"time per decision: median {self.median_us:,.0f} µs, 99th percentile {self.p99_us:,.0f} µs",
            f"highest sample rate: {self.max_sample_rate_hz:,.0f} Hz",
            f"peak memory: {self.memory_mb:.0f} MB" if self.memory_mb else "peak memory: measured on Linux only",
        ]


def bench(model: ExportedModel, seconds: float) -> Benchmark:
    timing = race({"push": decider(model)}, seconds)["push"]
    return Benchmark(
        **vars(timing),
        window=model.window,
        hop=model.hop,
        incremental=model.incremental,
        max_sample_rate_hz=model.hop / timing.mean_us * 1e6,
        memory_mb=peak_memory_mb(),
    )
