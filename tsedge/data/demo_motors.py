"""Simulated vibration of motors, for the demo. Motors differ in speed, mounting and noise, and faults in strength."""

import io
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.storage.files import HIDDEN_PREFIX, replace_files

RATE = 200
STATES = ("healthy", "imbalance", "misaligned", "worn_bearing")
_MARK = "SIMULATED"


def _motor(seed: int, states: list[str]) -> Array:
    """(samples, 3) accelerations, for a state at each sample."""
    build, random = np.random.default_rng(seed), np.random.default_rng([seed, STATES.index(states[0])])
    speed, gain, noise = build.uniform(9, 13), build.uniform(0.8, 1.25, 3), build.uniform(0.35, 0.6)
    time, now = np.arange(len(states)) / RATE, np.array(states)
    angle = 2 * np.pi * np.cumsum(speed * (1 + 0.05 * np.sin(time * random.uniform(0.2, 0.6)))) / RATE
    strength = 0.75 + 0.4 * np.sin(time * random.uniform(0.3, 0.9) + random.uniform(0, 6))
    imbalance, misaligned, worn = ((now == state) * strength for state in STATES[1:])
    knocks = worn * (np.diff(np.floor(angle * 0.43 / (2 * np.pi)), prepend=0) > 0)
    ringing = np.convolve(knocks, 2.5 * np.exp(-np.arange(12) / 3) * np.cos(2.2 * np.arange(12)))[: len(time)]
    x = (0.6 + 0.7 * imbalance) * np.sin(angle) + (0.15 + 0.4 * misaligned) * np.sin(2 * angle) + ringing
    y = (0.6 + 0.7 * imbalance) * np.cos(angle) + 0.6 * ringing
    z = 0.2 * np.sin(angle) + 0.6 * misaligned * np.cos(2 * angle) + 9.81
    signal: Array = np.stack([x, y, z], axis=1) * [gain[0], gain[1], 1] + build.normal(0, 0.2, 3)
    return signal + random.normal(0, noise, signal.shape)


def _as_csv(signal: Array) -> bytes:
    table = np.column_stack([np.arange(len(signal)) / RATE, signal])
    content = io.BytesIO()
    np.savetxt(content, table, "%.3f", ",", header="time_s,x,y,z", comments="")
    return content.getvalue()


def write_demo(folder: Path) -> list[str]:
    """Write data/ and unseen.csv, where they are missing. Returns the true state at each sample of the latter."""
    is_empty = all(path.name.startswith(HIDDEN_PREFIX) for path in folder.glob("*"))
    if not is_empty and not (folder / _MARK).exists():
        raise TsedgeError(f"{folder} is not empty and holds no earlier demo; choose another -o")
    truth = [
        state for state in ("healthy", "imbalance", "healthy", "worn_bearing", "misaligned") for _ in range(15 * RATE)
    ]
    contents = {folder / _MARK: b"`tsedge demo` simulated the recordings in this folder.\n"}
    for motor in range(1, 25):
        for state in STATES:
            contents[folder / "data" / state / f"motor_{motor}.csv"] = _as_csv(_motor(motor, [state] * 6 * RATE))
    contents[folder / "unseen.csv"] = _as_csv(_motor(25, truth))
    for path, content in contents.items():
        if path.exists() and path.read_bytes().splitlines() != content.splitlines():
            raise TsedgeError(f"{path} is not as the demo writes it, and would be overwritten; choose another -o")
    for path, content in contents.items():
        if not path.exists():
            replace_files({path: content})
    return truth
