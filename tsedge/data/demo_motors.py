"""Simulated vibration of motors, for the demo. Motors differ in speed, mounting and noise, and faults in strength."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.storage.files import HIDDEN_PREFIX, replace_files

RATE = 200  # Hz
STATES = ("healthy", "imbalance", "misaligned", "worn_bearing")

_MARK = "SIMULATED"  # the file by which a folder is known as the demo's
_TRAINING_MOTORS = 24
_TRAINING_SECONDS = 6  # of each motor in each state
_UNSEEN_STATES = ("healthy", "imbalance", "healthy", "worn_bearing", "misaligned")
_UNSEEN_SECONDS = 15  # in each of those states

_GRAVITY = 9.81  # m/s²
_SPEED_DRIFT = 0.05  # of the motor's speed
_KNOCKS_PER_TURN = 0.43  # of a worn bearing
_STEPS_AFTER_KNOCK = np.arange(12)
_RINGING = 2.5 * np.exp(-_STEPS_AFTER_KNOCK / 3) * np.cos(2.2 * _STEPS_AFTER_KNOCK)  # a damped swing at 70 Hz


@dataclass(frozen=True)
class _Motor:
    """What stays the same in all recordings of one motor."""

    speed: float  # turns a second
    gains: Array  # of x, y and z, from the mounting
    noise: float  # m/s²
    offsets: Array  # of x, y and z, in m/s²


def write_demo(folder: Path) -> list[str]:
    """Write data/ and unseen.csv, where they are missing. Returns the true state at each sample of the latter."""
    is_empty = all(path.name.startswith(HIDDEN_PREFIX) for path in folder.glob("*"))
    if not is_empty and not (folder / _MARK).exists():
        raise TsedgeError(f"{folder} is not empty and holds no earlier demo; choose another -o")

    contents = {folder / _MARK: b"`tsedge demo` simulated the recordings in this folder.\n"}
    for number in range(1, _TRAINING_MOTORS + 1):
        for state in STATES:
            states = [state] * _TRAINING_SECONDS * RATE
            contents[folder / "data" / state / f"motor_{number}.csv"] = _as_csv(_vibration(number, states))
    unseen_states = [state for state in _UNSEEN_STATES for _ in range(_UNSEEN_SECONDS * RATE)]
    contents[folder / "unseen.csv"] = _as_csv(_vibration(_TRAINING_MOTORS + 1, unseen_states))

    for path, content in contents.items():
        if path.exists() and path.read_bytes().splitlines() != content.splitlines():
            raise TsedgeError(f"{path} is not as the demo writes it, and would be overwritten; choose another -o")
    for path, content in contents.items():
        if not path.exists():
            replace_files({path: content})
    return unseen_states


def _build_motor(number: int) -> _Motor:
    random = np.random.default_rng(number)
    speed = random.uniform(9, 13)
    gains = random.uniform(0.8, 1.25, 3)
    gains[2] = 1  # z keeps gravity at its true size
    return _Motor(speed, gains, noise=random.uniform(0.35, 0.6), offsets=random.normal(0, 0.2, 3))


def _vibration(number: int, states: list[str]) -> Array:
    """(samples, 3) accelerations of a motor, for a state at each sample. The amplitudes are in m/s²."""
    motor = _build_motor(number)
    random = np.random.default_rng([number, STATES.index(states[0])])
    seconds = np.arange(len(states)) / RATE

    # The speed and the strength of a fault both swell and fade, over many seconds.
    speed = motor.speed * (1 + _SPEED_DRIFT * np.sin(seconds * random.uniform(0.2, 0.6)))
    angle = 2 * np.pi * np.cumsum(speed) / RATE
    strength = 0.75 + 0.4 * np.sin(seconds * random.uniform(0.3, 0.9) + random.uniform(0, 6))

    state_of_sample = np.array(states)
    imbalance = np.where(state_of_sample == "imbalance", strength, 0)
    misalignment = np.where(state_of_sample == "misaligned", strength, 0)
    wear = np.where(state_of_sample == "worn_bearing", strength, 0)

    # Imbalance shakes the motor once in a turn, misalignment twice, and a worn bearing rings after each knock.
    once_a_turn = 0.6 + 0.7 * imbalance
    twice_a_turn = 0.15 + 0.4 * misalignment
    ringing = _bearing_ringing(angle, wear)
    x = once_a_turn * np.sin(angle) + twice_a_turn * np.sin(2 * angle) + ringing
    y = once_a_turn * np.cos(angle) + 0.6 * ringing
    z = 0.2 * np.sin(angle) + 0.6 * misalignment * np.cos(2 * angle) + _GRAVITY

    signal: Array = np.stack([x, y, z], axis=1) * motor.gains + motor.offsets
    return signal + random.normal(0, motor.noise, signal.shape)


def _bearing_ringing(angle: Array, wear: Array) -> Array:
    knocks_so_far = np.floor(angle * _KNOCKS_PER_TURN / (2 * np.pi))
    is_knock = np.diff(knocks_so_far, prepend=0) > 0
    return np.convolve(np.where(is_knock, wear, 0), _RINGING)[: len(angle)]


def _as_csv(signal: Array) -> bytes:
    table = np.column_stack([np.arange(len(signal)) / RATE, signal])
    content = io.BytesIO()
    np.savetxt(content, table, fmt="%.3f", delimiter=",", header="time_s,x,y,z", comments="")
    return content.getvalue()
