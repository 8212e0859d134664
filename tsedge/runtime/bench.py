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

_DISTINCT_HOPS = 7  # that take turns, since a short one that came again and again would look like a stuck sensor
_DEVIATIONS_IN_RANGE = 8  # of the noise, within each channel's range in the training data
_MICROSECONDS_PER_SECOND = 1e6
_FEW_MICROSECONDS = 10  # below which a time is shown with a decimal
_BYTES_PER_KIB = 1024
_BYTES_PER_MB = 1e6


@dataclass(frozen=True)
class Latency:
    median_us: float
    p99_us: float
    mean_us: float


def shown_microseconds(microseconds: float) -> str:
    decimals = 1 if microseconds < _FEW_MICROSECONDS else 0
    return f"{microseconds:,.{decimals}f} µs"


def decider(model: ExportedModel) -> Callable[[], object]:
    """A function that makes one decision of a warmed-up stream on noise."""
    noise = _noise(model, length=model.window + _DISTINCT_HOPS * model.hop)
    stream = model.stream()
    stream.push(noise[: model.window])
    hops = itertools.cycle(np.split(noise[model.window :], _DISTINCT_HOPS))
    return lambda: stream.push(next(hops))


def _noise(model: ExportedModel, length: int) -> Array:
    """Samples in the range of the training data, so that they look like no fault of a sensor."""
    noise = np.random.default_rng(0).standard_normal((length, len(model.channels)), np.float32)
    scale = model.card.scale
    if scale is None:
        return noise
    middle = np.add(scale.high, scale.low) / 2
    deviation = np.subtract(scale.high, scale.low) / _DEVIATIONS_IN_RANGE
    scaled: Array = (middle + noise * deviation).astype(np.float32)
    return scaled


def race(calls: Mapping[str, Callable[[], object]], seconds: float = 1.0, rounds: int = 5) -> dict[str, Latency]:
    """Time calls for about `seconds` each. They take turns, so that a busy moment hits them all."""
    durations: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            call()  # warms the caches, which the other calls have filled
            durations[name] += _time_repeatedly(call, seconds / rounds)
    return {name: _latency(taken) for name, taken in durations.items()}


def _time_repeatedly(call: Callable[[], object], seconds: float) -> list[float]:
    """The duration of each call, in seconds. There is at least one."""
    durations = []
    deadline = time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        durations.append(end - start)
        if end >= deadline:
            return durations


def _latency(durations: list[float]) -> Latency:
    microseconds = np.array(durations) * _MICROSECONDS_PER_SECOND
    return Latency(
        median_us=float(np.median(microseconds)),
        p99_us=float(np.percentile(microseconds, 99)),
        mean_us=float(microseconds.mean()),
    )


def peak_memory_mb() -> float | None:
    """The most that this process has held, on Linux. getrusage would count what its parent held too."""
    status = Path("/proc/self/status")
    if not status.exists():
        return None
    peak_kib = re.search(r"VmHWM:\s*(\d+)", status.read_text())
    if not peak_kib:
        return None
    return int(peak_kib[1]) * _BYTES_PER_KIB / _BYTES_PER_MB


@dataclass(frozen=True)
class Benchmark(Latency):
    window: int
    hop: int
    incremental: bool
    max_sample_rate_hz: float  # at which the mean decision takes a whole hop
    memory_mb: float | None

    def lines(self) -> list[str]:
        median = shown_microseconds(self.median_us)
        return [
            f"window {self.window}, hop {self.hop}, {'incremental' if self.incremental else 'whole window'}",
            f"time per decision: median {median}, 99th percentile {shown_microseconds(self.p99_us)}",
            f"highest sample rate: {self.max_sample_rate_hz:,.0f} Hz",
            f"peak memory: {self.memory_mb:.0f} MB" if self.memory_mb else "peak memory: measured on Linux only",
        ]


def bench(model: ExportedModel, seconds: float) -> Benchmark:
    latency = race({"push": decider(model)}, seconds)["push"]
    return Benchmark(
        median_us=latency.median_us,
        p99_us=latency.p99_us,
        mean_us=latency.mean_us,
        window=model.window,
        hop=model.hop,
        incremental=model.incremental,
        max_sample_rate_hz=model.hop / latency.mean_us * _MICROSECONDS_PER_SECOND,
        memory_mb=peak_memory_mb(),
    )
